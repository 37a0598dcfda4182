apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ci
resources:
  - ../../base
patches:
  - path: secret-patch.yaml
