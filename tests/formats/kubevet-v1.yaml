# Every later release must read this file as it is.
version: 1
kubernetesVersion: 1.30
applyMode: server
failOn: warning
timeout: 30
exclude:
  - ./vendor/
targets:
  - name: web-production
    path: charts/web
    values: [environments/production.yaml]
    set: [tier=gold]
    releaseName: front
    namespace: shop
vars:
  BUILD: 7
crds: [vendor/crds]
schemaLocations: ["vendor/schemas/{{ .ResourceKind }}.json"]
policies: [vendor/policies]
sources:
  - url: https://example.com/charts
    path: charts
rules:
  yaml: off
ignore:
  - rule: schema/unknown-field
    path: legacy/
    object: {kind: ConfigMap, namespace: "*", name: old-*}
    field: colour
    reason: read by an old tool
baseline: kubevet-baseline.json
