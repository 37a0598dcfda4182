apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rackmachines.infrastructure.example.com
spec:
  group: infrastructure.example.com
  scope: Namespaced
  names:
    kind: RackMachine
    plural: rackmachines
  versions:
    - name: v1alpha3
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
    - name: v1alpha4
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
