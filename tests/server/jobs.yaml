- object: &job
    apiVersion: batch/v1
    kind: Job
    metadata: {name: demo}
    spec: &spec {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}
  within: spec
  admitted:
    - {/: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}
    - {/: {metadata: {name: null, generateName: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}
    - {completionMode: Indexed}
    - {selector: {matchLabels: {job-name: demo}}}
    - {manualSelector: true, selector: {}, /: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}
    - {completionMode: Indexed, completions: 10, /: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}
  refused:
    - /metadata.name: {/: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}
    - /metadata.name: {completionMode: Indexed, completions: 11, /: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}
    - /metadata.name: {completionMode: Indexed, /: {metadata: {name: a.b}}}
    - backoffLimit: {backoffLimit: -1}
    - template.spec.restartPolicy: {template: {spec: {restartPolicy: null}}}
    - template.spec.restartPolicy: {template: {spec: {restartPolicy: Always}}}
    - template.spec.restartPolicy: {podFailurePolicy: {rules: []}, template: {spec: {restartPolicy: OnFailure}}}
    - template.metadata.labels[job-name]: {template: {metadata: {labels: {job-name: other}}}}
    - template.metadata.labels[controller-uid]: {template: {metadata: {labels: {controller-uid: exported}}}}
    - selector: {manualSelector: true}
    - selector.matchLabels[app]: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}}}
    - template.metadata.labels[app]: {manualSelector: true, selector: {matchLabels: {app: a}}}
    - completionMode: {completionMode: indexed}
    - completions: {completionMode: Indexed, parallelism: 2}
    - backoffLimitPerIndex: {backoffLimitPerIndex: 1}
    - backoffLimitPerIndex: {completionMode: Indexed, maxFailedIndexes: 1}
    - maxFailedIndexes: {completionMode: Indexed, completions: 2, backoffLimitPerIndex: 1, maxFailedIndexes: 3}
    - maxFailedIndexes: {completionMode: Indexed, completions: 100001, backoffLimitPerIndex: 1}
    - podReplacementPolicy: {podFailurePolicy: {rules: []}, podReplacementPolicy: TerminatingOrFailed}
- object: *job
  within: spec
  since: 31
  admitted:
    - {completionMode: Indexed, completions: 5, successPolicy: {rules: [{succeededIndexes: "0,2-4", succeededCount: 4}]}}
  refused:
    - successPolicy: {successPolicy: {rules: [{succeededCount: 1}]}}
    - successPolicy.rules[0]: {completionMode: Indexed, successPolicy: {rules: [{}]}}
    - successPolicy.rules[0].succeededIndexes: {completionMode: Indexed, completions: 5, successPolicy: {rules: [{succeededIndexes: "2,1"}]}}
    - successPolicy.rules[0].succeededCount: {completionMode: Indexed, completions: 5, successPolicy: {rules: [{succeededIndexes: 1-2, succeededCount: 3}]}}
- object: *job
  since: 32
  refused: [spec.managedBy: {spec: {managedBy: kueue}}]

- object: {<<: *job, spec: {<<: *spec, podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [1]}}]}}}
  within: spec.podFailurePolicy.rules[0]
  admitted:
    - {onExitCodes: {containerName: app, operator: NotIn, values: [0, 1]}}
    - {onExitCodes: null, onPodConditions: [{type: DisruptionTarget}]}
  refused:
    - .: {onExitCodes: null}
    - action: {action: FailIndex}
    - onPodConditions: {onPodConditions: [{type: DisruptionTarget}]}
    - onExitCodes.containerName: {onExitCodes: {containerName: other}}
    - onExitCodes.values[0]: {onExitCodes: {values: [0]}}
    - onExitCodes.values[1]: {onExitCodes: {values: [2, 1]}}

- object: &cron-job
    apiVersion: batch/v1
    kind: CronJob
    metadata: {name: demo}
    spec: {schedule: 0 3 * * *, jobTemplate: {spec: *spec}}
  within: spec
  admitted:
    - {schedule: "@every 90m", /: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}
    - {schedule: "*/5 0-6 ? JAN mon-fri", timeZone: America/Argentina/Buenos_Aires}
    - {timeZone: UTC}
  refused:
    - /metadata.name: {/: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}
    - schedule: {schedule: 0 0 3 * * *}
    - schedule: {schedule: 0 3 * * 7}
    - schedule: {schedule: CRON_TZ=UTC 0 3 * * *}
    - timeZone: {timeZone: europe/paris}
    - timeZone: {timeZone: Local}
    - timeZone: {timeZone: ""}
    - concurrencyPolicy: {concurrencyPolicy: Skip}
    - failedJobsHistoryLimit: {failedJobsHistoryLimit: -1}
    - jobTemplate.spec.selector: {jobTemplate: {spec: {selector: {}}}}
    - jobTemplate.spec.completions: {jobTemplate: {spec: {completionMode: Indexed}}}
    - jobTemplate.spec.template.spec.restartPolicy: {jobTemplate: {spec: {template: {spec: {restartPolicy: null}}}}}
- object: *cron-job
  within: spec.jobTemplate.spec.podFailurePolicy
  until: 33
  refused:
    - rules[0].onPodConditions[0].status: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
