# Features that are on by default only after 1.34. A 1.34 server has them behind feature gates.
- object: &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: demo}
    spec:
      serviceAccountName: a
      containers: [{name: app, image: app}]
      volumes: [{name: scratch}, {name: disk, persistentVolumeClaim: {claimName: disk}}]
  within: spec.containers[0]
  since: 35
  admitted:
    - {env: [{name: A, valueFrom: {fileKeyRef: {volumeName: scratch, path: a.env, key: A}}}]}
    - {restartPolicy: Never, restartPolicyRules: [&rule {action: Restart, exitCodes: {operator: In, values: [42]}}]}
  refused:
    - env[0].valueFrom.fileKeyRef.volumeName: {env: [{name: A, valueFrom: {fileKeyRef: {volumeName: disk, path: a, key: A}}}]}
    - restartPolicy: {restartPolicy: Sometimes}
    - restartPolicy: {restartPolicyRules: [*rule]}
    - restartPolicyRules[0].exitCodes: {restartPolicy: Never, restartPolicyRules: [{action: Restart}]}
    - /spec.hostnameOverride: {/: {spec: {hostnameOverride: a, hostNetwork: true}}}
    - /spec.volumes[0].image.reference: {/: {spec: {volumes: [{name: a, image: {}}]}}}

- object: *pod
  within: spec
  since: 36
  refused:
    - hostAliases[0].ip: {hostAliases: [{ip: 010.0.0.1}]}
    - dnsConfig.nameservers[0]: {dnsConfig: {nameservers: ["::ffff:192.0.2.1"]}}
- object: {apiVersion: v1, kind: Service, metadata: {name: demo}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
  since: 36
  refused:
    - spec.loadBalancerSourceRanges[0]: {spec: {loadBalancerSourceRanges: [10.1.2.3/8]}}

- object: *pod
  within: spec.volumes[0].projected
  since: 37
  admitted:
    - {sources: [{clusterTrustBundle: {signerName: example.com/a, path: a}}]}
    - {sources: [{podCertificate: {signerName: example.com/a, keyType: ED25519, keyPath: a}}]}
  refused:
    - sources[0].clusterTrustBundle: {sources: [{clusterTrustBundle: {path: a}}]}
    - sources[0].podCertificate: {sources: [{podCertificate: {signerName: example.com/a, keyType: ED25519}}]}
- object: *pod
  until: 36
  since: 33
  refused:
    - spec.securityContext.seLinuxChangePolicy: {spec: {securityContext: {seLinuxChangePolicy: MountOption}}}
- object:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: demo}
    spec:
      selector: {matchLabels: {app: demo}}
      template: {metadata: {labels: {app: demo}}, spec: {containers: [{name: app, image: app}]}}
  within: spec.updateStrategy.rollingUpdate
  since: 37
  refused: [maxUnavailable: {maxUnavailable: 0}, maxUnavailable: {maxUnavailable: 101%}]
