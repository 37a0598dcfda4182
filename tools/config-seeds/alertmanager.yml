global:
  resolve_timeout: 5m
  smtp_smarthost: mail.example.com:587
  smtp_from: alerts@example.com
route:
  receiver: desk
  group_by: [alertname, namespace]
  group_wait: 30s
  repeat_interval: 4h
  routes:
    - receiver: pager
      matchers:
        - severity =~ "critical|page"
      continue: true
    - receiver: chat
      match_re:
        team: (shop|bank)
      mute_time_intervals:
        - nights
receivers:
  - name: desk
    email_configs:
      - to: desk@example.com
        require_tls: false
  - name: pager
    webhook_configs:
      - url: https://pager.example.com/hook
        send_resolved: true
        http_config:
          basic_auth:
            username: alerts
            password: example
  - name: chat
    slack_configs:
      - api_url: https://chat.example.com/hook
        channel: "#alerts"
        title: "{{ .CommonLabels.alertname }}"
inhibit_rules:
  - source_matchers:
      - severity = critical
    target_matchers:
      - severity = warning
    equal: [namespace]
time_intervals:
  - name: nights
    time_intervals:
      - weekdays: ["monday:friday"]
        times:
          - start_time: "00:00"
            end_time: "06:30"
