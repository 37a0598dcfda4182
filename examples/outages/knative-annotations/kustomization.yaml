apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service.yaml
commonAnnotations:
  autoscaling.knative.dev/minScale: "1"
  autoscaling.knative.dev/maxScale: "5"
