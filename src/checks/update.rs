//! What a cluster refuses, or loses, when a changed object replaces the one that it holds.

use crate::config::Settings;
use crate::model::{Fault, FieldChange, Object, Rule, Severity, Target, differences};
use crate::path::{FieldPath, Step};
use crate::syntax::quantity::Quantity;
use crate::yaml::{Node, Value};

pub static RULES: &[&Rule] = &[&IMMUTABLE, &REMOVAL];

static IMMUTABLE: Rule = Rule {
    id: "update/immutable",
    severity: Severity::Error,
    summary: "The change edits a field that the API server does not let an update change.",
    explanation: "Reported with `--changed-since`, and shown by `kubevet diff`. A fresh cluster admits the object, but \
        one that holds its earlier form refuses it: a workload's selector, a StatefulSet's claim templates, a Job's \
        template, a binding's `roleRef`, the data of an immutable ConfigMap, and the like. Give the object a new \
        name, or have it deleted and created again. Hooks, and objects that Flux or Argo CD are told to force, \
        draw no finding.",
    failing: "# flags: --changed-since HEAD\n# committed: access.yaml\n\
        apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n\
        metadata: {name: team}\nroleRef: {kind: ClusterRole, name: view}\n\
        # file: access.yaml\n\
        apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n\
        metadata: {name: team}\nroleRef: {kind: ClusterRole, name: edit}\n",
    passing: "# flags: --changed-since HEAD\n# committed: access.yaml\n\
        apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n\
        metadata: {name: team}\nroleRef: {kind: ClusterRole, name: view}\n\
        # file: access.yaml\n\
        apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n\
        metadata: {name: editors}\nroleRef: {kind: ClusterRole, name: edit}\n",
};

static REMOVAL: Rule = Rule {
    id: "update/removal",
    severity: Severity::Warning,
    summary: "The change removes a Namespace, a CustomResourceDefinition or a PersistentVolumeClaim.",
    explanation: "Reported with `--changed-since`, and shown by `kubevet diff`. Where the deployment prunes, the \
        cluster deletes the object and with it everything in the Namespace, every resource of the definition, or \
        the data of the claim. To keep it, first merge the annotation with which Helm, Flux or Argo CD leave an \
        object alone.",
    failing: "# flags: --changed-since HEAD\n# committed: namespace.yaml\n\
        apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n\
        # file: namespace.yaml\n\
        apiVersion: v1\nkind: Namespace\nmetadata: {name: store}\n",
    passing: "# flags: --changed-since HEAD\n# committed: namespace.yaml\n\
        apiVersion: v1\nkind: Namespace\nmetadata: {name: shop, annotations: {helm.sh/resource-policy: keep}}\n\
        # file: namespace.yaml\n\
        apiVersion: v1\nkind: Namespace\nmetadata: {name: store}\n",
};

/// The fields of each kind that are fixed once it is created. Each was tried against a 1.34 server.
fn fixed_fields(before: &Object) -> &'static [&'static [&'static str]] {
    let is_immutable = before.root().get("immutable").and_then(Node::as_bool) == Some(true);
    match (before.group(), before.kind()) {
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet") => &[&["spec", "selector"]],
        ("apps", "StatefulSet") => &[
            &["spec", "selector"],
            &["spec", "serviceName"],
            &["spec", "podManagementPolicy"],
            &["spec", "volumeClaimTemplates"],
        ],
        ("batch", "Job") => &[&["spec", "template"]],
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => &[&["roleRef"]],
        ("", "ConfigMap") if is_immutable => &[&["data"], &["binaryData"], &["immutable"]],
        ("", "Secret") if is_immutable => &[&["data"], &["stringData"], &["immutable"], &["type"]],
        ("", "Secret") => &[&["type"]],
        ("", "Service") => &[&["spec", "clusterIP"]],
        ("", "PersistentVolumeClaim") => {
            &[&["spec", "storageClassName"], &["spec", "accessModes"], &["spec", "volumeMode"]]
        }
        ("storage.k8s.io", "StorageClass") => {
            &[&["provisioner"], &["parameters"], &["reclaimPolicy"], &["volumeBindingMode"]]
        }
        ("scheduling.k8s.io", "PriorityClass") => &[&["value"], &["preemptionPolicy"]],
        ("networking.k8s.io", "IngressClass") => &[&["spec", "controller"]],
        ("node.k8s.io", "RuntimeClass") => &[&["handler"]],
        _ => &[],
    }
}

/// Writing one of these out, or leaving it out, changes nothing.
const DEFAULTS: &[(&str, Value<'static>)] = &[
    ("apiGroup", Value::Str("rbac.authorization.k8s.io")),
    ("apiVersion", Value::Str("v1")),
    ("defaultMode", Value::Int(0o644)),
    ("dnsPolicy", Value::Str("ClusterFirst")),
    ("kind", Value::Str("PersistentVolumeClaim")),
    ("phase", Value::Str("Pending")),
    ("podManagementPolicy", Value::Str("OrderedReady")),
    ("preemptionPolicy", Value::Str("PreemptLowerPriority")),
    ("protocol", Value::Str("TCP")),
    ("reclaimPolicy", Value::Str("Delete")),
    ("schedulerName", Value::Str("default-scheduler")),
    ("terminationGracePeriodSeconds", Value::Int(30)),
    ("terminationMessagePath", Value::Str("/dev/termination-log")),
    ("terminationMessagePolicy", Value::Str("File")),
    ("type", Value::Str("Opaque")),
    ("volumeBindingMode", Value::Str("Immediate")),
    ("volumeMode", Value::Str("Filesystem")),
];

/// Where one of these is left out the cluster chooses, and may have chosen the same.
const CHOSEN_BY_CLUSTER: &[&str] = &["clusterIP", "imagePullPolicy", "storageClassName"];

/// Annotations, with a part of their value, under which a changed object is made anew or left as it is.
const NEVER_UPDATED: &[(&str, &str)] = &[
    ("helm.sh/hook", ""),
    ("argocd.argoproj.io/hook", ""),
    ("argocd.argoproj.io/sync-options", "force=true"),
    ("kustomize.toolkit.fluxcd.io/force", "enabled"),
    ("kustomize.toolkit.fluxcd.io/ssa", "ifnotpresent"),
    ("kustomize.toolkit.fluxcd.io/ssa", "ignore"),
];

const NEVER_PRUNED: &[(&str, &str)] = &[
    ("helm.sh/resource-policy", "keep"),
    ("argocd.argoproj.io/sync-options", "prune=false"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
];

pub fn changed(before: &Object, after: &Object, target: &Target, _settings: &Settings) -> Vec<Fault> {
    let owner = target.owner.as_ref().map(|owner| owner.object.root());
    let is_forced = owner.and_then(|owner| owner.dig(&["spec", "force"])?.as_bool()) == Some(true);
    if is_forced || is_marked(after, NEVER_UPDATED) {
        return Vec::new();
    }
    let changes = differences(before, after);
    fixed_fields(before).iter().filter_map(|fixed| refusal(before, after, &FieldPath::of(fixed), &changes)).collect()
}

fn is_marked(object: &Object, marks: &[(&str, &str)]) -> bool {
    let value = |place, key| object.root().dig(&["metadata", place, key])?.as_str();
    marks.iter().any(|&(key, part)| {
        value("annotations", key).or(value("labels", key)).is_some_and(|value| value.to_lowercase().contains(part))
    })
}

pub fn removed(object: &Object) -> Option<Fault> {
    if is_marked(object, NEVER_PRUNED) {
        return None;
    }
    let loss = match (object.group(), object.kind()) {
        ("", "Namespace") => "everything in it",
        ("", "PersistentVolumeClaim") => "its volume's data, unless the volume is retained",
        ("apiextensions.k8s.io", "CustomResourceDefinition") => "every resource of that kind",
        _ => return None,
    };
    let fault = Fault::new(&REMOVAL, format!("the change removes {}; pruning it deletes {loss}", object.identity()));
    Some(fault.help("if it must stay, first merge an annotation that keeps it from being pruned"))
}

fn refusal(before: &Object, after: &Object, fixed: &FieldPath, changes: &[FieldChange]) -> Option<Fault> {
    let weighed = changes.iter().filter(|change| change.field.starts_with(fixed)).filter_map(|change| {
        let [old, new] = change.values(before, after);
        Some((weigh(&change.field, old, new)?, change))
    });
    let (severity, change) = weighed.min_by_key(|(severity, _)| std::cmp::Reverse(*severity))?;
    let spec = |field| before.root().dig(&["spec", field]).map(Node::value);
    let is_in_doubt = match before.kind() {
        // It may be gone by then, and one that has not started takes some changes.
        "Job" => spec("ttlSecondsAfterFinished").is_some() || spec("suspend") == Some(Value::Bool(true)),
        // A value may only have moved between `data` and `stringData`.
        "Secret" => after.is_secret(fixed) && (change.before.is_none() || change.after.is_none()),
        "Service" => [before, after]
            .iter()
            .any(|side| side.root().dig(&["spec", "type"]).and_then(Node::as_str) == Some("ExternalName")),
        _ => false,
    };
    let fault = Fault::new(&IMMUTABLE, format!("{fixed} of an existing {} cannot be changed", after.kind()));
    let fault = fault.help("undo the change, give the object a new name, or have it deleted before it is applied");
    Some(fault.severity(if is_in_doubt { Severity::Warning } else { severity }).at(change.field.clone()))
}

/// How sure it is that the server sees a difference; `None` if it sees none.
fn weigh(field: &FieldPath, before: Option<Node<'_>>, after: Option<Node<'_>>) -> Option<Severity> {
    let key = |step: &Step| if let Step::Key(key) = step { key.clone() } else { String::new() };
    let mut names = field.steps().iter().rev().map(key);
    let (name, parent) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
    let quantity = |node: Node<'_>| Quantity::parse(node.spelling());
    match (before, after) {
        (Some(before), Some(after)) => {
            let is_same_amount = matches!(&*parent, "requests" | "limits")
                && quantity(before).is_some_and(|amount| Some(amount) == quantity(after));
            (!is_same_amount).then_some(Severity::Error)
        }
        _ if CHOSEN_BY_CLUSTER.contains(&&*name) => Some(Severity::Warning),
        _ => (!is_default(&name, before.or(after)?)).then_some(Severity::Error),
    }
}

fn is_default(name: &str, node: Node<'_>) -> bool {
    match node.value() {
        Value::Null | Value::Str("") | Value::Bool(false) => true,
        Value::List => node.len() == 0,
        Value::Map => node.entries().all(|(name, value)| is_default(name, value)),
        value => DEFAULTS.contains(&(name, value)),
    }
}
