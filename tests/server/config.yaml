- object: {apiVersion: v1, kind: ConfigMap, metadata: {name: demo}}
  admitted:
    - {data: {.env: x, A_b.txt: x}, binaryData: {logo.png: AAAA}}
  refused:
    - data[conf/app.ini]: {data: {conf/app.ini: x}}
    - binaryData[..data]: {binaryData: {..data: AAAA}}
    - binaryData[a]: {data: {a: x}, binaryData: {a: AAAA}}

- object: {apiVersion: v1, kind: Secret, metadata: {name: demo}}
  admitted:
    - {type: example.com/own}
    - {type: kubernetes.io/tls, data: {tls.crt: ""}, stringData: {tls.key: ""}}
    - {type: kubernetes.io/basic-auth, stringData: {password: ""}}
    - {type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: e30=}}
    - {type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: eA==}, stringData: {.dockerconfigjson: "{}"}}
    - {type: kubernetes.io/dockercfg, stringData: {.dockercfg: "null"}}
    - {type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: a}}}
  refused:
    - stringData[a b]: {stringData: {a b: x}}
    - data[tls.key]: {type: kubernetes.io/tls, data: {tls.crt: ""}}
    - data: {type: kubernetes.io/basic-auth, data: {user: eA==}}
    - stringData[ssh-privatekey]: {type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: ""}}
    - data[.dockerconfigjson]: {type: kubernetes.io/dockerconfigjson}
    - data[.dockerconfigjson]: {type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: eA==}}
    - stringData[.dockercfg]: {type: kubernetes.io/dockercfg, stringData: {.dockercfg: "[]"}}
    - metadata.annotations[kubernetes.io/service-account.name]: {type: kubernetes.io/service-account-token}

- object: {apiVersion: v1, kind: LimitRange, metadata: {name: demo}, spec: {limits: [{type: Container}]}}
  within: spec.limits[0]
  admitted:
    - {min: {cpu: 100m}, max: {cpu: 2}, default: {cpu: 1}, maxLimitRequestRatio: {cpu: 20}}
    - {/: {metadata: null}}
    - {type: PersistentVolumeClaim, max: {storage: 1Gi}}
    - {type: example.com/own, max: {pods: 1}}
    - {min: {example.com/gpu: 1}, max: {example.com/gpu: 2}}
  refused:
    - type: {type: container}
    - .: {type: PersistentVolumeClaim}
    - default: {type: Pod, default: {cpu: 1}}
    - max[storage]: {max: {storage: 1Gi}}
    - defaultRequest[cpu]: {min: {cpu: 2}, defaultRequest: {cpu: 1}}
    - min[cpu]: {min: {cpu: 2}, max: {cpu: 1}}
    - default[memory]: {default: {memory: 2Gi}, max: {memory: 2G}}
    - defaultRequest[cpu]: {default: {cpu: 1}, defaultRequest: {cpu: 2}}
    - defaultRequest[example.com/gpu]: {max: {example.com/gpu: 2}, defaultRequest: {example.com/gpu: 1}}
    - maxLimitRequestRatio[cpu]: {maxLimitRequestRatio: {cpu: 500m}}
    - maxLimitRequestRatio[cpu]: {min: {cpu: 1}, max: {cpu: 2}, maxLimitRequestRatio: {cpu: 3}}
    - /spec.limits[1].type: {/: {spec: {limits: [{type: Pod}, {type: Pod}]}}}

- object: &quota {apiVersion: v1, kind: ResourceQuota, metadata: {name: demo}, spec: {}}
  within: spec
  admitted:
    - {hard: {requests.cpu: 500m, count/jobs.batch: 3, services.nodeports: 0, requests.hugepages-2Mi: 2Mi}}
    - {hard: {pods: 1, limits.memory: 1Gi}, scopes: [NotBestEffort, Terminating]}
    - {hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [a]}]}}
  refused:
    - hard[storage]: {hard: {storage: 1Gi}}
    - hard[deployments]: {hard: {deployments: 1}}
    - hard[pods]: {hard: {pods: 1500m}}
    - hard[cpu]: {hard: {cpu: -1}}
    - scopes[0]: {scopes: [Everything]}
    - scopes[0]: {hard: {cpu: 1}, scopes: [BestEffort]}
    - scopes[1]: {scopes: [Terminating, NotTerminating]}
    - scopeSelector.matchExpressions[0].operator: {scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: DoesNotExist}]}}
    - scopeSelector.matchExpressions[0].values: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In}]}}
- object: *quota
  until: 32
  refused: ["spec.scopes[0]": {spec: {hard: {requests.storage: 1Gi}, scopes: [VolumeAttributesClass]}}]

- object: {apiVersion: v1, kind: Node, metadata: {name: demo}, spec: {}}
  within: spec
  admitted:
    - {podCIDRs: [10.0.0.0/24, "fd00::/64"], taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]}
    - {podCIDR: 10.0.0.0/24, podCIDRs: [ignored]}
  refused:
    - podCIDR: {podCIDR: 10.0.0.0}
    - podCIDRs[1]: {podCIDRs: [10.0.0.0/24, 10.1.0.0/24]}
    - taints[0].effect: {taints: [{key: a}]}
    - taints[0].value: {taints: [{key: a, value: a b, effect: NoSchedule}]}
    - taints[1]: {taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoSchedule}]}
    - /status.capacity[pods]: {/: {status: {capacity: {pods: 0.5}}}}

- object: {apiVersion: v1, kind: Event, metadata: {name: demo, namespace: default}, involvedObject: {namespace: default}}
  admitted:
    - {metadata: {name: "Any:Name"}}
    - {involvedObject: {namespace: null}}
    - &timed {eventTime: "2024-01-01T00:00:00.000000Z", reportingComponent: a, reportingInstance: a, action: a, reason: a}
  refused:
    - involvedObject.namespace: {involvedObject: {namespace: other}}
    - action: {<<: *timed, action: null}
    - reportingComponent: {<<: *timed, reportingComponent: a b}
