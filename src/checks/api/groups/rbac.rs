//! rbac.authorization.k8s.io.

use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_SUBDOMAIN, PATH_SEGMENT};
use crate::checks::api::selector::label_selector;
use crate::checks::api::{CONFLICT, REQUIRED};

const GROUP: &[&str] = &["rbac.authorization.k8s.io"];

pub fn role(root: Cursor<'_>) {
    for rule in root.at("rules").items() {
        match rule.at("nonResourceURLs") {
            urls if urls.is_zero() => policy_rule(rule),
            urls => urls.if_set().forbidden("in a Role, only in a ClusterRole"),
        }
    }
}

pub fn cluster_role(root: Cursor<'_>) {
    root.at("rules").items().for_each(policy_rule);
    if let Some(aggregation) = root.at("aggregationRule").present() {
        aggregation.at("clusterRoleSelectors").required().each(label_selector);
    }
}

fn policy_rule(rule: Cursor<'_>) {
    rule.at("verbs").required();
    let urls = rule.at("nonResourceURLs");
    if !urls.is_zero() {
        if ["apiGroups", "resources", "resourceNames"].into_iter().any(|field| !rule.at(field).is_zero()) {
            urls.refuse(&CONFLICT, "one rule has both nonResourceURLs and resources", "split it into two rules");
        }
        return;
    }
    let groups = rule.at("apiGroups");
    if groups.is_zero() {
        groups.refuse(&REQUIRED, "the rule names no API group", "set apiGroups; the core group is [\"\"]");
    }
    rule.at("resources").required();
}

pub fn binding(root: Cursor<'_>) {
    let is_namespaced = root.object().kind() == "RoleBinding";
    root.at("roleRef").required().then(|role| {
        role.at("apiGroup").optional().one_of(GROUP);
        role.at("kind").required().one_of(if is_namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
        role.at("name").required().format(&PATH_SEGMENT);
    });
    root.at("subjects").optional().each(subject);
}

fn subject(subject: Cursor<'_>) {
    let name = subject.at("name").required();
    match subject.at("kind").required().one_of(&["ServiceAccount", "User", "Group"]).passed().map(Cursor::text) {
        Some("ServiceAccount") => {
            name.format(&DNS_SUBDOMAIN);
            subject.at("apiGroup").optional().forbidden("for a ServiceAccount");
            let namespace = subject.at("namespace");
            if subject.object().kind() == "ClusterRoleBinding" && namespace.is_zero() {
                let help = "set namespace: a ClusterRoleBinding has none of its own to lend";
                namespace.refuse(&REQUIRED, "the ServiceAccount has no namespace", help);
            }
        }
        Some(_) => _ = subject.at("apiGroup").optional().one_of(GROUP),
        None => {}
    }
}
