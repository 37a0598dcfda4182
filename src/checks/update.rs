//! What a cluster refuses, or loses, when a changed object replaces the one that it holds.

use crate::config::Settings;
use crate::kubernetes::{defaults, resources};
use crate::model::{Fault, FieldChange, Object, Rule, Severity, Target, differences};
use crate::path::{FieldPath, Step};
use crate::schema::builtin::{self, Shape};
use crate::source::Source;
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
        ("", "Secret") if is_immutable => &[&["data"], &["immutable"], &["type"]],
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

/// Compares the two forms as the server does, with their defaults, and reports at the field that the author edited.
pub fn changed(before: &Object, after: &Object, target: &Target, settings: &Settings) -> Vec<Fault> {
    if fixed_fields(before).is_empty() || is_never_updated(after, target) {
        return Vec::new();
    }
    let minor = settings.kubernetes_minor;
    let (Some(old), Some(new)) = (stored(before, minor), stored(after, minor)) else { return Vec::new() };
    let mut changes = differences(&old, &new);
    changes.retain(|change| !is_same_amount(change, &old, &new, minor));
    let edits = differences(before, after);
    let mut faults = Vec::new();
    for fixed in fixed_fields(before).iter().map(|keys| FieldPath::of(keys)) {
        let refused: Vec<_> = changes.iter().filter(|change| change.field.starts_with(&fixed)).collect();
        let Some(first) = refused.first() else { continue };
        let is_cause = |edit: &&FieldChange| {
            let edited = stored_path(&edit.field);
            refused.iter().any(|change| overlap(&edited, &change.field))
        };
        let is_certain = refused.iter().any(|change| !is_in_doubt(before, after, change));
        let fault = Fault::new(&IMMUTABLE, format!("{fixed} of an existing {} cannot be changed", after.kind()))
            .help("undo the change, give the object a new name, or have it deleted before it is applied")
            .severity(if is_certain { Severity::Error } else { Severity::Warning });
        faults.push(fault.at(edits.iter().find(is_cause).unwrap_or(first).field.clone()));
    }
    faults
}

pub fn is_never_updated(object: &Object, target: &Target) -> bool {
    let owner = target.owner.as_ref().map(|owner| owner.object.root());
    owner.and_then(|owner| owner.dig(&["spec", "force"])?.as_bool()) == Some(true) || is_marked(object, NEVER_UPDATED)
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

/// The object as the server holds it.
fn stored(object: &Object, minor: u8) -> Option<Object> {
    Object::read_all(&Source::generated(defaults::applied(object, minor).to_string())).pop()
}

/// The path of a written field in the stored object, where a Secret has `data` in place of `stringData`.
fn stored_path(written: &FieldPath) -> FieldPath {
    let mut path = written.clone();
    if path.starts_with(&FieldPath::of(&["stringData"])) {
        path.0[0] = Step::Key("data".into());
    }
    path
}

fn overlap(one: &FieldPath, other: &FieldPath) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// Whether a change only writes a quantity in another way, as `2048Mi` for `2Gi`.
fn is_same_amount(change: &FieldChange, before: &Object, after: &Object, minor: u8) -> bool {
    let root = builtin::find(after.api_version(), after.kind()).map(|kind| kind.root);
    let own_type = change.field.steps().iter().fold(root, |parent, step| parent?.step(step, minor));
    let [old, new] = change.values(before, after).map(|side| side.and_then(resources::amount));
    own_type.is_some_and(|own_type| matches!(own_type.shape(), Shape::Quantity)) && old.is_some() && old == new
}

/// Whether the server may take the change all the same, depending on what the cluster holds.
fn is_in_doubt(before: &Object, after: &Object, change: &FieldChange) -> bool {
    let spec = |object, field| Object::root(object).dig(&["spec", field]).map(Node::value);
    let is_left_out = change.before.is_none() || change.after.is_none();
    match before.kind() {
        // It may be gone by then, and one that has not started takes some changes.
        "Job" => {
            spec(before, "ttlSecondsAfterFinished").is_some() || spec(before, "suspend") == Some(Value::Bool(true))
        }
        // Applying does not remove a key that was written under `stringData`.
        "Secret" => {
            before.root().get("stringData").is_some() && after.is_secret(&change.field) && change.after.is_none()
        }
        // Where the address or the class is left out the cluster chooses, and may have chosen the same.
        "Service" => {
            is_left_out || [before, after].iter().any(|side| spec(side, "type") == Some(Value::Str("ExternalName")))
        }
        "PersistentVolumeClaim" => is_left_out && change.field == FieldPath::of(&["spec", "storageClassName"]),
        _ => false,
    }
}
