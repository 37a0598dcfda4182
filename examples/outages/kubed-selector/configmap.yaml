apiVersion: v1
kind: ConfigMap
metadata:
  name: endpoints
  annotations:
    kubed.appscode.com/sync: "app=*-api"
data:
  payments: https://payments.example.com
