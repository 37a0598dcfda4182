//! What a pod is seen to ask of the API server, against the rights of its ServiceAccount.

use super::bindings::RBAC;
use super::kubectl::{self, Request};
use super::neighbours::Neighbours;
use super::rules::RIGHTS;
use crate::checks::Cursor;
use crate::checks::cluster::Cover;
use crate::common::model::{Fault, Object, ObjectId};
use crate::kubernetes::workload::{containers, pod_of};
use crate::text::yaml::Node;

/// A role of the account, with the namespace in which it holds; `None` for all.
struct Grant<'a> {
    role: Object,
    namespace: Option<&'a str>,
}

pub fn check(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let Some((pod, spec)) = pod_of(root.object()).and_then(|pod| Some((pod, pod.get("spec")?))) else { return };
    let account = spec.str_at("serviceAccountName");
    let requests: Vec<_> =
        containers(pod).flat_map(|it| kubectl::requests(it).into_iter().chain(election(it))).collect();
    if requests.is_empty() || pod.written().to_lowercase().contains("kubeconfig") {
        return;
    }
    let Some((account_id, grants)) = grants(near, id, account) else { return };
    let mut reported = Vec::new();
    for request in requests {
        let Request { group, ref resource, verbs, field, ref cause, .. } = request;
        let lacking: Vec<_> = verbs
            .iter()
            .filter(|verb| !grants.iter().any(|it| allows(it, &request, verb, near, id)))
            .copied()
            .collect();
        if lacking.is_empty() || reported.contains(resource) {
            continue;
        }
        reported.push(resource.clone());
        let message = format!(
            "{cause} needs to {} {resource}, and the ServiceAccount {account:.120} may not",
            lacking.join(" and ")
        );
        let help = format!(
            "give one of its roles `apiGroups: [\"{group}\"]`, `resources: [{resource}]` and `verbs: [{}]`\nthe API server would answer Forbidden",
            lacking.join(", ")
        );
        let fault = near.cluster.index.point_at(account_id, Fault::new(&RIGHTS, message).help(help));
        root.to(field).report(match request.part {
            Some(part) => fault.on_part(&field.spelling()[part.clone()], part.start),
            None => fault,
        });
    }
}

/// A program that elects a leader holds a Lease, unless it is told to lock something else.
fn election(container: Node<'_>) -> Option<Request<'_>> {
    let words = container.items_at("command").chain(container.items_at("args"));
    let is_switch = |word: &Node<'_>| {
        let flag = word.spelling().strip_suffix("=true").unwrap_or(word.spelling());
        matches!(flag.trim_start_matches('-'), "leader-elect" | "leader-election" | "enable-leader-election")
            && flag.starts_with('-')
    };
    let locks_other =
        words.clone().any(|word| word.spelling().contains("lock") && !word.spelling().ends_with("leases"));
    let field = words.clone().find(is_switch).filter(|_| !locks_other)?;
    Some(Request {
        group: "coordination.k8s.io",
        resource: "leases".into(),
        verbs: &["get", "update"],
        namespace: kubectl::Where::Unknown,
        cause: "leader election".into(),
        field,
        part: None,
    })
}

/// The account and all its roles. `None` unless the scope deploys the account, and every role of it is known.
fn grants<'a>(near: &Neighbours<'a>, id: ObjectId, account: &str) -> Option<(ObjectId, Vec<Grant<'a>>)> {
    let (cluster, namespace) = (near.cluster, near.namespace(id));
    let (account_id, _) =
        near.named(("", "ServiceAccount"), namespace, account).pop().filter(|_| account != "default")?;
    let cover = cluster.hidden_parts().cover((id, cluster.index.identity(id)), namespace, account);
    if cover != Cover::None || !near.are_certain(id, account_id) {
        return None;
    }
    let mut grants = Vec::new();
    for (binding_id, binding) in near.bindings.of(cluster, id, account).filter_map(|binding| near.load(binding)) {
        let is_it = |subject: Node<'_>| {
            let place = subject.str_at("namespace");
            subject.str_at("kind") != "ServiceAccount" && subject.str_at("name").starts_with("system:")
                || subject.str_at("name") == account
                    && (["", namespace].contains(&place) || place.contains('$') || !cluster.is_placed(id))
        };
        if !binding.root().items_at("subjects").any(is_it) {
            continue;
        }
        let wanted = binding.root().get("roleRef")?;
        let place = if wanted.str_at("kind") == "Role" { near.namespace(binding_id) } else { "" };
        // This one only lets a program check tokens.
        if matches!(wanted.str_at("name"), "system:auth-delegator" | "extension-apiserver-authentication-reader") {
            continue;
        }
        let (_, role) = near.named((RBAC, wanted.str_at("kind")), place, wanted.str_at("name")).pop()?;
        if role.root().get("aggregationRule").is_some() {
            return None;
        }
        grants.push(Grant { role, namespace: (binding.kind() == "RoleBinding").then(|| near.namespace(binding_id)) });
    }
    // Where no role at all is deployed with the account, they are given elsewhere.
    (!grants.is_empty() || cluster.index.scope.is_cluster()).then_some((account_id, grants))
}

fn allows(grant: &Grant<'_>, request: &Request<'_>, verb: &str, near: &Neighbours<'_>, id: ObjectId) -> bool {
    let is_in_reach = match (&request.namespace, grant.namespace) {
        (_, None) | (kubectl::Where::Unknown, _) => true,
        (kubectl::Where::Everywhere, Some(_)) => false,
        (kubectl::Where::Own, Some(place)) => place == near.namespace(id) || !near.cluster.is_placed(id),
        (kubectl::Where::Named(name), Some(place)) => place == name || !near.cluster.is_placed(id),
    };
    let part = request.resource.split_once('/').map(|(_, part)| format!("*/{part}"));
    let lists = |rule: Node<'_>, field, wanted: &str| {
        rule.items_at(field)
            .map(Node::spelling)
            .any(|it| it == "*" || it == wanted || it.contains('$') || Some(it) == part.as_deref())
    };
    let covers = |rule: Node<'_>| {
        lists(rule, "apiGroups", request.group)
            && lists(rule, "resources", &request.resource)
            && lists(rule, "verbs", verb)
    };
    is_in_reach && grant.role.root().items_at("rules").any(covers)
}
