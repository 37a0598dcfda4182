- object: &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: demo}
    spec:
      containers: [{name: app, image: app}]
      volumes: [{name: scratch}, {name: disk, persistentVolumeClaim: {claimName: disk}}]
  within: spec.containers[0]
  admitted:
    - {imagePullPolicy: "", ports: [{containerPort: 80, protocol: ""}]}
    - {env: [{name: A, value: "", valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}]}
    - {env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.host}}}]}
    - {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1024Ki}}}]}
    - {envFrom: [{secretRef: {name: prefix-}}]}
    - {volumeMounts: [{name: scratch, mountPath: relative, subPath: ..a}], volumeDevices: [{name: disk, devicePath: /dev/a}]}
    - {livenessProbe: {httpGet: {port: undeclared}, successThreshold: 0}}
    - {resources: {requests: {memory: 1G, cpu: 0.0011}, limits: {memory: 1Gi, cpu: 0.00101, example.com/gpu: 1}}}
    - {resources: {limits: {hugepages-2Mi: 4Mi, cpu: 1}}}
    - {securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [SYS_ADMIN]}}}
    - {securityContext: {windowsOptions: {runAsUserName: 'NT AUTHORITY\NETWORK SERVICE'}}}
  refused:
    - name: {name: my.app}
    - image: {image: ""}
    - image: {image: "app "}
    - imagePullPolicy: {imagePullPolicy: always}
    - terminationMessagePolicy: {terminationMessagePolicy: Logs}
    - ports[0].containerPort: {ports: [{name: http}]}
    - ports[0].name: {ports: [{containerPort: 80, name: metrics-exporter}]}
    - ports[1].name: {ports: [{containerPort: 80, name: a}, {containerPort: 81, name: a}]}
    - ports[1].hostPort: {ports: [{containerPort: 80, hostPort: 80}, {containerPort: 81, hostPort: 80}]}
    - env[0].name: {env: [{name: A=B}]}
    - env[0].valueFrom: {env: [{name: A, value: x, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}
    - env[0].valueFrom: {env: [{name: A, valueFrom: {}}]}
    - env[0].valueFrom.fieldRef.fieldPath: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]}
    - env[0].valueFrom.fieldRef.fieldPath: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a b']"}}}]}
    - env[0].valueFrom.fieldRef.apiVersion: {env: [{name: A, valueFrom: {fieldRef: {apiVersion: v2, fieldPath: metadata.name}}}]}
    - env[0].valueFrom.resourceFieldRef.resource: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: cpu}}}]}
    - env[0].valueFrom.resourceFieldRef.divisor: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}]}
    - env[0].valueFrom.resourceFieldRef.divisor: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1024}}}]}
    - env[0].valueFrom.resourceFieldRef.divisor: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1e3"}}}]}
    - env[0].valueFrom.secretKeyRef.name: {env: [{name: A, valueFrom: {secretKeyRef: {key: a}}}]}
    - env[0].valueFrom.configMapKeyRef.key: {env: [{name: A, valueFrom: {configMapKeyRef: {name: a, key: a/b}}}]}
    - envFrom[0]: {envFrom: [{prefix: A}]}
    - envFrom[0].secretRef: {envFrom: [{configMapRef: {name: a}, secretRef: {name: a}}]}
    - volumeMounts[0].name: {volumeMounts: [{name: absent, mountPath: /a}]}
    - volumeMounts[1].mountPath: {volumeMounts: [{name: scratch, mountPath: /a}, {name: disk, mountPath: /a}]}
    - volumeMounts[0].subPath: {volumeMounts: [{name: disk, mountPath: /a, subPath: /a}]}
    - volumeMounts[0].subPathExpr: {volumeMounts: [{name: disk, mountPath: /a, subPath: a, subPathExpr: a}]}
    - volumeMounts[0].mountPropagation: {volumeMounts: [{name: disk, mountPath: /a, mountPropagation: Bidirectional}]}
    - volumeDevices[0].name: {volumeDevices: [{name: scratch, devicePath: /dev/a}]}
    - volumeDevices[0].name: {volumeMounts: [{name: disk, mountPath: /a}], volumeDevices: [{name: disk, devicePath: /dev/a}]}
    - livenessProbe: {livenessProbe: {periodSeconds: 5}}
    - livenessProbe.tcpSocket: {livenessProbe: {httpGet: {port: 80}, tcpSocket: {port: 80}}}
    - livenessProbe.successThreshold: {livenessProbe: {grpc: {port: 80}, successThreshold: 2}}
    - startupProbe.tcpSocket.port: {startupProbe: {tcpSocket: {port: "8080"}}}
    - readinessProbe.httpGet.port: {readinessProbe: {httpGet: {path: /}}}
    - readinessProbe.httpGet.httpHeaders[0].name: {readinessProbe: {httpGet: {port: 80, httpHeaders: [{name: X_Y, value: a}]}}}
    - readinessProbe.terminationGracePeriodSeconds: {readinessProbe: {exec: {command: [a]}, terminationGracePeriodSeconds: 5}}
    - lifecycle.preStop.exec.command: {lifecycle: {preStop: {exec: {}}}}
    - resources.requests[memory]: {resources: {requests: {memory: 1Gi}, limits: {memory: 1G}}}
    - resources.requests[example.com/gpu]: {resources: {requests: {example.com/gpu: 1}}}
    - resources.requests[example.com/gpu]: {resources: {requests: {example.com/gpu: 1}, limits: {example.com/gpu: 2}}}
    - resources.limits[example.com/gpu]: {resources: {limits: {example.com/gpu: 0.5}}}
    - resources.limits[gpu]: {resources: {limits: {gpu: 1}}}
    - resources.limits[cpu]: {resources: {limits: {cpu: -1}}}
    - resources.limits[hugepages-2Mi]: {resources: {limits: {hugepages-2Mi: 3Mi, cpu: 1}}}
    - resources: {resources: {limits: {hugepages-2Mi: 2Mi}}}
    - securityContext.runAsUser: {securityContext: {runAsUser: -1}}
    - securityContext.allowPrivilegeEscalation: {securityContext: {privileged: true, allowPrivilegeEscalation: false}}
    - securityContext.allowPrivilegeEscalation: {securityContext: {capabilities: {add: [CAP_SYS_ADMIN]}, allowPrivilegeEscalation: false}}
    - securityContext.seccompProfile.localhostProfile: {securityContext: {seccompProfile: {type: Localhost}}}
    - securityContext.windowsOptions.runAsUserName: {securityContext: {windowsOptions: {runAsUserName: a@b}}}
    - /spec.hostNetwork: {securityContext: {windowsOptions: {hostProcess: true}}}

# Rules that arrived, or went, with a release.
- object: *pod
  within: spec.containers[0]
  since: 30
  refused:
    - lifecycle.preStop.sleep.seconds: {lifecycle: {preStop: {sleep: {seconds: 31}}}}
    - securityContext.appArmorProfile.localhostProfile: {securityContext: {appArmorProfile: {type: Unconfined, localhostProfile: a}}}
- object: *pod
  within: spec.containers[0]
  since: 31
  refused:
    - volumeMounts[0].recursiveReadOnly: {volumeMounts: [{name: disk, mountPath: /a, recursiveReadOnly: Enabled}]}
- object: *pod
  within: spec.containers[0]
  since: 33
  refused:
    - securityContext.procMount: {securityContext: {procMount: Unmasked}}
    - resizePolicy[0].resourceName: {resizePolicy: [{resourceName: storage, restartPolicy: NotRequired}]}
- object: *pod
  within: spec.containers[0]
  since: 34
  refused:
    - resources.claims[0].name: {resources: {claims: [{name: gpu}]}}
- object: *pod
  within: spec.containers[0]
  until: 31
  refused:
    - env[0].name: {env: [{name: 1 st}]}
- object: *pod
  within: spec.containers[0]
  until: 32
  refused:
    - lifecycle.preStop.sleep.seconds: {lifecycle: {preStop: {sleep: {seconds: 0}}}}
- object: *pod
  within: spec.containers[0]
  until: 33
  refused:
    - restartPolicy: {restartPolicy: Always}
    - /spec.initContainers[0].restartPolicy: {/: {spec: {initContainers: [{name: init, image: app, restartPolicy: Never}]}}}

- object:
    apiVersion: v1
    kind: Pod
    metadata: {name: demo}
    spec: {containers: [{name: app, image: app}], initContainers: [{name: init, image: app}]}
  within: spec.initContainers[0]
  admitted:
    - {restartPolicy: Always, readinessProbe: {tcpSocket: {port: 80}}}
  refused:
    - name: {name: app}
    - readinessProbe: {readinessProbe: {tcpSocket: {port: 80}}}
    - lifecycle: {lifecycle: {}}
