//! One fault among thousands of objects is found as it is among a few.

use crate::support::check_manifest;
use crate::wiring::{deployment, object};

const COUNT: usize = 1_200;

fn workload(name: &str, container: &str) -> String {
    deployment(&format!("{name}, namespace: shop"), "replicas: 2", container)
        .replace("app: web", &format!("app: {name}"))
}

fn in_shop(api_version: &str, kind: &str, name: &str, spec: &str) -> String {
    object(api_version, kind, &format!("{name}, namespace: shop"), spec)
}

fn service(name: &str, app: &str) -> String {
    in_shop("v1", "Service", name, &format!("selector: {{app: {app}}}, ports: [{{port: 80, targetPort: 8080}}]"))
}

fn config_map(name: &str, data: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: shop}}\ndata: {{{data}}}\n")
}

/// The rules that report the many objects with those in `last` after them.
fn rules(many: impl Fn(&str) -> String, last: &str) -> Vec<String> {
    let many: String = (0..COUNT).map(|number| many(&format!("store-{number}"))).collect();
    let report = check_manifest(&(many + last), &[]);
    let findings = report.json["findings"].as_array().unwrap();
    findings.iter().map(|finding| finding["rule"].as_str().unwrap().into()).collect()
}

#[test]
fn a_near_miss_is_found_among_many_names_and_labels() {
    let reader = workload("reader", "envFrom: [{configMapRef: {name: stroe-777}}]");
    assert_eq!(rules(|name| config_map(name, ""), &reader), ["ref/missing"]);
    assert_eq!(rules(|name| workload(name, ""), &service("store-777-http", "stroe-777")), ["ref/selector"]);
    let namespace = |name: &str| object("v1", "Namespace", &format!("team-{name}"), "");
    let absent = (0..100).map(|it| config_map("a", "").replace("shop", &format!("elsewhere-{it}")));
    let last = absent.collect::<String>() + &config_map("a", "").replace("shop", "taem-store-777");
    assert_eq!(rules(namespace, &last), ["deploy/missing"]);
}

#[test]
fn a_wrong_policy_budget_or_grant_is_found_among_many() {
    let policy = |name: &str, rules: &str| {
        let spec = format!("podSelector: {{matchLabels: {{app: {name}}}}}, {rules}");
        in_shop("networking.k8s.io/v1", "NetworkPolicy", name, &spec)
    };
    let app = |name: &str, rules: &str| workload(name, "") + &service(name, name) + &policy(name, rules);
    let right = |name: &str| app(name, "ingress: [{ports: [{port: 8080}]}]");
    let last = app("cart", "ingress: [{ports: [{port: 80}]}]") + &app("till", "egress: [{ports: [{port: 53}]}]");
    assert_eq!(rules(right, &last), ["ref/network-policy"; 2]);

    let budget = |name: &str, selector: &str| {
        in_shop("policy/v1", "PodDisruptionBudget", name, &format!("maxUnavailable: 1, selector: {{{selector}}}"))
    };
    let budgeted = |name: &str| workload(name, "") + &budget(name, &format!("matchLabels: {{app: {name}}}"));
    let second = budget("second", "matchExpressions: [{key: app, operator: In, values: [store-777]}]");
    assert_eq!(rules(budgeted, &second), ["deploy/disruption"]);

    let grant = |name: &str| {
        let from = format!("{{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: {name}}}");
        let spec = format!("from: [{from}], to: [{{group: '', kind: Service}}]");
        in_shop("gateway.networking.k8s.io/v1beta1", "ReferenceGrant", name, &spec)
    };
    let route = |namespace: &str| {
        let spec = "parentRefs: [{name: edge}], rules: [{backendRefs: [{name: cart, namespace: shop, port: 80}]}]";
        object("gateway.networking.k8s.io/v1", "HTTPRoute", &format!("cart, namespace: {namespace}"), spec)
    };
    assert_eq!(rules(grant, &(route("store-777") + &route("other"))), ["ref/grant"]);
}

#[test]
fn the_port_of_a_host_is_found_among_many_variables() {
    let others: String = (0..COUNT).map(|number| format!("A{number}: a, ")).collect();
    let last = config_map("settings", &format!("{others}CART_HOST: cart, CART_PORT: '81'")) + &service("cart", "cart");
    assert_eq!(rules(|_| String::new(), &last), ["ref/address"]);
}

#[test]
fn a_wrong_port_is_found_among_many_addresses_in_one_text() {
    let others = "http://cart.shop.svc:80/ ".repeat(COUNT);
    let last = config_map("settings", &format!("urls: '{others}http://cart.shop.svc:81/'")) + &service("cart", "cart");
    assert_eq!(rules(|_| String::new(), &last), ["ref/address"]);
}

#[test]
fn an_exception_or_a_group_for_one_namespace_does_not_count_in_another() {
    let rule = "{name: a, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {deny: {}}}";
    let policy =
        object("kyverno.io/v1", "ClusterPolicy", "a", &format!("validationFailureAction: Enforce, rules: [{rule}]"));
    let pod = |namespace: &str| {
        object("v1", "Pod", &format!("a, namespace: {namespace}"), "containers: [{name: a, image: a}]")
    };
    let exception = |namespace: &str| {
        let block = format!("match: {{any: [{{resources: {{namespaces: ['{namespace}']}}}}]}}");
        let spec = format!("exceptions: [{{policyName: a, ruleNames: [a]}}], {block}");
        in_shop("kyverno.io/v2", "PolicyException", namespace.trim_end_matches('*'), &spec)
    };
    let last = policy + &exception("team*") + &pod("store-777") + &pod("team-a") + &pod("shop");
    assert_eq!(rules(exception, &last), ["policy/admission"]);

    let rbac = |kind: &str, name: &str, rest: &str| {
        format!("---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: {kind}, metadata: {{name: {name}}}, {rest}}}\n")
    };
    let binding = |name: &str, role: &str, subject: &str| {
        rbac(
            "ClusterRoleBinding",
            name,
            &format!("roleRef: {{kind: ClusterRole, name: {role}}}, subjects: [{{{subject}}}]"),
        )
    };
    let group = |name: &str| binding(name, "all", &format!("kind: Group, name: 'system:serviceaccounts:{name}'"));
    let last = rbac("ClusterRole", "all", "rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]")
        + &rbac("ClusterRole", "none", "rules: []")
        + &binding("own", "none", "kind: ServiceAccount, name: a, namespace: shop")
        + "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: shop}}\n"
        + &in_shop(
            "v1",
            "Pod",
            "a",
            "serviceAccountName: a, containers: [{name: a, image: a, args: [--leader-elect]}]",
        );
    assert_eq!(rules(group, &last), ["ref/rights"]);
    assert!(rules(group, &(last + &group("shop"))).is_empty());
}
