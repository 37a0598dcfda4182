//! A built-in object as the server holds it: decoded into the server's types, with its defaults.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value as Json, json};

use crate::common::model::Object;
use crate::kubernetes::schema::builtin::{self, Shape, Type};
use crate::text::syntax::image;
use crate::text::yaml::{Node, Value};

/// The label that the server puts on every namespace.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub const PROGRESS_DEADLINE_SECONDS: i64 = 600;
const RBAC: &str = "rbac.authorization.k8s.io";

/// The object with its defaults. One of a kind that is not built in stays as it is written.
pub fn applied(object: &Object, minor: u8) -> Json {
    // A version that is served no longer is read as its successor.
    let successor = || builtin::preferred(object.group(), object.kind(), minor);
    let kind = builtin::find(object.api_version(), object.kind()).or_else(successor);
    let Some(kind) = kind.filter(|kind| kind.group() == object.group()) else { return object.root().to_json() };
    let mut json = decoded(object.root(), kind.root, ("", kind.kind), minor);
    if !kind.namespaced
        && let Some(Json::Object(metadata)) = json.get_mut("metadata")
    {
        metadata.remove("namespace");
    }
    json
}

/// Whether [`applied`] gives all that the server fills in. Not so for a Service, which is given addresses and ports.
pub fn are_complete(object: &Object) -> bool {
    let is_covered = match object.group() {
        "" => {
            matches!(object.kind(), "Pod" | "ConfigMap" | "Secret" | "Namespace" | "ServiceAccount" | "ResourceQuota")
        }
        "apps" => object.kind() != "ControllerRevision",
        "networking.k8s.io" => matches!(object.kind(), "Ingress" | "NetworkPolicy"),
        group => matches!(group, "batch" | "policy" | RBAC),
    };
    is_covered && builtin::find(object.api_version(), object.kind()).is_some()
}

type Fields = Map<String, Json>;

/// The names of the field above a value and of its own field, which tell what it is. The kind counts as the root's
/// name and an item has that of its list: `("Pod", "spec")`, `("spec", "containers")`.
type Names<'a> = (&'a str, &'a str);

fn decoded(node: Node<'_>, own_type: Type, names: Names<'_>, minor: u8) -> Json {
    match (own_type.shape(), node.value()) {
        (Shape::Quantity, Value::Int(_) | Value::Float(_)) => node.to_json().to_string().into(),
        (Shape::Bytes, Value::Str(text)) => text.replace(['\r', '\n'], "").into(),
        (Shape::List(item, _), Value::List) => node.items().map(|each| decoded(each, *item, names, minor)).collect(),
        (Shape::Map(values), Value::Map) => {
            node.entries().map(|(key, value)| (key, decoded(value, *values, names, minor))).collect()
        }
        (Shape::Struct(_), Value::Map) => {
            let mut fields = Fields::new();
            for (name, value) in node.entries() {
                if let Some(field_type) = own_type.field(name, minor)
                    && !reads_as_absent((names.1, name), value, field_type)
                {
                    fields.insert(name.into(), decoded(value, field_type, (names.1, name), minor));
                }
            }
            add_defaults(names, &mut fields);
            fields.into()
        }
        _ => node.to_json(),
    }
}

/// Whether the server's type for a field cannot tell this value from none.
fn reads_as_absent((parent, name): Names<'_>, value: Node<'_>, field_type: Type) -> bool {
    match value.value() {
        Value::Null => true,
        Value::Str("") => !matches!(
            (parent, name),
            (_, "storageClassName" | "volumeAttributesClassName")
                | ("options", "value")
                | ("csi" | "azureDisk", "fsType")
        ),
        Value::Bool(false) | Value::Int(0) => match name {
            "readOnly" => !matches!(parent, "csi" | "azureDisk"),
            "partition" => parent != "rollingUpdate",
            "hostNetwork" | "hostPID" | "hostIPC" | "stdin" | "stdinOnce" | "tty" | "paused" | "minReadySeconds" => {
                true
            }
            "hostPort" | "nodePort" | "healthCheckNodePort" | "publishNotReadyAddresses" | "generation" => true,
            "initialDelaySeconds" | "periodSeconds" | "successThreshold" | "failureThreshold" => true,
            "timeoutSeconds" | "chapAuthDiscovery" | "chapAuthSession" | "sslEnabled" => true,
            _ => false,
        },
        Value::List | Value::Map => value.len() == 0 && matches!(field_type.shape(), Shape::List(..) | Shape::Map(_)),
        _ => false,
    }
}

/// Completes one struct. The structs inside it have their defaults already.
fn add_defaults(names: Names<'_>, fields: &mut Fields) {
    let defaults = match names {
        ("", "Secret") => secret(fields),
        ("", "Namespace") => {
            let name = fields.get("metadata").map(|metadata| &metadata["name"]);
            json!({"metadata": {"labels": {NAME_LABEL: name}}, "spec": {"finalizers": ["kubernetes"]}})
        }
        ("", "Job") if fields.get("metadata").is_none_or(|metadata| metadata["labels"].is_null()) => {
            json!({"metadata": {"labels": fields.get("spec").map(|spec| &spec["template"]["metadata"]["labels"])}})
        }
        ("", "StorageClass") => json!({"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"}),
        ("CSIDriver", "spec") => json!({"attachRequired": true, "volumeLifecycleModes": ["Persistent"]}),
        ("", "PriorityClass") => json!({"value": 0, "preemptionPolicy": "PreemptLowerPriority"}),
        ("RoleBinding" | "ClusterRoleBinding", "roleRef" | "subjects") if text(fields, "kind") != "ServiceAccount" => {
            json!({"apiGroup": RBAC})
        }
        ("Service", "spec") => service(fields),
        ("NetworkPolicy", "spec") if fields.contains_key("egress") => {
            json!({"policyTypes": ["Ingress", "Egress"], "podSelector": {}})
        }
        ("NetworkPolicy", "spec") => json!({"policyTypes": ["Ingress"], "podSelector": {}}),
        ("HorizontalPodAutoscaler", "spec") => json!({"minReplicas": 1}),
        ("PersistentVolumeClaim" | "volumeClaimTemplate" | "volumeClaimTemplates", "spec") => {
            json!({"volumeMode": "Filesystem"})
        }
        (_, "volumeClaimTemplates") => {
            json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {}, "status": {"phase": "Pending"}})
        }

        ("Deployment", "spec") => {
            rolling_update(fields, "strategy", json!({"maxUnavailable": "25%", "maxSurge": "25%"}));
            json!({"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": PROGRESS_DEADLINE_SECONDS})
        }
        ("DaemonSet", "spec") => {
            rolling_update(fields, "updateStrategy", json!({"maxUnavailable": 1, "maxSurge": 0}));
            json!({"revisionHistoryLimit": 10})
        }
        ("StatefulSet", "spec") => {
            // A strategy that only names its type is left at that.
            if fields.get("updateStrategy") != Some(&json!({"type": "RollingUpdate"})) {
                rolling_update(fields, "updateStrategy", json!({"partition": 0}));
            }
            json!({
                "replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady", "serviceName": "",
                "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
            })
        }
        ("ReplicaSet" | "ReplicationController", "spec") => json!({"replicas": 1}),
        ("CronJob", "spec") => json!({
            "concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1,
        }),
        ("Job", "spec") => json!({
            "completions": (!fields.contains_key("parallelism")).then_some(1), "parallelism": 1,
            "backoffLimit": if fields.contains_key("backoffLimitPerIndex") { i32::MAX } else { 6 },
            "podReplacementPolicy": if fields.contains_key("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" },
            "completionMode": "NonIndexed", "suspend": false, "manualSelector": false,
        }),
        (_, "onPodConditions") => json!({"status": "True"}),
        (_, "template" | "jobTemplate" | "volumeClaimTemplate") => json!({"metadata": {}}),

        ("Pod", "spec") => pod(fields),
        ("template", "spec") => pod_template(fields),
        (_, "containers" | "initContainers") => json!({
            "imagePullPolicy": pull_policy(text(fields, "image")), "resources": {},
            "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
        }),
        ("containers" | "initContainers" | "ingress" | "egress", "ports") => json!({"protocol": "TCP"}),
        (_, "livenessProbe" | "readinessProbe" | "startupProbe") => {
            json!({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3})
        }
        (_, "httpGet") => json!({"path": "/", "scheme": "HTTP"}),
        (_, "grpc") => json!({"service": ""}),
        (_, "fieldRef") => json!({"apiVersion": "v1"}),
        (_, "resourceFieldRef") => json!({"divisor": "0"}),
        (_, "fileKeyRef") => json!({"optional": false}),
        ("nodeAffinity", "preferredDuringSchedulingIgnoredDuringExecution") => json!({"preference": {}}),

        (_, "volumes") if fields.len() == 1 => json!({"emptyDir": {}}),
        ("volumes", "secret" | "configMap" | "projected" | "downwardAPI") => json!({"defaultMode": 0o644}),
        ("volumes", "image") => json!({"pullPolicy": pull_policy(text(fields, "reference"))}),
        (_, "serviceAccountToken") => json!({"expirationSeconds": 3600}),
        (_, "hostPath") => json!({"type": ""}),
        (_, "iscsi") => json!({"iscsiInterface": "default", "lun": 0}),
        (_, "rbd") => json!({"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}),
        (_, "scaleIO") => json!({"storageMode": "ThinProvisioned", "fsType": "xfs"}),
        (_, "azureDisk") => json!({"cachingMode": "ReadWrite", "fsType": "ext4", "readOnly": false, "kind": "Shared"}),
        _ => return,
    };
    fill(fields, defaults);
}

/// Adds what is absent, at any depth. A default that is null is none.
fn fill(fields: &mut Fields, defaults: Json) {
    let Json::Object(defaults) = defaults else { return };
    for (name, default) in defaults {
        match fields.get_mut(&name) {
            Some(Json::Object(inner)) => fill(inner, default),
            None if !default.is_null() => _ = fields.insert(name, default),
            _ => {}
        }
    }
}

fn items<'j>(fields: &'j mut Fields, name: &str) -> impl Iterator<Item = &'j mut Fields> + use<'j> {
    fields.get_mut(name).and_then(Json::as_array_mut).into_iter().flatten().filter_map(Json::as_object_mut)
}

fn text<'j>(fields: &'j Fields, name: &str) -> &'j str {
    fields.get(name).and_then(Json::as_str).unwrap_or_default()
}

/// Moves `stringData` into `data`, over the keys that both have.
fn secret(root: &mut Fields) -> Json {
    let mut data = None;
    if let Some(Json::Object(plain)) = root.remove("stringData") {
        let encode = |value: Json| STANDARD.encode(value.as_str().unwrap_or_default());
        data = root.insert("data".into(), plain.into_iter().map(|(key, value)| (key, encode(value))).collect());
    }
    json!({"type": "Opaque", "data": data})
}

fn rolling_update(spec: &mut Fields, name: &str, defaults: Json) {
    fill(spec, json!({name: {"type": "RollingUpdate"}}));
    if spec[name]["type"] == "RollingUpdate" {
        fill(spec, json!({name: {"rollingUpdate": defaults}}));
    }
}

/// A Pod gets more defaults than a template of one.
fn pod(spec: &mut Fields) -> Json {
    let is_on_host_network = spec.contains_key("hostNetwork");
    for list in ["containers", "initContainers"] {
        for container in items(spec, list) {
            let limits = container.get("resources").and_then(|resources| resources.get("limits"));
            let requests = json!({"resources": {"requests": limits}});
            fill(container, requests);
            if is_on_host_network {
                for port in items(container, "ports") {
                    fill(port, json!({"hostPort": port.get("containerPort")}));
                }
            }
        }
    }
    let defaults = pod_template(spec);
    fill(spec, defaults);
    json!({"enableServiceLinks": true, "serviceAccountName": "default", "serviceAccount": "default"})
}

fn pod_template(spec: &mut Fields) -> Json {
    // `serviceAccount` is an old name for the same field, and gives way to the new one.
    let old = spec.remove("serviceAccount");
    let account = spec.get("serviceAccountName").or(old.as_ref());
    json!({
        "serviceAccountName": account, "serviceAccount": account, "dnsPolicy": "ClusterFirst", "restartPolicy": "Always",
        "schedulerName": "default-scheduler", "securityContext": {}, "terminationGracePeriodSeconds": 30,
    })
}

fn pull_policy(reference: &str) -> &'static str {
    match image::split(reference) {
        [_, ":latest", _] | [_, "", ""] => "Always",
        _ => "IfNotPresent",
    }
}

fn service(spec: &mut Fields) -> Json {
    for port in items(spec, "ports") {
        fill(port, json!({"protocol": "TCP", "targetPort": port.get("port")}));
    }
    let kind = text(spec, "type");
    json!({
        "type": "ClusterIP", "sessionAffinity": "None",
        "externalTrafficPolicy": matches!(kind, "NodePort" | "LoadBalancer").then_some("Cluster"),
        "allocateLoadBalancerNodePorts": (kind == "LoadBalancer").then_some(true),
        "internalTrafficPolicy": (kind != "ExternalName").then_some("Cluster"),
    })
}

#[cfg(test)]
mod tests {
    use crate::common::model::Object;
    use crate::text::source::Source;

    #[test]
    fn defaults_are_those_of_the_server() {
        let objects = Object::read_all(&Source::generated(include_str!("../../tests/fixtures/defaults.yaml")));
        for [written, stored] in objects.as_chunks().0 {
            assert_eq!(super::applied(written, 34), stored.root().to_json());
            assert_eq!(super::applied(stored, 34), stored.root().to_json());
        }
    }
}
