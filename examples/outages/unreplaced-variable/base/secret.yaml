apiVersion: v1
kind: Secret
metadata:
  name: registry
stringData:
  token: not-a-real-token
