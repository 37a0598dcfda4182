//! Where Kyverno's ValidatingPolicy differs from Kubernetes' own.

use super::matching::Resource;
use crate::common::model::Object;
use crate::text::yaml::Node;

pub const GROUP: &str = "policies.kyverno.io";
pub const POLICIES: [&str; 2] = ["ValidatingPolicy", "NamespacedValidatingPolicy"];
pub const EXCEPTION: &str = "PolicyException";

/// As it is installed by default, its webhook is not called there.
pub const SPARED_NAMESPACES: [&str; 2] = ["kube-system", "kyverno"];

/// The workloads that a policy for pods also judges, by where they keep the pod template.
const CONTROLLERS: [(&str, &[&str]); 2] = [
    ("spec.template", &["daemonsets", "deployments", "replicasets", "statefulsets", "jobs"]),
    ("spec.jobTemplate.spec.template", &["cronjobs"]),
];

pub fn is_for_admission(spec: Node<'_>) -> bool {
    let evaluation = spec.get("evaluation");
    evaluation.is_none_or(|it| {
        it.str_at("mode") != "JSON" && it.dig(&["admission", "enabled"]).and_then(Node::as_bool) != Some(false)
    })
}

pub fn reaches(policy: &Object, resource: &Resource<'_>) -> bool {
    policy.kind() != POLICIES[1] || (resource.is_namespaced && resource.namespace() == policy.namespace())
}

/// The paths of pod templates for which Kyverno derives a policy from this one, each with the resources that it covers.
pub fn derived_for(spec: Node<'_>) -> Vec<(&'static str, Vec<&'static str>)> {
    let Some(constraints) = spec.get("matchConstraints") else { return Vec::new() };
    let is_only = |rule: Node<'_>, key, wanted| rule.items_at(key).map(Node::spelling).eq([wanted]);
    let is_for_pods = |rule: Node<'_>| {
        is_only(rule, "apiGroups", "")
            && is_only(rule, "apiVersions", "v1")
            && is_only(rule, "resources", "pods")
            && rule.items_at("resourceNames").count() == 0
    };
    let is_narrowed = constraints.items_at("excludeResourceRules").count() > 0
        || constraints.get("objectSelector").is_some_and(|it| it.entries().any(|(_, terms)| terms.len() > 0));
    if is_narrowed || !constraints.items_at("resourceRules").map(is_for_pods).eq([true]) {
        return Vec::new();
    }
    let chosen = spec.dig(&["autogen", "podControllers", "controllers"]).filter(|it| it.is_list());
    let is_chosen = |resource: &&str| chosen.is_none_or(|chosen| chosen.items().any(|it| it.spelling() == *resource));
    CONTROLLERS.iter().map(|(path, resources)| (*path, resources.iter().copied().filter(is_chosen).collect())).collect()
}

/// Kyverno derives an expression by replacing text. Only the namespace is still read from the workload.
pub fn derive(expression: &str, template: &str) -> String {
    let mut derived = expression.to_owned();
    for object in ["object", "oldObject"] {
        for part in ["spec", "metadata"] {
            derived = derived.replace(&format!("{object}.{part}"), &format!("{object}.{template}.{part}"));
        }
        derived = derived
            .replace(&format!("{object}.{template}.metadata.namespace"), &format!("{object}.metadata.namespace"));
    }
    derived
}

pub fn is_exception_to(exception: &Object, policy: &Object) -> bool {
    let mut policies = exception.root().get("spec").into_iter().flat_map(|spec| spec.items_at("policyRefs"));
    exception.group() == GROUP
        && policies.any(|it| it.str_at("name") == policy.name() && it.str_at("kind") == policy.kind())
}
