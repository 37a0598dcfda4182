- object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: demo}, provisioner: Example.com/Disk}
  admitted: [{reclaimPolicy: ""}, {parameters: {"any key": ""}}]
  refused:
    - provisioner: {provisioner: a/b/c}
    - reclaimPolicy: {reclaimPolicy: Recycle}
    - volumeBindingMode: {volumeBindingMode: ""}
    - allowedTopologies[0].matchLabelExpressions[0].values: {allowedTopologies: [{matchLabelExpressions: [{key: a}]}]}
    - allowedTopologies[0].matchLabelExpressions: {allowedTopologies: [{}]}
    - allowedTopologies[1]:
        allowedTopologies:
          - matchLabelExpressions: [{key: zone, values: [a, b]}]
          - matchLabelExpressions: [{key: zone, values: [b, a]}]

- object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: demo}, driverName: example.com}
  since: 34
  admitted: [{parameters: {iops: "3000"}}]
  refused: [parameters: {parameters: {}}]

- object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {}}
  within: spec
  admitted: [{tokenRequests: [{audience: ""}, {audience: a, expirationSeconds: 4294967296}]}]
  refused:
    - fsGroupPolicy: {fsGroupPolicy: file}
    - volumeLifecycleModes[0]: {volumeLifecycleModes: [Inline]}
    - tokenRequests[1].audience: {tokenRequests: [{audience: ""}, {}]}
    - tokenRequests[0].expirationSeconds: {tokenRequests: [{audience: a, expirationSeconds: 599}]}

- object: {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: demo}, spec: {drivers: [{name: a, nodeID: a}]}}
  within: spec.drivers[0]
  admitted: [{topologyKeys: [example.com/zone]}]
  refused:
    - nodeID: {nodeID: null}
    - topologyKeys[1]: {topologyKeys: [a, a]}

- object: {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: demo}, storageClassName: fast}
  admitted: [{capacity: 0}]
  refused: [capacity: {capacity: -1Gi}]

- object:
    apiVersion: storage.k8s.io/v1
    kind: VolumeAttachment
    metadata: {name: demo}
    spec: {attacher: disk.example.com, nodeName: a, source: {persistentVolumeName: data}}
  within: spec
  admitted: [{}]
  refused:
    - source: {source: null}
    - attacher: {attacher: example.com/disk}
