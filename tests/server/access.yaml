- object: &role
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: "team:reader"}
    rules: [{verbs: [get], apiGroups: [""], resources: [pods]}]
  within: rules[0]
  admitted: [{verbs: [anything]}]
  refused:
    - verbs: {verbs: []}
    - apiGroups: {apiGroups: null}
    - resources: {resources: null}
    - nonResourceURLs: {nonResourceURLs: [/metrics], apiGroups: null, resources: null}
- object: {<<: *role, kind: ClusterRole}
  admitted:
    - {rules: [{verbs: [get], nonResourceURLs: [/metrics]}]}
    - {rules: null, aggregationRule: {clusterRoleSelectors: [{}]}}
  refused:
    - rules[0].nonResourceURLs: {rules: [{verbs: [get], nonResourceURLs: [/metrics], resourceNames: [a]}]}
    - aggregationRule.clusterRoleSelectors: {aggregationRule: {}}
- object: &binding
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: demo}
    roleRef: {kind: ClusterRole, name: "system:auth-delegator"}
  admitted:
    - {subjects: [{kind: ServiceAccount, name: web}, {kind: User, name: "Any One"}]}
  refused:
    - roleRef: {roleRef: null}
    - roleRef.apiGroup: {roleRef: {apiGroup: rbac.authorization.k8s.io/v1}}
    - roleRef.name: {roleRef: {name: a/b}}
    - subjects[0].kind: {subjects: [{kind: serviceaccount, name: web}]}
    - subjects[0].name: {subjects: [{kind: ServiceAccount, name: "system:serviceaccount:a:b"}]}
    - subjects[0].apiGroup: {subjects: [{kind: ServiceAccount, name: web, apiGroup: rbac.authorization.k8s.io}]}
    - subjects[0].apiGroup: {subjects: [{kind: Group, name: team, apiGroup: v1}]}
- object: {<<: *binding, kind: ClusterRoleBinding}
  refused:
    - roleRef.kind: {roleRef: {kind: Role}}
    - subjects[0].namespace: {subjects: [{kind: ServiceAccount, name: web}]}

- object:
    apiVersion: certificates.k8s.io/v1
    kind: CertificateSigningRequest
    metadata: {name: "Any:Name"}
    spec:
      signerName: example.com/serving.v1
      usages: [server auth]
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1IRUNBUUF3RHpFTk1Bc0dBMVVFQXd3RVpHVnRiekJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSApBMElBQkwxSzRRRFlkYnhBU3h5U1p0SXBmQlhVd3F2ZW1Sb3c5K2ppVjVOQkQxNWZnemdIdGFJdm1ER2tmaFJwCjliaExncTRvM2M3OWwyRkYzeEF5N1NGOG5nU2dBREFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBNDVJUEl4Z0MKN2JEcXNRUTRLbm05Ykhmdm5vdDYyWk5UT0orSVFQd2VBekVDSUNBRHdUY2Y4M3ZGdjVXcHFHRmhIQTd1cldaVwpxTldLMzVMcjNQY2k1cno4Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
  within: spec
  admitted: [{expirationSeconds: 600}]
  refused:
    - request: {request: ZGVtbw==}
    - signerName: {signerName: example/signer}
    - signerName: {signerName: example.com/a/b}
    - signerName: {signerName: kubernetes.io/legacy-unknown}
    - usages[0]: {usages: [serverAuth]}
    - usages[1]: {usages: [any, any]}
    - expirationSeconds: {expirationSeconds: 599}

- object:
    apiVersion: authorization.k8s.io/v1
    kind: SubjectAccessReview
    metadata: {}
    spec: {user: ci, resourceAttributes: {verb: get}}
  admitted: [{metadata: {namespace: shop}}]
  refused:
    - metadata.name: {metadata: {name: demo}}
    - spec: {spec: {user: null}}
    - spec: {spec: {resourceAttributes: null}}

- object:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    metadata: {name: demo}
    spec:
      priorityLevelConfiguration: {name: low}
      rules:
        - subjects: [{kind: ServiceAccount, serviceAccount: {name: "*", namespace: shop}}]
          nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/, /healthz/*]}]
  within: spec.rules[0]
  admitted:
    - {resourceRules: [{verbs: [get], apiGroups: [""], resources: [nodes], clusterScope: true}]}
  refused:
    - /spec.matchingPrecedence: {/: {spec: {matchingPrecedence: 1}}}
    - /spec.distinguisherMethod.type: {/: {spec: {distinguisherMethod: {}}}}
    - subjects[0].user: {subjects: [{kind: User}]}
    - subjects[0].group: {subjects: [{kind: User, user: {name: a}, group: {name: b}}]}
    - nonResourceRules[0].verbs: {nonResourceRules: [{verbs: ["*", get], nonResourceURLs: ["*"]}]}
    - nonResourceRules[0].verbs[0]: {nonResourceRules: [{verbs: [post], nonResourceURLs: ["*"]}]}
    - nonResourceRules[0].nonResourceURLs[0]: {nonResourceRules: [{verbs: [get], nonResourceURLs: [/health*]}]}
    - resourceRules[0]: {resourceRules: [{verbs: [get], apiGroups: [""], resources: [pods]}]}
- object: &level
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    metadata: {name: demo}
    spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}
  within: spec.limited
  admitted:
    - {limitResponse: {queuing: {queues: 1024, handSize: 6}}}
  refused:
    - /spec.type: {/: {spec: {type: Exempt, limited: null}}}
    - lendablePercent: {lendablePercent: 101}
    - limitResponse.queuing: {limitResponse: {type: Reject}}
    - limitResponse.queuing.handSize: {limitResponse: {queuing: {queues: 4}}}
    - limitResponse.queuing.handSize: {limitResponse: {queuing: {queues: 1025, handSize: 6}}}
- object: *level
  until: 29
  refused: [spec.limited.nominalConcurrencyShares: {spec: {limited: {nominalConcurrencyShares: 0}}}]
