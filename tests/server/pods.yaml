- object: &pod {apiVersion: v1, kind: Pod, metadata: {name: demo}, spec: {containers: [{name: app, image: app}]}}
  within: spec
  admitted:
    - {terminationGracePeriodSeconds: -1, imagePullSecrets: [{name: ""}]}
    - {serviceAccountName: a, serviceAccount: Not Read}
    - {dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1], searches: [example.com.]}}
    - {tolerations: [{operator: Exists}, {key: a, effect: NoExecute, tolerationSeconds: 5}]}
    - {hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 80}]}]}
    - {securityContext: {sysctls: [{name: net/ipv4/conf/eth0.1/rp_filter, value: "1"}]}}
  refused:
    - containers: {containers: []}
    - containers[1].name: {containers: [{name: a, image: a}, {name: a, image: a}]}
    - ephemeralContainers: {ephemeralContainers: [{name: debug, image: a}]}
    - restartPolicy: {restartPolicy: never}
    - activeDeadlineSeconds: {activeDeadlineSeconds: 0}
    - serviceAccountName: {serviceAccountName: A}
    - serviceAccount: {serviceAccount: A}
    - hostname: {hostname: a.b}
    - runtimeClassName: {runtimeClassName: ""}
    - nodeName: {nodeName: a, schedulingGates: [{name: a}]}
    - schedulingGates[1].name: {schedulingGates: [{name: a}, {name: a}]}
    - readinessGates[0].conditionType: {readinessGates: [{conditionType: a b}]}
    - nodeSelector[zone]: {nodeSelector: {zone: "a,b"}}
    - overhead[pods]: {overhead: {pods: 1}}
    - dnsConfig.nameservers: {dnsPolicy: None}
    - dnsConfig.nameservers: {dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3, 192.0.2.4]}}
    - dnsConfig.options[0].name: {dnsConfig: {options: [{value: a}]}}
    - hostAliases[0].ip: {hostAliases: [{ip: localhost}]}
    - containers[0].ports[0].hostPort: {hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 81}]}]}
    - containers[1].ports[0].containerPort:
        hostNetwork: true
        containers: [{name: a, image: a, ports: [{containerPort: 80}]}, {name: b, image: a, ports: [{containerPort: 80}]}]
    - shareProcessNamespace: {shareProcessNamespace: true, hostPID: true}
    - securityContext.fsGroup: {securityContext: {fsGroup: 2147483648}}
    - securityContext.fsGroupChangePolicy: {securityContext: {fsGroupChangePolicy: ""}}
    - securityContext.sysctls[0].name: {securityContext: {sysctls: [{name: Net.core, value: "1"}]}}
    - securityContext.sysctls[0].name: {hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}
    - securityContext.sysctls[0].name: {hostIPC: true, securityContext: {sysctls: [{name: kernel.shmmax, value: "1"}]}}
    - os.name: {os: {name: Linux}}
    - securityContext.runAsUser: {os: {name: windows}, securityContext: {runAsUser: 0}}
    - securityContext.windowsOptions: {os: {name: linux}, securityContext: {windowsOptions: {}}}
    - tolerations[0].operator: {tolerations: [{effect: NoSchedule}]}
    - tolerations[0].value: {tolerations: [{key: a, operator: Exists, value: b}]}
    - tolerations[0].effect: {tolerations: [{key: a, tolerationSeconds: 5}]}
- object: *pod
  within: spec
  since: 33
  refused:
    - hostPID: {hostUsers: false, hostPID: true}
    - securityContext.supplementalGroupsPolicy: {securityContext: {supplementalGroupsPolicy: Loose}}
    - securityContext.seLinuxChangePolicy: {securityContext: {seLinuxChangePolicy: Never}}
- object: *pod
  within: spec
  since: 34
  admitted:
    - {resources: {limits: {cpu: 1}}, containers: [{name: a, image: a, resources: {requests: {cpu: 1, memory: 1Gi}}}]}
  refused:
    - resourceClaims[0]: {resourceClaims: [{name: gpu}]}
    - resources.limits[ephemeral-storage]: {resources: {limits: {ephemeral-storage: 1Gi}}}
    - resources.requests[cpu]: {resources: {requests: {cpu: 1}}, containers: [{name: a, image: a, resources: {limits: {cpu: 2}}}]}
    - resources.limits[cpu]:
        resources: {limits: {cpu: 1}}
        containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}, {name: b, image: a, resources: {requests: {cpu: 1}}}]
    - containers[0].resources.limits[cpu]:
        resources: {limits: {cpu: 1}}
        containers: [{name: a, image: a, resources: {requests: {cpu: 1}, limits: {cpu: 2}}}]
- object: *pod
  until: 32
  refused: ["spec.dnsConfig.searches[0]": {spec: {dnsConfig: {searches: [_tcp.example.com]}}}]

- object: *pod
  within: metadata.annotations
  admitted:
    - {container.apparmor.security.beta.kubernetes.io/app: localhost/a, controller.kubernetes.io/pod-deletion-cost: "-5"}
    - {scheduler.alpha.kubernetes.io/tolerations: '[{"key": "a", "operator": "Exists"}]'}
  refused:
    - "[kubernetes.io/config.mirror]": {kubernetes.io/config.mirror: a}
    - "[controller.kubernetes.io/pod-deletion-cost]": {controller.kubernetes.io/pod-deletion-cost: "+5"}
    - "[scheduler.alpha.kubernetes.io/tolerations]": {scheduler.alpha.kubernetes.io/tolerations: "{}"}
    - "[container.apparmor.security.beta.kubernetes.io/other]": {container.apparmor.security.beta.kubernetes.io/other: unconfined}
    - "[container.apparmor.security.beta.kubernetes.io/app]": {container.apparmor.security.beta.kubernetes.io/app: default}
    - "[seccomp.security.alpha.kubernetes.io/pod]": {seccomp.security.alpha.kubernetes.io/pod: default}
    - "[seccomp.security.alpha.kubernetes.io/pod]":
        seccomp.security.alpha.kubernetes.io/pod: unconfined
        /: {spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}}

- object: *pod
  within: spec.affinity.nodeAffinity
  admitted:
    - preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: In, values: [a b]}]}}]
  refused:
    - requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms: {requiredDuringSchedulingIgnoredDuringExecution: {}}
    - preferredDuringSchedulingIgnoredDuringExecution[0].weight: {preferredDuringSchedulingIgnoredDuringExecution: [{preference: {}}]}
- object: &placed
    <<: *pod
    metadata: {name: demo, labels: {app: demo}}
    spec:
      containers: [{name: app, image: app}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
      affinity:
        nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}
        podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}
  within: &node-term spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]
  refused:
    - matchExpressions[0].operator: {matchExpressions: [{key: a, operator: Equals, values: [a]}]}
    - matchExpressions[0].values: {matchExpressions: [{key: a, operator: Gt, values: ["1", "2"]}]}
    - matchFields[0].key: {matchFields: [{key: spec.unschedulable, operator: In, values: [a]}]}
- object: *placed
  within: *node-term
  since: 33
  refused:
    - matchExpressions[0].values[0]: {matchExpressions: [{key: a, operator: In, values: [a b]}]}
- object: *placed
  within: &pod-term spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0]
  refused:
    - topologyKey: {topologyKey: null}
    - namespaces[0]: {namespaces: [a.b]}
    - labelSelector.matchExpressions[0].values: {labelSelector: {matchExpressions: [{key: a, operator: Exists, values: [a]}]}}
- object: *placed
  within: *pod-term
  since: 31
  admitted:
    - {matchLabelKeys: [absent], labelSelector: {matchLabels: {absent: a}}}
  refused:
    - matchLabelKeys: {matchLabelKeys: [app]}
    - matchLabelKeys[0]: {matchLabelKeys: [app], labelSelector: {matchLabels: {app: a}}}
    - matchLabelKeys[0]: {matchLabelKeys: [a], mismatchLabelKeys: [a], labelSelector: {}}
- object: *placed
  within: spec.topologySpreadConstraints[0]
  refused:
    - maxSkew: {maxSkew: null}
    - whenUnsatisfiable: {whenUnsatisfiable: null}
    - minDomains: {minDomains: 2}
    - matchLabelKeys[0]: {matchLabelKeys: [app], labelSelector: {matchLabels: {app: a}}}
