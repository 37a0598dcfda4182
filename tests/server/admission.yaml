- object: &webhook
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: demo}
    webhooks:
      - name: inject.example.com
        sideEffects: None
        admissionReviewVersions: [v1]
        clientConfig: {service: {name: hook, namespace: shop}}
        rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
  within: webhooks[0]
  admitted:
    - {clientConfig: {service: {path: /mutate--v1-pod/}}}
    - {clientConfig: {service: null, url: "HTTPS://hooks.example.com:8443/A_b?"}}
    - {matchConditions: [{name: a, expression: "!(request.userInfo.username in ['a']) && has(object.spec)"}]}
    - {matchConditions: [{name: a, expression: "authorizer.group('').resource('pods').check('get').allowed()"}]}
  refused:
    - name: {name: example.com}
    - sideEffects: {sideEffects: Unknown}
    - timeoutSeconds: {timeoutSeconds: 31}
    - admissionReviewVersions: {admissionReviewVersions: [v2]}
    - clientConfig: {clientConfig: {service: null}}
    - clientConfig.service.path: {clientConfig: {service: {path: /validate_pods}}}
    - clientConfig.url: {clientConfig: {service: null, url: "http://hooks.example.com"}}
    - clientConfig.url: {clientConfig: {service: null, url: "https://hooks.example.com/?timeout=5s"}}
    - matchConditions[0].expression: {matchConditions: [{name: a, expression: "params.a == 1"}]}
    - matchConditions[0].expression: {matchConditions: [{name: a, expression: "'text'"}]}
- object: *webhook
  within: webhooks[0].rules[0]
  admitted:
    - {resources: ["*", pods/exec]}
    - {resources: [pods, "*"]}
    - {resources: [pods/exec, pods/*]}
  refused:
    - operations[0]: {operations: [PATCH]}
    - apiGroups: {apiGroups: ["*", apps]}
    - resources[1]: {resources: ["*", pods]}
    - resources[1]: {resources: [pods/*, pods/exec]}
    - resources[0]: {resources: [pods, "*/*"]}

- object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: demo}
    spec:
      matchConstraints:
        resourceRules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]
      validations: [{expression: object.spec.replicas < 5, message: "too many\n"}]
  within: spec
  since: 30
  admitted:
    - {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "params.data.a == ''"}]}
    - {variables: [{name: a, expression: object.spec}], validations: [{expression: variables.a.paused == true}]}
    - {validations: null, auditAnnotations: [{key: a, valueExpression: "null"}, {key: b, valueExpression: "'b'"}]}
    - {validations: [{expression: "request.namespace != 'a' && request.userInfo.groups.exists(g, g == 'a')"}]}
    - {validations: [{expression: "request.dryRun || request.options.a == 1 || request.kind.kind == 'A'"}]}
    - {matchConditions: [{name: a, expression: "namespaceObject.metadata.name != 'a'"}]}
  refused:
    - /spec: {validations: []}
    - matchConstraints.resourceRules: {matchConstraints: {resourceRules: null}}
    - paramKind.apiVersion: {paramKind: {apiVersion: example.com/, kind: Limits}}
    - validations[0].expression: {validations: [{expression: "params.data.a == ''"}]}
    - validations[0].expression: {validations: [{expression: "variables.a == 1"}]}
    - validations[0].expression: {validations: [{expression: "object.spec.paused"}]}
    - validations[0].expression: {validations: [{expression: "request.usr == 'a'"}]}
    - validations[0].expression: {variables: [{name: a, expression: "1"}], validations: [{expression: variables.b == 1}]}
    - variables[0].expression: {variables: [{name: a, expression: variables.b}, {name: b, expression: "1"}]}
    - matchConditions[0].expression: {variables: [{name: a, expression: "true"}], matchConditions: [{name: a, expression: variables.a}]}
    - validations[0].message: {validations: [{expression: "true", message: "two\nlines"}]}
    - validations[0].messageExpression: {validations: [{expression: "true", messageExpression: "1"}]}
    - validations[0].messageExpression: {validations: [{expression: "true", messageExpression: "object.metadata.name"}]}
    - validations[0].reason: {validations: [{expression: "true", reason: Unauthorized}]}
    - variables[0].name: {variables: [{name: namespace, expression: "1"}]}
    - auditAnnotations[0].key: {auditAnnotations: [{key: a/b, valueExpression: "'a'"}]}
    - auditAnnotations[0].valueExpression: {auditAnnotations: [{key: a, valueExpression: "1"}]}

- object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: demo}
    spec: {policyName: demo, validationActions: [Deny, Audit]}
  within: spec
  since: 30
  admitted: [{paramRef: {selector: {}, parameterNotFoundAction: Deny}}]
  refused:
    - validationActions: {validationActions: [Deny, Warn]}
    - paramRef.parameterNotFoundAction: {paramRef: {name: limits}}
    - paramRef.name: {paramRef: {name: limits, selector: {}, parameterNotFoundAction: Deny}}

- object:
    apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1.metrics.example.com}
    spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100}
  within: spec
  admitted: [{service: {name: a, namespace: a}, insecureSkipTLSVerify: true}]
  refused:
    - /metadata.name: {version: v2}
    - /metadata.generateName: {/: {metadata: {generateName: demo}}}
    - versionPriority: {versionPriority: null}
    - caBundle: {caBundle: ZGVtbw==}
    - insecureSkipTLSVerify: {service: {name: a, namespace: a}, insecureSkipTLSVerify: true, caBundle: ZGVtbw==}
