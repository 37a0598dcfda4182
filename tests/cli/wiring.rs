//! Routes, grants, network policies, certificates, roles, autoscalers and budgets against what they are deployed with.

use crate::placeholders::{expect, only_help};
use crate::support::{Project, check_manifest};

/// `id` is `name`, or `name, namespace: x`, with any other metadata.
pub fn object(api_version: &str, kind: &str, id: &str, spec: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {id}}}\nspec: {{{spec}}}\n")
}

pub fn deployment(id: &str, spec: &str, container: &str) -> String {
    let pod =
        format!("{{metadata: {{labels: {{app: web}}}}, spec: {{containers: [{{name: a, image: a, {container}}}]}}}}");
    object("apps/v1", "Deployment", id, &format!("selector: {{matchLabels: {{app: web}}}}, template: {pod}, {spec}"))
}

fn of_gateway_api(kind: &str, id: &str, spec: &str) -> String {
    object("gateway.networking.k8s.io/v1", kind, id, spec)
}

fn gateway(listener: &str) -> String {
    of_gateway_api(
        "Gateway",
        "public, namespace: edge",
        &format!("listeners: [{{name: web, port: 80, protocol: HTTP, {listener}}}]"),
    )
}

fn route(namespace: &str, parent: &str, rest: &str) -> String {
    let spec = format!("parentRefs: [{{name: public, namespace: edge, {parent}}}], {rest}");
    of_gateway_api("HTTPRoute", &format!("web, namespace: {namespace}"), &spec)
}

fn service(id: &str, spec: &str) -> String {
    object("v1", "Service", id, &format!("ports: [{{port: 80, targetPort: 8080}}], {spec}"))
}

fn certificate(id: &str, spec: &str) -> String {
    object("cert-manager.io/v1", "Certificate", id, &format!("secretName: tls, {spec}"))
}

#[test]
fn a_gateway_accepts_a_route_by_section_port_kind_namespace_and_hostname() {
    const REFUSED: &str = "error ref/route";
    let selecting = gateway("allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {open: a}}}}");
    let namespace = |labels| object("v1", "Namespace", &format!("shop, labels: {{{labels}}}"), "");
    let named = gateway("hostname: '*.example.com'");
    expect(&[
        (gateway("") + &route("edge", "sectionName: web, port: 80", ""), ""),
        (gateway("") + &route("edge", "sectionName: https", ""), REFUSED),
        (gateway("") + &route("edge", "port: 443", ""), REFUSED),
        (gateway("") + &route("edge", "port: 443}, {name: other", ""), "warning ref/route"),
        (gateway("allowedRoutes: {kinds: [{kind: GRPCRoute}]}") + &route("edge", "", ""), REFUSED),
        (gateway("") + &route("edge", "", "").replace("HTTPRoute", "TCPRoute"), REFUSED),
        (gateway("") + &route("shop", "", ""), REFUSED),
        (gateway("") + &route("shop", "", "").replace(", namespace: shop", ""), ""),
        (gateway("allowedRoutes: {namespaces: {from: All}}") + &route("shop", "", ""), ""),
        (selecting.clone() + &route("shop", "", ""), ""),
        (namespace("open: a") + &selecting + &route("shop", "", ""), ""),
        (namespace("") + &selecting + &route("shop", "", ""), "warning ref/route"),
        (named.clone() + &route("edge", "", "hostnames: [a.b.example.com, example.org]"), ""),
        (named.clone() + &route("edge", "", "hostnames: [example.com]"), REFUSED),
        (named + &route("edge", "", "hostnames: ['a.${domain}']"), ""),
        (route("shop", "", ""), ""),
    ]);
    let forgotten = gateway("") + &route("shop", "", "").replace("public, namespace: edge", "public");
    assert!(only_help(&check_manifest(&forgotten, &[])).contains("is in the namespace edge"));
}

#[test]
fn a_reference_into_another_namespace_needs_a_grant() {
    let user = route("shop", "", "rules: [{backendRefs: [{name: index, namespace: search, port: 80}]}]");
    let backend = service("index, namespace: search", "");
    let grant = |from, to| {
        let from = format!("from: [{{group: gateway.networking.k8s.io, kind: {from}, namespace: shop}}]");
        of_gateway_api(
            "ReferenceGrant",
            "a, namespace: search",
            &format!("{from}, to: [{{group: '', kind: Service, {to}}}]"),
        )
    };
    expect(&[
        (user.clone(), ""),
        (user.clone() + &backend, "warning ref/grant"),
        (user.clone() + &backend + &grant("HTTPRoute", "name: index"), ""),
        (user.clone() + &grant("HTTPRoute", "name: other"), "warning ref/grant"),
        (user.clone() + &grant("GRPCRoute", ""), "warning ref/grant"),
        (user.replace("name: public", "kind: Service, group: '', name: index") + &backend, ""),
    ]);
    let faults = check_manifest(&(user + &backend), &["--cluster=new"]).faults();
    assert!(faults.contains(&"error ref/grant spec.rules[0].backendRefs[0].namespace".into()), "{faults:?}");
}

#[test]
fn a_virtual_service_needs_its_gateway_host_and_subset() {
    let istio = |kind, id, spec: &str| object("networking.istio.io/v1", kind, id, spec);
    let routed = |gateway, destination| {
        let spec = format!(
            "hosts: [a.example.com], gateways: [mesh, {gateway}], http: [{{route: [{{destination: {{{destination}}}}}]}}]"
        );
        istio("VirtualService", "web, namespace: shop", &spec)
    };
    let serving = |host| istio("Gateway", "public, namespace: edge", &format!("servers: [{{hosts: ['{host}']}}]"));
    let subsets =
        istio("DestinationRule", "a, namespace: b", "host: reviews.shop.svc.cluster.local, subsets: [{name: v1}]");
    let reviews = service("reviews, namespace: shop", "");
    expect(&[
        (routed("edge/public", "host: reviews, subset: v1") + &serving("shop/*.example.com") + &subsets, ""),
        (routed("edge/public", "host: reviews") + &serving("./*.example.com"), "warning ref/route"),
        (routed("edge/public", "host: reviews") + &serving("example.org"), "warning ref/route"),
        (routed("edge/pubilc", "host: reviews") + &serving("*"), "warning ref/missing"),
        (routed("public", "host: reviews") + &serving("*"), "warning ref/missing"),
        (routed("a", "host: reviews, subset: v2") + &subsets, "warning ref/subset"),
        (routed("a", "host: reviews, subset: v2") + &reviews, "warning ref/subset"),
        (routed("a", "host: reviews, subset: v2"), ""),
        (routed("a", "host: review.shop.svc.cluster.local") + &reviews, "warning ref/missing"),
        (routed("a", "host: review.example.com") + &reviews, ""),
    ]);
}

#[test]
fn a_network_policy_opens_the_port_of_the_pod() {
    let web =
        deployment("web", "", "ports: [{name: http, containerPort: 8080}]") + &service("web", "selector: {app: web}");
    let policy = |app, rule| {
        object(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            "a",
            &format!("podSelector: {{matchLabels: {{app: {app}}}}}, {rule}"),
        )
    };
    expect(&[
        (web.clone() + &policy("web", "ingress: [{ports: [{port: 80}]}]"), "warning ref/network-policy"),
        (web.clone() + &policy("web", "ingress: [{ports: [{port: 80}, {port: http}]}]"), ""),
        (web.clone() + &policy("web", "ingress: [{ports: [{port: 9090}]}]"), ""),
        (web.clone() + &policy("wbe", "ingress: [{}]"), "warning ref/selector"),
        (
            web + &policy("job", "egress: [{to: [{podSelector: {matchLabels: {app: web}}}], ports: [{port: 80}]}]"),
            "warning ref/network-policy",
        ),
    ]);
}

#[test]
fn a_certificate_has_its_issuer_and_the_names_that_it_is_served_under() {
    let issuer = object("cert-manager.io/v1", "ClusterIssuer", "public, namespace: stray", "selfSigned: {}");
    let issued = |reference| {
        certificate("a, namespace: shop", &format!("dnsNames: ['*.example.com'], issuerRef: {{{reference}}}"))
    };
    let ingress = |host| {
        let spec = format!(
            "defaultBackend: {{service: {{name: a, port: {{number: 80}}}}}}, tls: [{{secretName: tls, hosts: [{host}]}}]"
        );
        object("networking.k8s.io/v1", "Ingress", "a, namespace: shop", &spec)
    };
    let api = |from| {
        let spec = "group: example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {name: api, namespace: shop}";
        let id = format!("v1.example.com, annotations: {{cert-manager.io/inject-ca-from: {from}}}");
        object("apiregistration.k8s.io/v1", "APIService", &id, spec) + &service("api, namespace: shop", "")
    };
    let serving = |spec| certificate("serving, namespace: shop", &format!("issuerRef: {{name: a}}, {spec}"));
    expect(&[
        (issued("name: public, kind: ClusterIssuer") + &issuer, ""),
        (issued("name: public") + &issuer, "warning ref/missing"),
        (issued("name: pubilc, kind: ClusterIssuer") + &issuer, "warning ref/missing"),
        (issued("name: public, kind: Issuer, group: example.com") + &issuer, ""),
        (issued("name: a") + &ingress("a.example.com"), ""),
        (issued("name: a") + &ingress("example.com"), "warning ref/certificate"),
        (api("shop/serving") + &serving("dnsNames: [api.shop.svc]"), ""),
        (api("shop/serving") + &serving("dnsNames: [api.shop]"), "warning ref/certificate"),
        (
            api("shop/serving").replacen(", namespace: shop", "", 1) + &serving("dnsNames: [api.shop]"),
            "error api/required",
        ),
        (api("shop/serving") + &serving("isCA: true, commonName: ca.example.com"), ""),
        (api("system/serving") + &serving("dnsNames: [api.shop.svc]"), "warning ref/missing"),
        (api("shop/serving"), "warning ref/missing"),
        (api("none"), ""),
    ]);
}

#[test]
fn a_role_names_what_kubernetes_has() {
    let role = |rules| {
        format!("---\napiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {{name: a}}\nrules: [{rules}]\n")
    };
    const WRONG: &str = "warning value/rbac";
    expect(&[
        (role("{apiGroups: ['', apps], resources: [pods/log, deployments/scale, events], verbs: [get, '*']}"), ""),
        (role("{apiGroups: [''], resources: [jobs], verbs: [get]}"), WRONG),
        (role("{apiGroups: [apps/v1], resources: [deployments], verbs: [get]}"), WRONG),
        (role("{apiGroups: [''], resources: [secret], verbs: [get]}"), WRONG),
        (role("{apiGroups: [''], resources: [pods], verbs: [get, lsit]}"), WRONG),
        (role("{apiGroups: [example.com], resources: [jobs], verbs: [run]}"), ""),
        (
            role(
                "{apiGroups: [extensions], resources: [jobs], verbs: [get]}, {apiGroups: [batch], resources: [jobs], verbs: [get]}",
            ),
            "",
        ),
    ]);
    let binding = "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: a, namespace: shop}\nroleRef: {kind: Role, name: reader}\n";
    expect(&[(binding.into(), ""), (object("v1", "Namespace", "shop", "") + binding, "warning deploy/missing")]);
}

#[test]
fn autoscalers_and_budgets_agree_with_their_workload() {
    const REQUEST: &str = "resources: {limits: {cpu: 1}}";
    let scaler = |bounds| {
        let spec = format!(
            "scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web}}, targetCPUUtilizationPercentage: 50, {bounds}"
        );
        object("autoscaling/v1", "HorizontalPodAutoscaler", "web", &spec)
    };
    let budget = |name, spec| {
        object("policy/v1", "PodDisruptionBudget", name, &format!("selector: {{matchLabels: {{app: web}}}}, {spec}"))
    };
    let range = object("v1", "LimitRange", "a", "limits: [{type: Container, defaultRequest: {cpu: 1}}]");
    let pair = deployment("web", "replicas: 2", "");
    expect(&[
        (deployment("web", "", REQUEST) + &scaler("maxReplicas: 3") + &budget("a", "minAvailable: 1"), ""),
        (deployment("web", "", "") + &scaler("maxReplicas: 3"), "warning deploy/scaling"),
        (range + &deployment("web", "", "") + &scaler("maxReplicas: 3"), ""),
        (deployment("web", "replicas: 2", REQUEST) + &scaler("maxReplicas: 3"), "warning deploy/scaling"),
        (deployment("web", "replicas: 2", REQUEST) + &scaler("minReplicas: 2, maxReplicas: 2"), ""),
        (pair.clone() + &budget("a", "minAvailable: 50%"), ""),
        (pair.clone() + &budget("a", "minAvailable: 51%"), "warning deploy/disruption"),
        (pair.clone() + &budget("a", "maxUnavailable: 0"), "warning deploy/disruption"),
        (pair.clone() + &budget("a", "maxUnavailable: 1%"), ""),
        (pair + &budget("a", "maxUnavailable: 1") + &budget("b", "minAvailable: 1"), "warning deploy/disruption"),
        (deployment("web", "replicas: 0", "") + &budget("a", "minAvailable: 1"), ""),
    ]);
}

#[test]
fn a_reference_of_ones_own_is_a_row_in_the_settings() {
    let row = "references:\n  - {kind: Backup, field: spec.store.name, to: Store, orClusterKind: ClusterStore}\n";
    let check = |reference: &str| {
        let objects = object("example.com/v1", "Backup", "a", &format!("store: {{{reference}}}"))
            + &object("example.com/v1", "ClusterStore", "archive", "");
        Project::new(&[("kubevet.yaml", row), ("a.yaml", &objects)]).check(&[])
    };
    assert_eq!(check("name: archive, kind: ClusterStore").faults(), [""; 0]);
    assert_eq!(
        only_help(&check("name: archive")),
        "a ClusterStore has that name; write `kind: ClusterStore`, or use the field that names one\nit would not work"
    );
    assert_eq!(only_help(&check("name: archiv, kind: ClusterStore")), "did you mean `archive`?\nit would not work");
}
