- object: {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: demo}, spec: {}}
  within: spec
  since: 34
  admitted:
    - selectors: [cel: {expression: 'device.driver == "gpu.example.com" && device.attributes["example.com"].fast'}]
    - selectors: [cel: {expression: 'device.attributes["example.com"].fast'}]
    - selectors: [cel: {expression: 'cel.bind(a, device.attributes["example.com"], a.v.isGreaterThan(semver("1.0.0")))'}]
    - selectors: [cel: {expression: 'device.capacity["example.com"].memory.compareTo(quantity("1Gi")) >= 0'}]
    - config: [opaque: {driver: gpu.example.com, parameters: {}}]
  refused:
    - selectors[0].cel.expression: {selectors: [cel: {expression: 'driver == "a"'}]}
    - selectors[0].cel.expression: {selectors: [cel: {expression: 'device.drivers == "a"'}]}
    - config[0].opaque.parameters: {config: [opaque: {driver: gpu.example.com, parameters: [a]}]}

- object:
    apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata: {name: demo}
    spec:
      devices:
        requests:
          - {name: gpu, exactly: {deviceClassName: gpu}}
          - {name: nic, firstAvailable: [{name: fast, deviceClassName: nic}]}
  within: spec.devices
  since: 34
  admitted: [{constraints: [{requests: [gpu, nic/fast], matchAttribute: example.com/numa}]}]
  refused:
    - requests[0]: {requests: [{name: gpu}]}
    - requests[0].exactly.count: {requests: [{name: a, exactly: {deviceClassName: a, allocationMode: All, count: 1}}]}
    - constraints[0].requests[0]: {constraints: [{requests: [gpu/fast], matchAttribute: example.com/numa}]}
    - constraints[0].matchAttribute: {constraints: [{matchAttribute: numa}]}

- object: {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: demo}, spec: {spec: {}}}
  within: spec.metadata
  since: 34
  admitted: [{labels: {app: web}}]
  refused: [name: {name: gpu}]

- object: &slice
    apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: demo}
    spec: {driver: gpu.example.com, allNodes: true, pool: {name: rack/a, resourceSliceCount: 1}}
  within: spec
  since: 34
  admitted: [{devices: [{name: a, attributes: {model: {string: ""}, example.com/v: {version: 1.0.0-rc.1}}}]}]
  refused:
    - /spec: {allNodes: null}
    - allNodes: {allNodes: false}
    - devices[0].attributes.model: {devices: [{name: a, attributes: {model: {}}}]}
    - devices[0].attributes.v.version: {devices: [{name: a, attributes: {v: {version: v1.0}}}]}
- object:
    <<: *slice
    spec:
      driver: gpu.example.com
      allNodes: true
      pool: {name: a, resourceSliceCount: 1}
      devices: [{name: a, allowMultipleAllocations: true, capacity: {cores: {value: 4}}}]
  within: spec.devices[0]
  since: 36
  admitted:
    - {capacity: {cores: {requestPolicy: {default: 1, validRange: {min: 1, max: 4}}}}}
    - {bindingConditions: [attached], bindingFailureConditions: [failed]}
  refused:
    - nodeName: {nodeName: a}
    - taints[0].effect: {taints: [{key: a, effect: PreferNoSchedule}]}
    - bindingFailureConditions: {bindingConditions: [attached]}
    - capacity.cores.requestPolicy: {allowMultipleAllocations: null, capacity: {cores: {requestPolicy: {}}}}
    - capacity.cores.requestPolicy.default: {capacity: {cores: {requestPolicy: {default: 3, validValues: [1, 2]}}}}
    - capacity.cores.requestPolicy.validRange.max:
        capacity: {cores: {requestPolicy: {default: 1, validRange: {min: 1, max: 5}}}}
