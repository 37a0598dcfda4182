//! Objects that disagree with each other, and Pod Security levels.

use crate::placeholders::{core, custom, expect, only_help, pod};
use crate::support::{Project, check_manifest};

const MISSING: &str = "warning ref/missing";
const PART: &str = "warning ref/key-or-port";
const SELECTOR: &str = "warning ref/selector";

fn service(name: &str, spec: &str) -> String {
    core("Service", name, &format!("spec: {{ports: [{{name: http, port: 80, targetPort: http}}], {spec}}}"))
}

fn web() -> String {
    pod("ports: [{name: http, containerPort: 8080}]")
}

#[test]
fn two_objects_with_one_identity() {
    let plain = core("ConfigMap", "a", "");
    expect(&[
        (plain.repeat(2), "error ref/duplicate"),
        (plain.clone() + &core("ConfigMap", "a, namespace: shop", ""), ""),
        (plain.clone() + &core("ConfigMap", "a, namespace: default", ""), "warning ref/duplicate"),
        (plain.clone() + &core("ConfigMap", "a, annotations: {helm.sh/hook: pre-install}", ""), ""),
        (core("Namespace", "a", "") + &core("Namespace", "a, namespace: b", ""), "error ref/duplicate"),
        (service("web", "") + &custom("serving.knative.dev/v1", "Service", "{}"), ""),
    ]);
    let alternatives = Project::new(&[("a.yaml", &plain), ("b.yaml", &plain)]).check(&[]);
    assert_eq!(alternatives.faults(), ["warning ref/duplicate metadata.name"]);
}

#[test]
fn an_absent_object_is_a_finding_only_with_evidence() {
    let user = |reference: &str| pod(&format!("envFrom: [{{secretRef: {{{reference}}}}}]"));
    let secret = |name| core("Secret", name, "");
    let external = custom("external-secrets.io/v1", "ExternalSecret", "{target: {name: database}}");
    expect(&[
        (user("name: database") + &secret("registry"), ""),
        (user("name: database") + &secret("databse"), MISSING),
        (user("name: database") + &secret("web-database"), MISSING),
        (user("name: database") + &secret("other-database"), MISSING),
        (user("name: database") + &secret("databse, namespace: other"), ""),
        (user("name: database-1") + &secret("database-2"), ""),
        (user("name: database, optional: true") + &secret("databse"), ""),
        (user("name: database") + &secret("databse") + &external, ""),
    ]);
}

#[test]
fn keys_and_ports_of_objects_that_are_there() {
    let user = |key: &str| pod(&format!("env: [{{name: A, valueFrom: {{secretKeyRef: {{name: a, key: {key}}}}}}}]"));
    let secret = core("Secret", "a", "stringData: {password: b}");
    let ingress = |port: &str| {
        custom(
            "networking.k8s.io/v1",
            "Ingress",
            &format!("{{defaultBackend: {{service: {{name: a, port: {port}}}}}}}"),
        )
    };
    let two_ports = "ports: [{name: a, port: 1, targetPort: http}, {name: b, port: 2, targetPort: tls}]";
    let route = custom("gateway.networking.k8s.io/v1", "HTTPRoute", "{rules: [{backendRefs: [{name: a, port: 81}]}]}");
    expect(&[
        (user("password") + &secret, ""),
        (user("token") + &secret, "error ref/key-or-port"),
        (user("token") + &core("Secret", "a", ""), ""),
        (ingress("{number: 80}") + &service("a", ""), ""),
        (ingress("{name: web}") + &service("a", ""), PART),
        (route + &service("a", ""), PART),
        (service("a", "selector: {app: web}") + &pod(""), PART),
        (core("Service", "a", &format!("spec: {{clusterIP: None, selector: {{app: web}}, {two_ports}}}")) + &web(), ""),
    ]);
}

#[test]
fn the_same_name_on_another_kind_or_in_another_namespace() {
    let rbac = |kind: &str, rest: &str| core(kind, "reader", rest).replace("v1", "rbac.authorization.k8s.io/v1");
    let binding = rbac(
        "RoleBinding",
        "roleRef: {kind: Role, name: reader}\nsubjects: [{kind: ServiceAccount, name: web, namespace: old}]",
    );
    let autoscaler = custom("keda.sh/v1alpha1", "ScaledObject", "{scaleTargetRef: {name: web}}");
    expect(&[
        (binding.clone() + &rbac("Role", ""), ""),
        (binding.clone() + &rbac("ClusterRole", ""), MISSING),
        (binding + &core("ServiceAccount", "web, namespace: new", ""), MISSING),
        (autoscaler + &custom("argoproj.io/v1alpha1", "Rollout", "{}"), MISSING),
    ]);
}

#[test]
fn selectors_that_just_miss() {
    let budget = custom("policy/v1", "PodDisruptionBudget", "{minAvailable: 1, selector: {matchLabels: {app: wbe}}}");
    let monitor = |spec: &str| {
        custom("monitoring.coreos.com/v1", "ServiceMonitor", spec) + &service("a, labels: {app: shop}", "")
    };
    expect(&[
        (web() + &service("a", "selector: {app: web}"), ""),
        (web() + &service("a", "selector: {app: database}"), ""),
        (web() + &service("a", "selector: {app: web, role: master}"), ""),
        (web() + &service("a", "selector: {app: web, tier: front}"), SELECTOR),
        (web() + &service("a", "selector: {name: web}"), SELECTOR),
        (web() + &service("web", "selector: {app: shop}"), SELECTOR),
        (web() + &budget, SELECTOR),
        (monitor("{selector: {matchLabels: {app: shop}}, endpoints: [{port: http}]}"), ""),
        (monitor("{selector: {matchLabels: {app: shop}}, endpoints: [{port: metrics}]}"), PART),
        (monitor("{selector: {matchLabels: {app: shops}}}"), SELECTOR),
        (monitor("{selector: {matchLabels: {app: shops}}, namespaceSelector: {any: true}}"), ""),
    ]);
}

#[test]
fn kustomize_leaves_a_reference_in_a_custom_resource_behind() {
    let kustomization =
        "namePrefix: dev-\nresources: [oven.yaml]\nconfigMapGenerator: [{name: recipes, literals: [a=b]}]\n";
    let oven = custom("example.com/v1", "Oven", "{configMapRef: {name: recipes}}");
    let report = Project::new(&[("kustomization.yaml", kustomization), ("oven.yaml", &oven)]).check(&[]);
    assert!(only_help(&report).contains("`dev-recipes-") && only_help(&report).contains("nameReference"));
}

#[test]
fn a_finding_shows_both_places() {
    let files = [("pod.yaml", &*web()), ("service.yaml", &*service("web", "selector: {app: shop}"))];
    let output = Project::new(&files).run(&[]);
    assert!(output.stdout.contains("service.yaml:5") && output.stdout.contains("pod.yaml:4"), "{output:?}");
}

#[test]
fn pod_security_levels() {
    let within = |labels: &str, pod: String| {
        let labels = labels.replace("enforce", "pod-security.kubernetes.io/enforce");
        core("Namespace", &format!("shop, labels: {{{labels}}}"), "")
            + &pod.replace("labels:", "namespace: shop, labels:")
    };
    let hardened = "securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {drop: [ALL]}";
    let refused = "error policy/pod-security";
    expect(&[
        (within("enforce: baseline", pod("")), ""),
        (within("enforce: baseline", pod("securityContext: {capabilities: {add: [CHOWN, NET_ADMIN]}}")), refused),
        (within("enforce: privileged", pod("securityContext: {privileged: true}")), ""),
        (within("enforce: restricted", pod(&format!("{hardened}, seccompProfile: {{type: RuntimeDefault}}}}"))), ""),
        (within("enforce: restricted", pod(&format!("{hardened}}}"))), refused),
        (within("enforce: restricted, enforce-version: v1.18", pod(&format!("{hardened}}}"))), ""),
    ]);
    let elsewhere = within("enforce: restricted", String::new()) + &pod("");
    assert_eq!(check_manifest(&elsewhere, &[]).faults(), [""; 0]);
}
