- object: &deployment
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: demo}
    spec:
      selector: {matchLabels: {app: demo}}
      template: &template
        metadata: {labels: {app: demo}}
        spec: {containers: [{name: app, image: app}]}
  within: spec
  admitted:
    - {/: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, generation: -1}}}
    - {selector: {matchExpressions: [{key: tier, operator: NotIn, values: [db]}, {key: app, operator: Exists}]}}
    - {strategy: {rollingUpdate: {maxSurge: 200%, maxUnavailable: 0}}}
    - {template: {metadata: {name: Not Read}, spec: {containers: [{name: app, image: " "}]}}}
  refused:
    - replicas: {replicas: -1}
    - selector: {selector: null}
    - selector: {selector: {matchLabels: null}}
    - template.metadata.labels[app]: {selector: {matchLabels: {app: other}}}
    - template.metadata.labels[tier]: {selector: {matchLabels: {tier: web}}}
    - template.metadata.labels[app]: {selector: {matchExpressions: [{key: app, operator: DoesNotExist}]}}
    - selector.matchExpressions[0].operator: {selector: {matchExpressions: [{key: app, operator: in, values: [demo]}]}}
    - template.metadata.labels[chart]: {template: {metadata: {labels: {chart: 1+2}}}}
    - template.spec.restartPolicy: {template: {spec: {restartPolicy: Never}}}
    - template.spec.activeDeadlineSeconds: {template: {spec: {activeDeadlineSeconds: 5}}}
    - strategy.type: {strategy: {type: OnDelete}}
    - strategy.rollingUpdate: {strategy: {type: Recreate, rollingUpdate: {}}}
    - strategy.rollingUpdate.maxSurge: {strategy: {rollingUpdate: {maxSurge: "1"}}}
    - strategy.rollingUpdate.maxUnavailable: {strategy: {rollingUpdate: {maxUnavailable: 101%}}}
    - strategy.rollingUpdate.maxUnavailable: {strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}}}
    - progressDeadlineSeconds: {minReadySeconds: 10, progressDeadlineSeconds: 10}
    - minReadySeconds: {minReadySeconds: 600}

- object: {<<: *deployment, kind: ReplicaSet}
  refused:
    - spec.template.metadata.labels[app]: {spec: {selector: {matchLabels: {app: other}}}}

- object: {<<: *deployment, kind: DaemonSet}
  within: spec.updateStrategy
  admitted:
    - {type: OnDelete, rollingUpdate: {maxUnavailable: 0}}
    - {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  refused:
    - type: {type: Recreate}
    - rollingUpdate.maxSurge: {rollingUpdate: {maxSurge: 1}}
    - rollingUpdate.maxSurge: {rollingUpdate: {maxSurge: 101%, maxUnavailable: 0}}
    - rollingUpdate.maxUnavailable: {rollingUpdate: {maxUnavailable: 0}}

- object: &statefulset {<<: *deployment, kind: StatefulSet}
  within: spec
  admitted:
    - volumeClaimTemplates: [&claim {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
      template:
        spec:
          hostname: Is Replaced
          volumes: [{name: data, secret: {}}]
          containers: [{name: app, image: app, volumeDevices: [{name: data, devicePath: /dev/a}]}]
  refused:
    - /metadata.name: {/: {metadata: {name: a.b}}}
    - podManagementPolicy: {podManagementPolicy: Ordered}
    - ordinals.start: {ordinals: {start: -1}}
    - updateStrategy.rollingUpdate: {updateStrategy: {type: OnDelete, rollingUpdate: {}}}
    - updateStrategy.rollingUpdate.partition: {updateStrategy: {rollingUpdate: {partition: -1}}}
    - persistentVolumeClaimRetentionPolicy.whenScaled: {persistentVolumeClaimRetentionPolicy: {whenScaled: Keep}}
    - template.spec.restartPolicy: {template: {spec: {restartPolicy: Never}}}
- object: *statefulset
  within: spec
  since: 33
  refused:
    - serviceName: {serviceName: a.b}
- object: *statefulset
  within: spec
  since: 34
  refused:
    - volumeClaimTemplates[0].metadata.name: {volumeClaimTemplates: [{<<: *claim, metadata: {name: "data}"}}]}
    - volumeClaimTemplates[0].spec.accessModes: {volumeClaimTemplates: [{<<: *claim, spec: {resources: {requests: {storage: 1Gi}}}}]}
    - template.spec.containers[0].volumeMounts[0].name:
        template: {spec: {containers: [{name: app, image: app, volumeMounts: [{name: data, mountPath: /a}]}]}}
    - template.spec.containers[0].ports[0].name:
        template: {spec: {containers: [{name: app, image: app, ports: [{name: metrics-exporter, containerPort: 80}]}]}}

- object: {apiVersion: v1, kind: ReplicationController, metadata: {name: demo}, spec: {template: *template}}
  within: spec
  refused:
    - template: {template: null, selector: {app: demo}}
    - selector: {template: {metadata: null}}
    - template.metadata.labels[app]: {selector: {app: other}}

- object: {apiVersion: v1, kind: PodTemplate, metadata: {name: demo}, template: *template}
  admitted: [{template: {spec: {restartPolicy: Never}}}]
  refused: [template.spec.containers: {template: null}]

- object: {apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: demo}, revision: 1, data: {}}
  refused: [data: {data: null}, revision: {revision: -1}]
