- object: &crd
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: pools.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Pool, plural: pools}
      versions:
        - &v1
          name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties: {spec: {type: object, properties: {field: {type: string}}}}
  within: spec
  admitted:
    - {names: {singular: pool, listKind: Pools, shortNames: [po], categories: [all]}, preserveUnknownFields: false}
    - {versions: [*v1, {<<: *v1, name: v2, storage: false}]}
    - {group: a.k8s.io, /: {metadata: {name: pools.a.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}}}
    - {group: a.x-k8s.io, /: {metadata: {name: pools.a.x-k8s.io}}}
    - {conversion: {strategy: Webhook, webhook: &hook {conversionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: a}}}}}
  refused:
    - /metadata.name: {names: {plural: pool}}
    - group: {group: example, /: {metadata: {name: pools.example}}}
    - /metadata.annotations[api-approved.kubernetes.io]: {group: a.k8s.io, /: {metadata: {name: pools.a.k8s.io}}}
    - scope: {scope: Namespace}
    - preserveUnknownFields: {preserveUnknownFields: true}
    - names.kind: {names: {kind: My_Pool}}
    - names.listKind: {names: {listKind: Pool}}
    - names.shortNames[0]: {names: {shortNames: [Po]}}
    - versions: {versions: []}
    - versions: {versions: [{<<: *v1, storage: false}]}
    - versions[1].storage: {versions: [*v1, {<<: *v1, name: v2}]}
    - versions[1].name: {versions: [*v1, {<<: *v1, storage: false}]}
    - conversion.strategy: {conversion: {}}
    - conversion.webhook: {conversion: {strategy: Webhook}}
    - conversion.webhook.clientConfig: {conversion: {strategy: None, webhook: {clientConfig: {url: "https://a"}}}}
    - conversion.webhook.conversionReviewVersions: {conversion: {strategy: Webhook, webhook: {<<: *hook, conversionReviewVersions: [v2]}}}
    - conversion.webhook.clientConfig.url: {conversion: {strategy: Webhook, webhook: {<<: *hook, clientConfig: {url: "http://a"}}}}
    - conversion.webhook.clientConfig.service.name: {conversion: {strategy: Webhook, webhook: {<<: *hook, clientConfig: {service: {namespace: a}}}}}

- object: *crd
  within: spec.versions[0]
  admitted:
    - {deprecated: true, deprecationWarning: use v2}
    - {subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}}
    - {additionalPrinterColumns: [{name: Age, type: date, jsonPath: .metadata.creationTimestamp}]}
  refused:
    - name: {name: 1v}
    - schema.openAPIV3Schema: {schema: null}
    - deprecationWarning: {deprecationWarning: use v2}
    - subresources.scale.specReplicasPath: {subresources: {scale: {specReplicasPath: .size, statusReplicasPath: .status.size}}}
    - additionalPrinterColumns[0].jsonPath: {additionalPrinterColumns: [{name: A, type: string, jsonPath: spec.field}]}
    - additionalPrinterColumns[0].type: {additionalPrinterColumns: [{name: A, type: array, jsonPath: .spec}]}
    - schema.openAPIV3Schema.anyOf: {subresources: {status: {}}, schema: {openAPIV3Schema: {anyOf: [{required: [spec]}]}}}

- object: *crd
  within: spec.versions[0]
  since: 31
  admitted:
    - {selectableFields: [{jsonPath: .spec.field}]}
  refused:
    - selectableFields[0].jsonPath: {selectableFields: [{jsonPath: .spec}]}
    - selectableFields[1].jsonPath: {selectableFields: [{jsonPath: .spec.field}, {jsonPath: .spec.field}]}

- object: *crd
  within: spec.versions[0].schema.openAPIV3Schema
  admitted:
    - {properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 9}}}}}
    - {x-kubernetes-validations: [{rule: self.metadata.name != self.kind}]}
    - {oneOf: [{required: [spec]}, {properties: {spec: {maxProperties: 0}}}]}
  refused:
    - type: {type: null}
    - type: {type: string, properties: null}
    - nullable: {nullable: true}
    - properties.kind.type: {properties: {kind: {type: integer}}}
    - properties.kind.default: {properties: {kind: {type: string, default: Pool}}}
    - properties.metadata.description: {properties: {metadata: {type: object, description: Standard metadata}}}
    - properties.metadata.properties.labels: {properties: {metadata: {type: object, properties: {labels: {type: object}}}}}
    - anyOf[0].properties.other: {anyOf: [{properties: {other: {minLength: 1}}}]}
    - x-kubernetes-validations[0].rule: {x-kubernetes-validations: [{rule: has(self.metadata.labels)}]}

- object: *crd
  within: spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.field
  admitted:
    - {type: null, x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
    - {type: null, x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}, {pattern: a}]}
    - {type: null, x-kubernetes-preserve-unknown-fields: true, default: {any: [1]}}
    - {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
    - {type: object, properties: {a: {type: string}}, additionalProperties: true}
    - {type: object, additionalProperties: {type: string, default: 1}}
    - {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, properties: {a: {type: string, default: a}}}}
    - {type: array, maxItems: 100, items: {type: string, maxLength: 100, x-kubernetes-validations: [{rule: self.contains('a')}]}}
    - {pattern: '^[\w-.]{1,253}\${a}$', format: anything}
  refused:
    - type: {type: null}
    - type: {type: int}
    - items: {type: array}
    - items: {type: array, items: [{type: string}]}
    - $ref: {$ref: "#/definitions/a"}
    - uniqueItems: {type: array, items: {type: string}, uniqueItems: true}
    - pattern: {pattern: "^(?!a)"}
    - additionalProperties: {type: object, properties: {a: {type: string}}, additionalProperties: false}
    - anyOf[0].type: {anyOf: [{type: string}]}
    - not.description: {not: {description: a}}
    - x-kubernetes-preserve-unknown-fields: {x-kubernetes-preserve-unknown-fields: false}
    - x-kubernetes-embedded-resource: {type: object, x-kubernetes-embedded-resource: true}
    - x-kubernetes-map-type: {x-kubernetes-map-type: atomic}
    - x-kubernetes-list-type: {x-kubernetes-list-type: set}
    - items.x-kubernetes-map-type: {type: array, x-kubernetes-list-type: set, items: {type: object}}
    - x-kubernetes-list-map-keys: {type: array, x-kubernetes-list-type: map, items: {type: object}}
    - x-kubernetes-list-map-keys[0]: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object}}
    - items.properties.a.default: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, properties: {a: {type: string}}}}
    - items.x-kubernetes-validations[0].rule: {type: array, maxItems: 1, items: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}
    - items.x-kubernetes-validations[0].rule: {type: array, items: {type: string, x-kubernetes-validations: [{rule: self.contains('a')}]}}
    - x-kubernetes-validations: {type: null, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: "true"}]}

# A default is held to its schema as a custom resource is.
- object: *crd
  within: spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.field
  admitted:
    - {maxLength: 1, default: é}
    - {type: array, x-kubernetes-list-type: set, items: {type: integer}, default: [1, 1]}
    - {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, required: [a], properties: {a: {type: string}}}, default: [{a: b}, {a: b}]}
    - {type: null, x-kubernetes-int-or-string: true, default: [a]}
    - {type: null, x-kubernetes-int-or-string: true, default: true}
    - {type: number, minimum: 0.5, default: 0}
    - {type: number, multipleOf: 0.1, default: 0.3}
    - {type: integer, format: int32, default: 2147483648}
    - {format: date-time, default: "2030-01-31t12:00:00.5z"}
    - {format: duration, default: 3 weeks}
    - {format: uri, default: /path}
    - {format: email, default: Team <team@example>}
    - {format: hostname, default: a-b.example.com}
    - {format: ipv4, default: 010.0.0.1}
    - {format: mac, default: 0200.5e10.0001}
    - {format: uuid4, default: 123e4567e89b42d3a456426614174000}
    - {format: isbn, default: 0-321-75104-3}
    - {format: creditcard, default: 4111 1111 1111 1111}
    - {format: rgbcolor, default: "rgb(0, 255,0)"}
    - {format: ssn, default: 123 45 6789}
  refused:
    - default: {default: 1}
    - default: {enum: [a, b], default: c}
    - default: {minLength: 1, default: ""}
    - default: {pattern: ^\d$, default: ١}
    - default: {type: integer, maximum: 3, exclusiveMaximum: true, default: 3}
    - default: {type: integer, multipleOf: 2, default: 3}
    - default: {type: number, multipleOf: 0.5, default: 1}
    - default: {type: array, items: {type: string}, minItems: 1, default: []}
    - default: {oneOf: [{minLength: 1}, {maxLength: 1}], default: a}
    - default: {not: {enum: [a]}, default: a}
    - default.b: {type: object, properties: {a: {type: string}}, default: {b: a}}
    - default.a: {type: object, required: [a], properties: {a: {type: string, default: a}}, default: {}}
    - default: {format: date, default: "2030-02-30"}
    - default: {format: date-time, default: "2030-01-31T12:00:00"}
    - default: {format: duration, default: "90"}
    - default: {format: byte, default: ""}
    - default: {format: uri, default: example.com}
    - default: {format: email, default: a b@example.com}
    - default: {format: hostname, default: my-host}
    - default: {format: ipv6, default: 10.0.0.1}
    - default: {format: cidr, default: 10.0.0.1}
    - default: {format: uuid4, default: 123e4567-e89b-12d3-a456-426614174000}
    - default: {format: isbn13, default: 978-0321751042}
    - default: {format: hexcolor, default: "#00ff"}
