- object: &ingress
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: demo}
    spec:
      rules:
        - http:
            paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
  within: spec.rules[0].http.paths[0]
  admitted:
    - {path: null, pathType: ImplementationSpecific}
    - {path: "/api(/|$)//(.*)", pathType: ImplementationSpecific}
    - {path: /.well-known/..a}
    - {backend: {service: {port: {name: http, number: 0}}}}
  refused:
    - pathType: {pathType: null}
    - pathType: {pathType: prefix}
    - path: {path: null}
    - path: {path: api, pathType: ImplementationSpecific}
    - path: {path: /a/..}
    - path: {path: /a%2Fb}
    - backend: {backend: null}
    - backend.service.name: {backend: {service: {name: web.shop}}}
    - backend.service.port: {backend: {service: {port: null}}}
    - backend.service.port.name: {backend: {service: {port: {name: http}}}}
    - backend.service.port.name: {backend: {service: {port: {name: "80", number: null}}}}
    - backend.resource.kind: {backend: {service: null, resource: {name: assets}}}
- object: *ingress
  within: spec
  admitted:
    - {rules: [{host: "*.example.com"}], tls: [{}, {hosts: [10.0.0.1]}]}
    - {ingressClassName: a, /: {metadata: {annotations: {kubernetes.io/ingress.class: a}}}}
  refused:
    - /spec: {rules: []}
    - rules[0].host: {rules: [{host: 10.0.0.1}]}
    - rules[0].host: {rules: [{host: "*"}]}
    - rules[0].host: {rules: [{host: "example.com:443"}]}
    - rules[0].http.paths: {rules: [{http: {}}]}
    - tls[0].hosts[0]: {tls: [{hosts: [""]}]}
    - tls[0].secretName: {tls: [{secretName: shop/tls}]}
    - ingressClassName: {ingressClassName: ""}
    - /metadata.annotations[kubernetes.io/ingress.class]: {ingressClassName: a, /: {metadata: {annotations: {kubernetes.io/ingress.class: b}}}}
- object: *ingress
  until: 35
  refused:
    - spec.defaultBackend.service.name: {spec: {defaultBackend: {service: {name: 3scale, port: {number: 80}}}}}

- object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: demo}, spec: {controller: example.com/a}}
  within: spec
  admitted: [{parameters: {kind: Settings, name: a, scope: Namespace, namespace: shop}}]
  refused:
    - controller: {controller: nginx}
    - parameters.namespace: {parameters: {kind: Settings, name: a, namespace: shop}}
    - parameters.namespace: {parameters: {kind: Settings, name: a, scope: Namespace}}
    - parameters.apiGroup: {parameters: {kind: Settings, name: a, apiGroup: ""}}

- object: &policy {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: demo}, spec: {egress: [{}]}}
  within: spec.egress[0]
  admitted:
    - {ports: [{}, {port: dns}, {port: 80, endPort: 80}]}
    - {to: [{podSelector: {}, namespaceSelector: {}}, {ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}]}
  refused:
    - /spec.policyTypes[0]: {/: {spec: {policyTypes: [egress]}}}
    - ports[0].port: {ports: [{port: "53"}]}
    - ports[0].port: {ports: [{port: 0}]}
    - ports[0].endPort: {ports: [{port: 80, endPort: 79}]}
    - ports[0].endPort: {ports: [{port: http, endPort: 90}]}
    - to[0]: {to: [{}]}
    - to[0].podSelector: {to: [{podSelector: {}, ipBlock: {cidr: 10.0.0.0/8}}]}
    - to[0].ipBlock.cidr: {to: [{ipBlock: {cidr: 10.0.0.1}}]}
    - to[0].ipBlock.except[0]: {to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.0.0.0/8]}}]}
    - to[0].ipBlock.except[0]: {to: [{ipBlock: {cidr: "::/0", except: [10.0.0.0/8]}}]}
- object: *policy
  within: spec.egress[0]
  since: 36
  refused:
    - to[0].ipBlock.cidr: {to: [{ipBlock: {cidr: 10.1.2.3/8}}]}
    - to[0].ipBlock.cidr: {to: [{ipBlock: {cidr: 010.0.0.0/8}}]}

- object: &slice
    apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {name: demo}
    addressType: IPv4
    endpoints: [{addresses: [10.0.0.1]}]
  admitted:
    - {addressType: FQDN, endpoints: [{addresses: [db.example.com.]}]}
    - {ports: [{}, {name: a, port: 70000}]}
  refused:
    - addressType: {addressType: null}
    - endpoints[0].addresses[0]: {addressType: IPv6}
    - endpoints[0].addresses[0]: {addressType: FQDN, endpoints: [{addresses: [db]}]}
    - endpoints[0].addresses[0]: {endpoints: [{addresses: [169.254.0.1]}]}
    - endpoints[0].hints.forZones[1].name: {endpoints: [{addresses: [10.0.0.1], hints: {forZones: [{name: a}, {name: a}]}}]}
    - ports[1].name: {ports: [{port: 80}, {port: 81}]}
- object: *slice
  since: 33
  refused: ["endpoints[0].addresses[0]": {addressType: IPv6, endpoints: [{addresses: ["FD00::2"]}]}]

- object: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: demo}, spec: {}}
  within: spec
  since: 33
  admitted: [{cidrs: [10.200.0.0/16, "fd00:20::/112"]}]
  refused:
    - cidrs: {}
    - cidrs[0]: {cidrs: [10.200.0.1/16]}
    - cidrs[0]: {cidrs: ["FD00:20::/112"]}
    - cidrs[1]: {cidrs: [10.200.0.0/16, 10.201.0.0/16]}
- object:
    apiVersion: networking.k8s.io/v1
    kind: IPAddress
    metadata: {name: "fd00::1"}
    spec: {parentRef: {resource: services, name: web}}
  since: 33
  admitted: [{}]
  refused:
    - metadata.name: {metadata: {name: "fd00:0::1"}}
    - spec.parentRef.resource: {spec: {parentRef: {resource: null}}}
