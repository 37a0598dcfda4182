//! The fields of a pod that its PriorityClass and its RuntimeClass decide.

use super::rules::POD;
use crate::checks::cluster::Cluster;
use crate::checks::facts::Fact;
use crate::checks::links::Kind;
use crate::checks::{Cursor, Verdicts};
use crate::common::model::{Fault, Object, ObjectId, Severity};
use crate::kubernetes::pod;
use crate::kubernetes::resources::amount;
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

pub fn check(cluster: &Cluster<'_>) -> Verdicts {
    let suspects = cluster.index.scope.ids.iter().filter(|&&id| cluster.index.facts(id).has(Fact::SetsClassFields));
    let check = |&id| {
        cluster.store.inspect(id, |root| {
            if let Some(template) = pod::template(root.object()) {
                priority(cluster, id, root.to(template).at("spec"));
                runtime(cluster, id, root.to(template).at("spec"));
            }
        })
    };
    suspects.filter_map(check).collect()
}

/// The class that a pod names, or else the cluster's default one.
pub fn class_of(cluster: &Cluster<'_>, id: ObjectId, kind: Kind, name: &str) -> Option<(ObjectId, Object)> {
    let is_default = |class: &Object| class.root().get("globalDefault").and_then(Node::as_bool) == Some(true);
    cluster
        .all_of(id, kind)
        .iter()
        .find(|(_, class)| if name.is_empty() { is_default(class) } else { class.name() == name })
        .cloned()
}

fn refuse(field: Cursor<'_>, message: String, class: Option<ObjectId>, is_certain: bool) {
    let mut fault = Fault::new(&POD, message)
        .help("leave it out, and the server fills it in\nno pod would be created (FailedCreate)");
    if class.is_some() {
        fault = fault.related("the class is here", class, FieldPath::of(&["metadata", "name"]));
    }
    field.report(if is_certain { fault } else { fault.severity(Severity::Warning) });
}

fn priority(cluster: &Cluster<'_>, id: ObjectId, spec: Cursor<'_>) {
    let (name, priority, policy) =
        (spec.at("priorityClassName").text(), spec.at("priority"), spec.at("preemptionPolicy"));
    let class = class_of(cluster, id, Kind::PriorityClass, name);
    let value = match &class {
        Some((_, class)) => class.root().get("value").map_or(Some(0), Node::as_int),
        None if name.is_empty() => Some(0),
        None => pod::system_priority(name),
    };
    let Some(value) = value else { return };
    let own_policy = class.as_ref().map_or("", |(_, class)| class.root().str_at("preemptionPolicy"));
    let own_policy = if own_policy.is_empty() { "PreemptLowerPriority" } else { own_policy };
    // A cluster that is not known may have a default class.
    let is_certain = class.is_some() || !name.is_empty() || cluster.knows_all(id, Kind::PriorityClass);
    let source = if class.is_some() || !name.is_empty() {
        "its PriorityClass gives"
    } else {
        "a pod without a PriorityClass has"
    };
    if let Some(written) = priority.int().filter(|&written| written != value) {
        refuse(
            priority,
            format!("the priority is {written}, but {source} {value}"),
            class.as_ref().map(|it| it.0),
            is_certain,
        );
    }
    if matches!(policy.text(), "Never" | "PreemptLowerPriority") && policy.text() != own_policy {
        refuse(
            policy,
            format!("the preemptionPolicy is {}, but {source} {own_policy}", policy.text()),
            class.as_ref().map(|it| it.0),
            is_certain,
        );
    }
}

fn runtime(cluster: &Cluster<'_>, id: ObjectId, spec: Cursor<'_>) {
    let (name, overhead) = (spec.at("runtimeClassName").text(), spec.at("overhead"));
    if name.is_empty() {
        if overhead.len() > 0 {
            refuse(overhead, "only a RuntimeClass can give a pod an overhead".into(), None, true);
        }
        return;
    }
    let Some((class_id, class)) = class_of(cluster, id, Kind::RuntimeClass, name) else { return };
    let amounts = |list: Option<Node<'_>>| {
        let mut amounts = Vec::from_iter(
            list.into_iter().flat_map(Node::entries).map(|(key, value)| (key.to_owned(), amount(value))),
        );
        amounts.sort();
        amounts
    };
    if overhead.len() > 0 && amounts(overhead.node()) != amounts(class.root().dig(&["overhead", "podFixed"])) {
        refuse(overhead, "the overhead is not that of its RuntimeClass".into(), Some(class_id), true);
    }
    for (key, value) in spec.at("nodeSelector").entries() {
        if let Some(own) =
            class.root().dig(&["scheduling", "nodeSelector", key]).filter(|own| own.spelling() != value.text())
        {
            let message =
                format!("its RuntimeClass selects nodes with another value of this label, `{:.80}`", own.spelling());
            refuse(value, message, Some(class_id), true);
        }
    }
}
