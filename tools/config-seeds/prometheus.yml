global:
  scrape_interval: 30s
  evaluation_interval: 1m
  external_labels:
    cluster: north
alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alerts.example.com:9093"]
scrape_configs:
  - job_name: shop
    scrape_interval: 15s
    scrape_timeout: 10s
    metrics_path: /metrics
    static_configs:
      - targets:
          - shop.example.com:8080
        labels:
          team: shop
  - job_name: pods
    honor_labels: true
    tls_config:
      insecure_skip_verify: true
    file_sd_configs:
      - files: [pods.json]
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_annotation_scrape]
        action: keep
        regex: "true"
      - source_labels: [__address__]
        regex: ([^:]+)(?::\d+)?
        replacement: $1:9102
        target_label: __address__
      - action: labelmap
        regex: __meta_kubernetes_pod_label_(.+)
remote_write:
  - url: https://metrics.example.com/push
    remote_timeout: 30s
