//! The updates of built-in kinds that the API server refuses, though it admits both forms by themselves.

use std::collections::BTreeSet;

use serde_json::json;

use super::rules::IMMUTABLE;
use crate::common::config::{ApplyMode, Settings};
use crate::common::model::{Applier, Fault, FieldChange, Object, Severity, Target, differences};
use crate::kubernetes::schema::builtin::{self, Shape};
use crate::kubernetes::{defaults, resources};
use crate::text::path::{FieldPath, Step};
use crate::text::yaml::{Node, Value};

/// The fields of each kind that are fixed once it is created, with spaces between them. `spec.*` is each field of `spec`.
/// `tools/update-agreement` compares them with a server.
fn fixed_fields(before: &Object) -> &'static str {
    let is_immutable = before.root().is_true_at("immutable");
    match (before.group(), before.kind()) {
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet") => "spec.selector",
        ("apps", "StatefulSet") => "spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates",
        ("apps", "ControllerRevision") => "data",
        ("batch", "Job") => {
            "spec.template spec.selector spec.completions spec.completionMode spec.podFailurePolicy \
            spec.backoffLimitPerIndex spec.managedBy spec.successPolicy"
        }
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => "roleRef",
        ("", "ConfigMap") if is_immutable => "data binaryData immutable",
        ("", "Secret") if is_immutable => "data immutable type",
        ("", "Secret") => "type",
        ("", "Service") => "spec.clusterIP spec.loadBalancerClass spec.healthCheckNodePort",
        ("", "Pod" | "PersistentVolumeClaim" | "PersistentVolume") => "spec.*",
        ("", "ResourceQuota") => "spec.scopes",
        ("", "Node") => "spec.podCIDR spec.podCIDRs spec.providerID",
        ("storage.k8s.io", "StorageClass") => "provisioner parameters reclaimPolicy volumeBindingMode",
        ("storage.k8s.io", "CSIDriver") => "spec.attachRequired spec.volumeLifecycleModes",
        ("storage.k8s.io", "CSIStorageCapacity") => "nodeTopology storageClassName",
        ("storage.k8s.io", "CSINode") => "spec.drivers",
        ("storage.k8s.io", "VolumeAttributesClass") => "driverName parameters",
        ("storage.k8s.io", "VolumeAttachment") | ("resource.k8s.io", "ResourceClaim" | "ResourceClaimTemplate") => {
            "spec"
        }
        ("resource.k8s.io", "ResourceSlice") => "spec.driver spec.pool.name spec.nodeName",
        ("scheduling.k8s.io", "PriorityClass") => "value preemptionPolicy",
        ("networking.k8s.io", "IngressClass") => "spec.controller",
        ("networking.k8s.io", "IPAddress") => "spec.parentRef",
        ("networking.k8s.io", "ServiceCIDR") => "spec.cidrs",
        ("discovery.k8s.io", "EndpointSlice") => "addressType",
        ("node.k8s.io", "RuntimeClass") => "handler",
        ("apiextensions.k8s.io", "CustomResourceDefinition") => "spec.scope spec.names.kind",
        ("events.k8s.io", "Event") => {
            "regarding related reason note type action eventTime reportingController reportingInstance deprecatedCount \
            deprecatedSource deprecatedFirstTimestamp deprecatedLastTimestamp"
        }
        _ => "",
    }
}

/// The changes within those fields that the server takes.
fn is_allowed(old: &Object, new: &Object, change: &FieldChange) -> bool {
    let keys: Vec<_> =
        change.field.steps().iter().map(|step| if let Step::Key(key) = step { &**key } else { "[]" }).collect();
    let [was, is] = change.values(old, new);
    let spec = |object, field| Object::root(object).dig(&["spec", field]).map(Node::value);
    let both = |field, value| [old, new].iter().all(|side| spec(side, field) == Some(Value::Str(value)));
    let is_set_once = was.is_none_or(|was| was.spelling().is_empty() && was.len() == 0 && !was.is_map());
    match (old.kind(), &keys[1.min(keys.len())..]) {
        ("StatefulSet", ["volumeClaimTemplates", "[]", "apiVersion" | "kind"]) => true,
        ("Pod", ["containers" | "initContainers", "[]", "image"] | ["tolerations", "[]", "tolerationSeconds"]) => true,
        ("Pod", ["tolerations"] | ["tolerations", "[]"]) => was.is_none(),
        ("Pod", ["schedulingGates"] | ["schedulingGates", "[]"]) => is.is_none(),
        ("Pod", ["nodeSelector" | "affinity", ..]) => was.is_none() && spec(old, "schedulingGates").is_some(),
        ("Pod", ["activeDeadlineSeconds"]) => {
            is.is_some() && (was.is_none() || is.and_then(Node::as_int) < was.and_then(Node::as_int))
        }
        ("Job", ["completions"]) => {
            spec(new, "completionMode") == Some(Value::Str("Indexed"))
                && spec(new, "completions") == spec(new, "parallelism")
        }
        ("PersistentVolumeClaim", ["resources", "requests", "storage"]) => {
            is.and_then(resources::amount) >= was.and_then(resources::amount)
        }
        ("PersistentVolumeClaim", ["volumeName"]) | ("Node", _) => is_set_once,
        ("PersistentVolumeClaim", ["volumeAttributesClassName"]) => true,
        ("PersistentVolume", ["volumeAttributesClassName"]) => is.is_some(),
        ("PersistentVolume", ["nodeAffinity"]) => is_set_once,
        ("PersistentVolume", ["csi", "controllerExpandSecretRef"]) => is_set_once,
        ("PersistentVolume", [field, ..]) => {
            "accessModes capacity claimRef mountOptions persistentVolumeReclaimPolicy storageClassName"
                .split(' ')
                .any(|free| free == *field)
        }
        ("Service", ["loadBalancerClass"]) => !both("type", "LoadBalancer"),
        ("Service", ["healthCheckNodePort"]) => is.is_none() || !both("externalTrafficPolicy", "Local"),
        ("ResourceQuota", _) => {
            let scopes = |side: &Object| -> BTreeSet<String> {
                side.root()
                    .get("spec")
                    .into_iter()
                    .flat_map(|it| it.items_at("scopes"))
                    .map(|it| it.spelling().into())
                    .collect()
            };
            scopes(old) == scopes(new)
        }
        ("ServiceCIDR", ["cidrs", "[]"]) => was.is_none(),
        ("CSINode", ["drivers"] | ["drivers", "[]"] | ["drivers", "[]", "name"]) => true,
        _ => false,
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

/// Compares the two forms as the server does, with their defaults, and reports at the field that the author edited.
pub fn changed(before: &Object, after: &Object, target: &Target, settings: &Settings) -> Vec<Fault> {
    if fixed_fields(before).is_empty() || is_never_updated(after, target) {
        return Vec::new();
    }
    let minor = settings.kubernetes_minor;
    let (Some(old), Some(new)) = (stored(before, minor), stored(after, minor)) else { return Vec::new() };
    let mut changes = differences(&old, &new);
    changes.retain(|change| !is_same_amount(change, &old, &new, minor) && !is_allowed(&old, &new, change));
    // Applying leaves a default as it is stored, even where a new object would get another.
    let is_written = |side: &Object, field: &FieldPath| side.root().nearest(field.steps()).1 == field.steps().len();
    changes.retain(|it| {
        after.kind() != "Job"
            || it.field.steps().len() > 2
            || is_written(before, &it.field)
            || is_written(after, &it.field)
    });
    let mut fixed_paths = BTreeSet::new();
    for written in fixed_fields(before).split_whitespace() {
        if written == "spec.*" {
            let in_spec = changes.iter().filter(|change| change.field.starts_with(&FieldPath::of(&["spec"])));
            fixed_paths.extend(in_spec.map(|change| FieldPath(change.field.steps().iter().take(2).cloned().collect())));
        } else {
            fixed_paths.insert(FieldPath::of(&Vec::from_iter(written.split('.'))));
        }
    }
    let edits = differences(before, after);
    let mut faults = Vec::from_iter(
        to_recreate(before, after, target, settings)
            .or_else(|| stored_version_dropped(before, after))
            .or_else(|| empty_parameters(before, after)),
    );
    for fixed in fixed_paths {
        let refused: Vec<_> = changes.iter().filter(|change| change.field.starts_with(&fixed)).collect();
        let Some(first) = refused.first() else { continue };
        let is_cause = |edit: &&FieldChange| {
            let edited = stored_path(&edit.field);
            refused.iter().any(|change| overlap(&edited, &change.field))
        };
        let is_certain = refused.iter().any(|change| !is_in_doubt(before, after, change, [&old, &new]));
        let message = match first.field.to_string().as_str() {
            "spec.resources.requests[storage]" => "an existing claim cannot be made smaller".into(),
            _ => format!("{fixed} of an existing {} cannot be changed", after.kind()),
        };
        let fault = Fault::new(&IMMUTABLE, message)
            .help("undo the change, give the object a new name, or have it deleted before it is applied")
            .severity(if is_certain { Severity::Error } else { Severity::Warning });
        let edit = edits.iter().find(is_cause).unwrap_or(first);
        // The value of a new key may be an old one, written elsewhere.
        faults.push(if edit.before.is_none() { fault.on_key() } else { fault }.at(edit.field.clone()));
    }
    faults
}

/// Server-side apply removes only the fields that the applier wrote, so the defaults of `rollingUpdate` stay.
fn to_recreate(before: &Object, after: &Object, target: &Target, settings: &Settings) -> Option<Fault> {
    let strategy =
        |side, keys: &[&str]| Object::root(side).dig(&["spec", "strategy"])?.dig(keys).filter(|it| !it.is_null());
    let is_recreated = |side| strategy(side, &["type"]).and_then(Node::as_str) == Some("Recreate");
    let has_written_all =
        ["maxSurge", "maxUnavailable"].iter().all(|key| strategy(before, &["rollingUpdate", key]).is_some());
    if after.kind() != "Deployment" || is_recreated(before) || !is_recreated(after) || has_written_all {
        return None;
    }
    let severity = match (target.applier, settings.apply_mode) {
        (Applier::ServerSide, _) | (Applier::Unknown | Applier::Helm, Some(ApplyMode::Server)) => Severity::Error,
        (Applier::Unknown | Applier::Helm, None) => Severity::Warning,
        _ => return None,
    };
    let message = "under server-side apply the Deployment keeps its default rollingUpdate, which Recreate forbids";
    let help = "first deploy it with maxSurge and maxUnavailable written out; then remove them and set Recreate";
    Some(Fault::new(&IMMUTABLE, message).severity(severity).help(help).at(FieldPath::of(&["spec", "strategy", "type"])))
}

/// The server lists in the status each version that has been the storage version, until someone migrates the objects.
fn stored_version_dropped(before: &Object, after: &Object) -> Option<Fault> {
    before.defined_kind()?;
    let versions = |side| Object::root(side).get("spec").into_iter().flat_map(|spec| spec.items_at("versions"));
    let stored = versions(before).find(|version| version.is_true_at("storage"))?.str_at("name");
    let fault = Fault::new(
        &IMMUTABLE,
        format!("the CRD drops the version {stored:.63}, in which the cluster stores its objects"),
    );
    let help =
        "keep it with `storage: false`, migrate the objects, take it out of status.storedVersions, and then drop it";
    versions(after)
        .all(|version| version.str_at("name") != stored)
        .then(|| fault.help(help).at(FieldPath::of(&["spec", "versions"])))
}

/// The server stores empty parameters as none, and then takes them for a change.
fn empty_parameters(before: &Object, after: &Object) -> Option<Fault> {
    let is_empty = |side: &Object| side.root().get("parameters").is_some_and(|map| map.is_map() && map.len() == 0);
    let fault = Fault::new(&IMMUTABLE, "the server takes `parameters: {}` for a change of a StorageClass's parameters");
    (after.kind() == "StorageClass" && is_empty(before) && is_empty(after))
        .then(|| fault.severity(Severity::Warning).help("leave it out").at(FieldPath::of(&["parameters"])))
}

pub fn is_never_updated(object: &Object, target: &Target) -> bool {
    let owner = target.owner.as_ref().map(|owner| owner.object.root());
    owner.and_then(|owner| owner.dig(&["spec", "force"])?.as_bool()) == Some(true) || is_marked(object, NEVER_UPDATED)
}

/// Whether it has one of these annotations or labels, with a value that holds the text.
pub fn is_marked(object: &Object, marks: &[(&str, &str)]) -> bool {
    let value = |place, key| object.root().dig(&["metadata", place, key])?.as_str();
    marks.iter().any(|&(key, part)| {
        value("annotations", key).or(value("labels", key)).is_some_and(|value| value.to_lowercase().contains(part))
    })
}

/// The object as the server holds it.
fn stored(object: &Object, minor: u8) -> Option<Object> {
    let mut written = object.root().to_json();
    // No `spec` is an empty one, with its defaults.
    if written["spec"].is_null() && fixed_fields(object).contains("spec") {
        written["spec"] = json!({});
    }
    let mut stored = defaults::applied(&Object::from_json(&written)?, minor);
    if object.kind() == "PersistentVolumeClaim"
        && let Some(spec) = stored["spec"].as_object_mut()
    {
        // The server copies each of these two to the other, and drops a `dataSource` of a kind that it does not know.
        let is_known = |source: &serde_json::Value| {
            let named = [&source["apiGroup"], &source["kind"]].map(|part| part.as_str().unwrap_or_default());
            matches!(named, ["", "PersistentVolumeClaim"] | ["snapshot.storage.k8s.io", "VolumeSnapshot"])
        };
        let source = spec.remove("dataSource").filter(is_known);
        source.map(|source| spec.entry("dataSourceRef").or_insert(source));
    }
    if object.kind() == "PersistentVolume"
        && let Some(csi) = stored.pointer_mut("/spec/csi").and_then(|csi| csi.as_object_mut())
    {
        // Unlike a pod's `csi`, this one does not tell an empty value from none.
        csi.retain(|_, value| *value != false && *value != "");
    }
    Object::from_json(&stored)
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
fn is_in_doubt(before: &Object, after: &Object, change: &FieldChange, [old, new]: [&Object; 2]) -> bool {
    let spec = |object, field| Object::root(object).dig(&["spec", field]).map(Node::value);
    let is_left_out = change.before.is_none() || change.after.is_none();
    // The server drops these while their feature gates are off.
    let values = change.values(old, new).map(|value| value.map_or("", Node::written));
    let is_gated = |key: &&str| {
        change.field.steps().contains(&Step::Key((*key).into())) || values.iter().any(|it| it.contains(key))
    };
    if ["hostnameOverride", "podCertificate", "fileKeyRef", "restartPolicyRules", "stopSignal"].iter().any(is_gated) {
        return true;
    }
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
        "PersistentVolumeClaim" => {
            let is_at = |key| change.field.starts_with(&FieldPath::of(&["spec", key]));
            let is_gated = |side: &Object| side.root().dig(&["spec", "dataSourceRef", "namespace"]).is_some();
            let is_source_in_doubt = change.after.is_none() || is_gated(before) || is_gated(after);
            (is_left_out && (is_at("storageClassName") || is_at("volumeName")))
                || (is_at("dataSourceRef") && is_source_in_doubt)
        }
        // Many of their fields have defaults, or stand behind a feature gate.
        "ResourceClaim" | "ResourceClaimTemplate" => {
            is_left_out || change.field.steps().contains(&Step::Key("capacity".into()))
        }
        _ => false,
    }
}
