# Each case is a Deployment `web` in a namespace of its own, beside `objects`. `container`, `pod` and `spec` are laid over
# its one container, its pod's spec and its own spec. `finds` is what `--cluster new` reports, with the field's last steps.
# A live test holds that the pods do not start exactly where there is an error.

- {case: a bare workload}
- {case: no ServiceAccount, pod: {serviceAccountName: web}, finds: [error deploy/missing serviceAccountName]}
- {case: the old field for it, pod: {serviceAccount: web}, finds: [error deploy/missing serviceAccount]}
- {case: a ServiceAccount, pod: {serviceAccountName: web}, objects: [{kind: ServiceAccount, name: web}]}
- {case: no PriorityClass, pod: {priorityClassName: absent}, finds: [error deploy/missing priorityClassName]}
- {case: a built-in PriorityClass, pod: {priorityClassName: system-cluster-critical}}
- {case: no RuntimeClass, pod: {runtimeClassName: absent}, finds: [error deploy/missing runtimeClassName]}
- {case: a priority without a class, pod: {priority: 7}, finds: [error deploy/pod priority]}
- case: another preemption policy than that of the class
  pod: {priorityClassName: patient, preemptionPolicy: PreemptLowerPriority}
  objects: [{kind: PriorityClass, name: patient, value: 0, preemptionPolicy: Never}]
  finds: [error deploy/pod preemptionPolicy]
- {case: an overhead without a class, pod: {overhead: {cpu: 1m}}, finds: [error deploy/pod overhead]}
- case: what only a Pod may not have
  pod: {nodeName: node, schedulingGates: [{name: example.com/wait}]}
  finds: [error deploy/pod nodeName]

- case: one absent Secret in several fields
  container:
    env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: a}}}, {name: B, valueFrom: {secretKeyRef: {name: login, key: b}}}]
    envFrom: [{secretRef: {name: login}}]
  finds: [error deploy/missing name]
- {case: an optional Secret, container: {envFrom: [{secretRef: {name: login, optional: true}}]}}
- case: no such key
  container: {env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: token}}}]}
  objects: [{kind: Secret, name: login, stringData: {password: hunter2marker}}]
  finds: [error ref/key-or-port key]
- case: a Secret without any key
  container: {env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: token}}}]}
  objects: [{kind: Secret, name: login}]
  finds: [error ref/key-or-port key]
- case: a binary key as a variable
  container: {env: [{name: A, valueFrom: {configMapKeyRef: {name: art, key: logo}}}]}
  objects: [&art {kind: ConfigMap, name: art, binaryData: {logo: bG9nbw==}}]
  finds: [error ref/key-or-port key]
- case: a binary key as a file
  container: &mounts {volumeMounts: [{name: files, mountPath: /files}]}
  pod: {volumes: [{name: files, configMap: {name: art, items: [{key: logo, path: logo}]}}]}
  objects: [*art]
- case: a projection of an absent key
  container: *mounts
  pod: {volumes: [{name: files, projected: {sources: [{configMap: {name: kube-root-ca.crt, items: [{key: tls.crt, path: a}]}}]}}]}
  finds: [error ref/key-or-port key]
- case: no ConfigMap to mount
  container: *mounts
  pod: {volumes: [{name: files, configMap: {name: art}}]}
  finds: [error deploy/missing name]
- {case: a volume that nothing mounts, pod: {volumes: [{name: files, configMap: {name: art}}]}}
- case: a claim that nothing mounts
  pod: {volumes: [{name: files, persistentVolumeClaim: {claimName: data}}]}
  finds: [error deploy/missing claimName]
- case: a subPath that is no key
  container: {volumeMounts: [{name: files, mountPath: /logo, subPath: icon}]}
  pod: {volumes: [{name: files, configMap: {name: art}}]}
  objects: [*art]
  finds: [warning ref/key-or-port subPath]
- case: a subPathExpr with an empty variable
  container: {env: [{name: POD}], volumeMounts: [{name: files, mountPath: /logs, subPathExpr: $(POD)}]}
  pod: {volumes: [{name: files, emptyDir: {}}]}
  finds: [error deploy/container subPathExpr]
- case: root under runAsNonRoot
  container: {securityContext: {runAsUser: 0}}
  pod: {securityContext: {runAsNonRoot: true}}
  finds: [error deploy/container runAsUser]
- case: root with an exemption of its own
  container: {securityContext: {runAsUser: 0, runAsNonRoot: false}}
  pod: {securityContext: {runAsNonRoot: true}}
- case: a rolling update over a claim for one node
  container: *mounts
  pod: &claimed {volumes: [{name: files, persistentVolumeClaim: {claimName: data}}]}
  objects: [&claim {kind: PersistentVolumeClaim, name: data, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  finds: [warning deploy/rolling-update strategy]
- {case: the same with Recreate, container: *mounts, pod: *claimed, spec: {strategy: {type: Recreate}}, objects: [*claim]}

- case: a default limit below the request
  container: {resources: {requests: {memory: 64Mi}}}
  objects: [&defaults {kind: LimitRange, name: limits, spec: {limits: [{type: Container, default: {cpu: 2m, memory: 32Mi}}]}}]
  finds: [error deploy/limit-range memory]
- case: below the minimum
  container: {resources: {requests: {memory: 1Mi}}}
  objects: [{kind: LimitRange, name: limits, spec: {limits: [{type: Container, min: {memory: 8Mi}}]}}]
  finds: [error deploy/limit-range memory]
- case: past the ratio
  container: {resources: {requests: {memory: 8Mi}, limits: {memory: 40Mi}}}
  objects: [{kind: LimitRange, name: limits, spec: {limits: [{type: Container, maxLimitRequestRatio: {memory: 4}}]}}]
  finds: [error deploy/limit-range memory]
- case: a maximum for pods needs a limit
  objects: [{kind: LimitRange, name: limits, spec: {limits: [{type: Pod, max: {memory: 1Gi}}]}}]
  finds: [error deploy/limit-range containers]
- case: a quota needs requests
  objects: [&quota {kind: ResourceQuota, name: team, spec: {hard: {requests.cpu: 5m}}}]
  finds: [error deploy/quota resources]
- {case: a LimitRange supplies them, objects: [*quota, *defaults]}
- {case: a limit stands in for them, container: {resources: {limits: {cpu: 2m}}}, objects: [*quota]}
- {case: replicas add up, spec: {replicas: 3}, objects: [*quota, *defaults], finds: [error deploy/quota replicas]}
- {case: no room for a surge, spec: {replicas: 2}, objects: [*quota, *defaults], finds: [warning deploy/quota strategy]}
- case: an init container counts by itself
  pod: {initContainers: [{name: a, image: example.com/a:1, resources: {requests: {cpu: 6m}}}]}
  container: {resources: {requests: {cpu: 1m}}}
  objects: [*quota]
  finds: [error deploy/quota resources]
- case: a quota of another scope
  objects: [{kind: ResourceQuota, name: team, spec: {hard: {pods: 0}, scopes: [NotBestEffort]}}]
- case: a quota of its own scope
  objects: [{kind: ResourceQuota, name: team, spec: {hard: {pods: 0}, scopes: [BestEffort, NotTerminating]}}]
  finds: [error deploy/quota name]

- case: a policy for pods
  pod: {hostPID: true}
  objects:
    - kind: ValidatingAdmissionPolicy
      name: no-host-pid
      spec:
        matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
        validations: [{expression: "!has(object.spec.hostPID)"}]
    - {kind: ValidatingAdmissionPolicyBinding, name: no-host-pid, spec: {policyName: no-host-pid, validationActions: [Deny]}}
  finds: [error policy/admission hostPID]
- case: a policy that reads what admission adds
  objects:
    - kind: ValidatingAdmissionPolicy
      name: tolerations
      spec:
        matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
        validations: [{expression: "object.spec.tolerations.all(it, it.key != 'gpu') && object.spec.volumes.all(it, !has(it.hostPath))"}]
    - {kind: ValidatingAdmissionPolicyBinding, name: tolerations, spec: {policyName: tolerations, validationActions: [Deny]}}
- case: a Service for other pods
  objects: [{kind: Service, name: other, spec: {selector: {tier: back}, ports: [{port: 80}]}}]
  finds: [warning ref/selector selector]
- case: a port of another protocol
  container: {ports: [{name: dns, containerPort: 53}]}
  objects: [{kind: Service, name: web, spec: {selector: {app: web}, ports: [{port: 53, protocol: UDP, targetPort: dns}]}}]
  finds: [warning ref/key-or-port targetPort]
- case: an autoscaler for another workload
  objects: [{kind: HorizontalPodAutoscaler, name: api, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}}}]
  finds: [warning deploy/missing name]
- case: an autoscaler that writes the kind in lower case
  objects: [{kind: HorizontalPodAutoscaler, name: web, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: deployment, name: web}}}]
- case: one port twice on the host's network
  pod:
    hostNetwork: true
    containers: [{name: a, image: example.com/a:1, ports: [{containerPort: 80}]}, {name: b, image: example.com/a:1, ports: [{containerPort: 80}]}]
  finds: [error deploy/pod containerPort]
