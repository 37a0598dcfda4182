apiVersion: v1
kind: Secret
metadata:
  name: registry
  annotations:
    kubed.appscode.com/sync: "kubernetes.io/metadata.name=build-$(BUILD_NUMBER)"
