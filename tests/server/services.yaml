- object: &service {apiVersion: v1, kind: Service, metadata: {name: demo}, spec: {ports: [{port: 80}]}}
  within: spec
  admitted:
    - {clusterIP: None, ports: null}
    - {type: ExternalName, externalName: db.example.com., ports: null}
    - {ports: [{name: a-name-longer-than-15, port: 53}, {name: b, port: 53, protocol: UDP, targetPort: dns}]}
    - {ports: [{port: 80, targetPort: ""}]}
    - {type: LoadBalancer, loadBalancerSourceRanges: [" 10.1.2.3/8 "], externalTrafficPolicy: Local}
    - {externalIPs: [192.0.2.1], externalTrafficPolicy: Local}
    - {sessionAffinity: None, sessionAffinityConfig: {clientIP: {timeoutSeconds: 0}}}
    - {clusterIP: None, ipFamilies: [IPv4, IPv6]}
  refused:
    - /metadata.name: {/: {metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}
    - /metadata.name: {/: {metadata: {name: a.b}}}
    - ports: {ports: []}
    - type: {type: clusterIP}
    - clusterIP: {type: NodePort, clusterIP: None}
    - clusterIP: {type: LoadBalancer, clusterIP: None}
    - clusterIP: {clusterIP: none}
    - clusterIP: {type: ExternalName, externalName: a, clusterIP: None}
    - clusterIPs: {clusterIPs: [None]}
    - clusterIPs[0]: {clusterIP: None, clusterIPs: [10.96.0.9]}
    - clusterIPs[1]: {clusterIP: None, clusterIPs: [None, 10.96.0.9]}
    - clusterIPs[1]: {clusterIP: 10.96.0.8, clusterIPs: [10.96.0.8, 10.96.0.9], ipFamilyPolicy: PreferDualStack}
    - clusterIP: {clusterIP: 10.96.0.8, ipFamilies: [IPv6]}
    - ipFamilies[1]: {ipFamilies: [IPv4, IPv4], ipFamilyPolicy: PreferDualStack}
    - ipFamilyPolicy: {ipFamilies: [IPv4, IPv6], selector: {app: a}}
    - ipFamilyPolicy: {ipFamilyPolicy: DualStack}
    - ipFamilyPolicy: {type: ExternalName, externalName: a, ipFamilyPolicy: SingleStack}
    - externalName: {type: ExternalName}
    - externalName: {type: ExternalName, externalName: "https://example.com"}
    - externalIPs[0]: {externalIPs: [127.0.0.1]}
    - ports[0].port: {ports: [{port: 65536}]}
    - ports[0].protocol: {ports: [{port: 80, protocol: HTTP}]}
    - ports[0].targetPort: {ports: [{port: 80, targetPort: "8080"}]}
    - ports[0].appProtocol: {ports: [{port: 80, appProtocol: ""}]}
    - ports[0].nodePort: {ports: [{port: 80, nodePort: 30080}]}
    - ports[1].name: {ports: [{name: a, port: 80}, {port: 81}]}
    - ports[1].name: {ports: [{name: a, port: 80}, {name: a, port: 81}]}
    - ports[1].port: {ports: [{name: a, port: 80}, {name: b, port: 80, protocol: TCP}]}
    - ports[1].nodePort: {type: NodePort, ports: [{name: a, port: 80, nodePort: 30080}, {name: b, port: 81, nodePort: 30080}]}
    - selector[app]: {selector: {app: a b}}
    - sessionAffinityConfig.clientIP.timeoutSeconds: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 86401}}}
    - externalTrafficPolicy: {externalTrafficPolicy: Local}
    - internalTrafficPolicy: {internalTrafficPolicy: ""}
    - healthCheckNodePort: {type: LoadBalancer, healthCheckNodePort: 30080}
    - loadBalancerSourceRanges: {loadBalancerSourceRanges: [10.0.0.0/8]}
    - loadBalancerSourceRanges[0]: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.1]}
    - loadBalancerClass: {loadBalancerClass: example.com/lb}
    - allocateLoadBalancerNodePorts: {type: NodePort, allocateLoadBalancerNodePorts: false}
    - /metadata.annotations[service.beta.kubernetes.io/load-balancer-source-ranges]:
        {type: LoadBalancer, /: {metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "10.0.0.0/8, x"}}}}
    - /metadata.annotations[service.kubernetes.io/topology-mode]:
        /: {metadata: {annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: auto}}}
- object: *service
  until: 35
  refused: [metadata.name: {metadata: {name: 1st}}]
- object: *service
  since: 31
  until: 33
  refused: [spec.trafficDistribution: {spec: {trafficDistribution: PreferSameNode}}]

- object: {apiVersion: v1, kind: Endpoints, metadata: {name: demo}, subsets: [{addresses: [{ip: 10.0.0.1}]}]}
  within: subsets[0]
  admitted:
    - {ports: [{port: 80}], notReadyAddresses: [{ip: 010.0.0.2, hostname: a, nodeName: a.b}]}
  refused:
    - .: {addresses: null, ports: [{port: 80}]}
    - addresses[0].ip: {addresses: [{ip: db.example.com}]}
    - addresses[0].ip: {addresses: [{ip: "fe80::1"}]}
    - addresses[0].hostname: {addresses: [{ip: 10.0.0.1, hostname: a.b}]}
    - ports[1].name: {ports: [{name: a, port: 80}, {port: 81}]}
