environments:
  dev:
    values:
      - env/common.yaml
      - metrics: {enabled: false}
  prod:
    values:
      - env/common.yaml
      - env/prod.yaml.gotmpl
