apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crd.yaml
labels:
  - pairs:
      cluster.x-k8s.io/v1beta1: v1alpha3,v1alpha4
