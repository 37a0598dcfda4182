- object: &autoscaler
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: demo}
    spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
  within: spec
  admitted:
    - {behavior: {scaleDown: {selectPolicy: Disabled}}}
    - {scaleTargetRef: {apiVersion: v1, kind: ReplicationController}}
    - {metrics: [{type: Resource, resource: {name: any, target: {type: Value, averageUtilization: 200}}}]}
  refused:
    - maxReplicas: {maxReplicas: null}
    - maxReplicas: {minReplicas: 4}
    - minReplicas: {minReplicas: 0}
    - scaleTargetRef.name: {scaleTargetRef: {name: deployment/web}}
    - behavior.scaleUp.policies: {behavior: {scaleUp: {policies: []}}}
    - behavior.scaleUp.stabilizationWindowSeconds: {behavior: {scaleUp: {stabilizationWindowSeconds: 3601}}}
    - behavior.scaleUp.policies[0].periodSeconds: {behavior: {scaleUp: {policies: [{type: Pods, value: 1}]}}}
    - metrics[0].pods: {metrics: [{type: Pods}]}
    - metrics[0].type: {metrics: [{type: resource}]}
    - metrics[0].resource.target: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization}}}]}
    - metrics[0].pods.target.averageValue:
        metrics: [{type: Pods, pods: {metric: {name: a}, target: {type: AverageValue, averageValue: "0"}}}]
    - metrics[0].external.metric.name:
        metrics: [{type: External, external: {metric: {name: a/b}, target: {type: Value, value: 1}}}]
    - metrics[0].containerResource.name:
        metrics:
          - type: ContainerResource
            containerResource: {name: any, container: app, target: {type: Utilization, averageUtilization: 1}}
- object: *autoscaler
  within: spec
  since: 34
  refused: [scaleTargetRef.apiVersion: {scaleTargetRef: {apiVersion: null}}]
- object: *autoscaler
  within: spec
  until: 36
  refused:
    - minReplicas:
        minReplicas: 0
        metrics: [{type: External, external: {metric: {name: a}, target: {type: Value, value: 1}}}]

- object: {<<: *autoscaler, apiVersion: autoscaling/v1}
  within: metadata.annotations
  admitted:
    - autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Resource", "resource": {"name": "memory", "targetAverageValue": "1Gi"}}]'
    - autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Object", "object": {"target": {"kind": "A", "name": "a"}, "metricName": "a", "targetValue": 1}}]'
    - autoscaling.alpha.kubernetes.io/behavior: '{"ScaleUp": {"Policies": [{"Type": "Pods", "Value": 1, "PeriodSeconds": 15}]}}'
  refused:
    - /spec.targetCPUUtilizationPercentage: {/: {spec: {targetCPUUtilizationPercentage: 0}}}
    - /metadata.annotations[autoscaling.alpha.kubernetes.io/metrics]:
        autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Resource", "resource": {"name": "cpu", "target": {"averageUtilization": 5}}}]'
    - /metadata.annotations[autoscaling.alpha.kubernetes.io/metrics]:
        autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Pods", "pods": {"metricName": "a"}}]'
    - /metadata.annotations[autoscaling.alpha.kubernetes.io/metrics]:
        autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Pods"}]'
    - /metadata.annotations[autoscaling.alpha.kubernetes.io/metrics]:
        autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Object", "object": {"target": {"kind": "A", "name": "a"}, "metricName": "a", "averageValue": 1}}]'
    - /metadata.annotations[autoscaling.alpha.kubernetes.io/behavior]:
        autoscaling.alpha.kubernetes.io/behavior: '{"scaleDown": {"stabilizationWindowSeconds": 60}}'

- object: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: demo}, spec: {minAvailable: 1}}
  within: spec
  admitted: [{minAvailable: 100%}, {minAvailable: null}]
  refused:
    - minAvailable: {maxUnavailable: 0}
    - minAvailable: {minAvailable: "1"}
    - minAvailable: {minAvailable: 101%}
    - unhealthyPodEvictionPolicy: {unhealthyPodEvictionPolicy: ""}

- object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: demo}}
  admitted: [{value: -5}, {value: 1000000000}]
  refused:
    - value: {value: 1000000001}
    - metadata.name: {metadata: {name: system-batch}}
    - value: {metadata: {name: system-node-critical}, value: 1}
    - preemptionPolicy: {preemptionPolicy: Always}

- object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: demo}, handler: runsc}
  admitted: [{overhead: {podFixed: {cpu: 100m}}}]
  refused:
    - handler: {handler: io.containerd.runsc.v1}
    - scheduling.tolerations[1]: {scheduling: {tolerations: [{key: a}, {key: a}]}}

- object: {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: demo}}
  admitted: [{spec: {strategy: anything}}]
  refused: [spec.leaseDurationSeconds: {spec: {leaseDurationSeconds: 0}}]

- object:
    apiVersion: events.k8s.io/v1
    kind: Event
    metadata: {name: demo}
    eventTime: "2030-01-31T12:00:00.000000Z"
    type: Normal
    action: Scale
    reason: Load
    reportingController: example.com/scaler
    reportingInstance: a
  admitted: [{deprecatedSource: {}}]
  refused:
    - type: {type: Error}
    - deprecatedCount: {deprecatedCount: 1}
    - regarding.namespace: {metadata: {namespace: shop}}
    - series.count: {series: {count: 1, lastObservedTime: "2030-01-31T12:00:00.000000Z"}}
