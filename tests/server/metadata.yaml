- object: &configmap {apiVersion: v1, kind: ConfigMap, metadata: {name: demo}}
  within: metadata
  admitted:
    - {name: a.b-c}
    - {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
    - {name: null, generateName: demo-}
    - {labels: {example.com/Tier: "", app: v1.2_3}}
    - {annotations: {Example.COM/Note: "anything, at all"}}
    - {finalizers: [example.com/cleanup, orphan]}
    - {ownerReferences: [&owner {apiVersion: apps/v1, kind: Deployment, name: a, uid: "1", controller: true}, *owner]}
  refused:
    - name: {name: app_config}
    - name: {name: App}
    - name: {name: ""}
    - generateName: {name: null, generateName: Demo-}
    - generateName: {generateName: demo.}
    - namespace: {namespace: my.space}
    - labels[api]: {labels: {api: "v1alpha3,v1alpha4"}}
    - labels[chart]: {labels: {chart: shop-1.2.3+abc}}
    - labels[long]: {labels: {long: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
    - labels[a/b/c]: {labels: {a/b/c: x}}
    - labels[Example.com/a]: {labels: {Example.com/a: x}}
    - annotations[a b]: {annotations: {a b: x}}
    - finalizers[0]: {finalizers: [cleanup]}
    - finalizers[0]: {finalizers: [example.com/a b]}
    - finalizers: {finalizers: [orphan, foregroundDeletion]}
    - generation: {generation: -1}
    - ownerReferences[0].uid: {ownerReferences: [{apiVersion: v1, kind: Pod, name: a}]}
    - ownerReferences[0].apiVersion: {ownerReferences: [{apiVersion: apps/, kind: Pod, name: a, uid: "1"}]}
    - ownerReferences[0].kind: {ownerReferences: [{apiVersion: v1, kind: Event, name: a, uid: "1"}]}
    - ownerReferences[1].controller:
        ownerReferences:
          - {apiVersion: v1, kind: Pod, name: a, uid: "1", controller: true}
          - {apiVersion: v1, kind: Pod, name: b, uid: "2", controller: true}

# Each kind has its own rule for names.
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: demo}}
  within: metadata
  admitted: [{name: "system:Demo role"}, {namespace: Ignored_Here}]
  refused: [name: {name: a/b}, name: {name: ..}]
- object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: demo}}
  within: metadata
  admitted: [{name: a.b}]
  refused: [name: {name: "system:auth-delegator"}]
- object: {apiVersion: v1, kind: Namespace, metadata: {name: demo}}
  admitted:
    - {metadata: {name: 1st}, spec: {finalizers: [kubernetes, example.com/x]}}
    - {metadata: {labels: {kubernetes.io/metadata.name: is overwritten}}}
  refused:
    - metadata.name: {metadata: {name: a.b}}
    - spec.finalizers[0]: {spec: {finalizers: [mine]}}
- object: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: demo}}
  within: metadata
  admitted: [{name: "Any:Name"}, {finalizers: [unqualified]}]
  refused: [name: {name: 50%}]
- object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: demo}, spec: {}}
  within: metadata
  admitted: [{name: csi.example.com}]
  refused: [name: {name: a_b}]
