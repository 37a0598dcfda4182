//! A built-in object as admission sees it: decoded into the server's types, with its defaults.

use base64::Engine;
use serde_json::{Map, Value as Json, json};

use super::matching::NAME_LABEL;
use crate::model::Object;
use crate::schema::builtin::{self, Shape, Type};
use crate::yaml::{Node, Value};

/// Booleans and numbers that the server's types cannot tell from absent when they are false or 0.
const ABSENT_WHEN_ZERO: [&str; 18] = [
    "hostNetwork",
    "hostPID",
    "hostIPC",
    "readOnly",
    "stdin",
    "stdinOnce",
    "tty",
    "paused",
    "hostPort",
    "nodePort",
    "healthCheckNodePort",
    "publishNotReadyAddresses",
    "minReadySeconds",
    "initialDelaySeconds",
    "timeoutSeconds",
    "periodSeconds",
    "successThreshold",
    "failureThreshold",
];

/// The kinds whose defaults are all here. A Service is not one: it is given addresses and ports.
const MODELLED: [&str; 19] = [
    "Pod",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "Job",
    "CronJob",
    "ConfigMap",
    "Secret",
    "Namespace",
    "ServiceAccount",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "Ingress",
    "NetworkPolicy",
    "PodDisruptionBudget",
    "ResourceQuota",
];

/// The object, and whether the defaults of its kind are known here.
pub(super) fn applied(object: &Object, minor: u8) -> (Json, bool) {
    let Some(kind) = builtin::find(object.api_version(), object.kind()) else {
        return (object.root().to_json(), false);
    };
    let mut json = decoded(object.root(), kind.root, minor);
    let Some(root) = json.as_object_mut() else { return (json, false) };
    if let Some(metadata) = child(root, "metadata").filter(|_| !kind.namespaced) {
        metadata.remove("namespace");
    }
    match kind.kind {
        "Secret" => secret(root),
        "Namespace" => fill(
            root,
            json!({"metadata": {"labels": {NAME_LABEL: object.name()}}, "spec": {"finalizers": ["kubernetes"]}}),
        ),
        "RoleBinding" | "ClusterRoleBinding" => role_binding(root),
        name => child(root, "spec").into_iter().for_each(|spec| spec_defaults(name, spec)),
    }
    (json, MODELLED.contains(&kind.kind))
}

type Fields = Map<String, Json>;

fn decoded(node: Node<'_>, own_type: Type, minor: u8) -> Json {
    match (own_type.shape(), node.value()) {
        (Shape::Quantity, Value::Int(_) | Value::Float(_)) => node.to_json().to_string().into(),
        (Shape::List(..), Value::List) => node.items().map(|item| decoded(item, own_type.item(), minor)).collect(),
        (Shape::Map(values), Value::Map) => {
            node.entries().map(|(key, value)| (key, decoded(value, *values, minor))).collect()
        }
        (Shape::Struct(_), Value::Map) => {
            let fields = node.entries().filter_map(|(name, value)| Some((name, value, own_type.field(name, minor)?)));
            let kept = fields.filter(|(name, value, field_type)| !is_omitted(name, *value, *field_type));
            kept.map(|(name, value, field_type)| (name, decoded(value, field_type, minor))).collect()
        }
        _ => node.to_json(),
    }
}

fn is_omitted(name: &str, value: Node<'_>, field_type: Type) -> bool {
    match value.value() {
        Value::Null => true,
        Value::Str("") => name != "storageClassName",
        Value::Bool(false) | Value::Int(0) => ABSENT_WHEN_ZERO.contains(&name),
        Value::List | Value::Map => value.len() == 0 && matches!(field_type.shape(), Shape::List(..) | Shape::Map(_)),
        _ => false,
    }
}

/// Adds what is absent, at any depth.
fn fill(fields: &mut Fields, defaults: Json) {
    let Json::Object(defaults) = defaults else { return };
    for (name, default) in defaults {
        match fields.get_mut(&name) {
            Some(Json::Object(inner)) => fill(inner, default),
            Some(_) => {}
            None => _ = fields.insert(name, default),
        }
    }
}

/// The same for a field, if that is there.
fn fill_at(fields: &mut Fields, name: &str, defaults: Json) {
    if let Some(inner) = child(fields, name) {
        fill(inner, defaults);
    }
}

fn child<'j>(fields: &'j mut Fields, name: &str) -> Option<&'j mut Fields> {
    fields.get_mut(name)?.as_object_mut()
}

fn items<'j>(fields: &'j mut Fields, name: &str) -> impl Iterator<Item = &'j mut Fields> + use<'j> {
    fields.get_mut(name).and_then(Json::as_array_mut).into_iter().flatten().filter_map(Json::as_object_mut)
}

fn text<'j>(fields: &'j Fields, name: &str) -> &'j str {
    fields.get(name).and_then(Json::as_str).unwrap_or_default()
}

fn secret(root: &mut Fields) {
    if let Some(Json::Object(plain)) = root.remove("stringData") {
        let encode = |value: Json| base64::engine::general_purpose::STANDARD.encode(value.as_str().unwrap_or_default());
        let encoded: Fields = plain.into_iter().map(|(key, value)| (key, encode(value).into())).collect();
        // stringData wins over data.
        let data = root.insert("data".into(), encoded.into());
        fill(root, json!({"data": data}));
    }
    fill(root, json!({"type": "Opaque"}));
}

fn role_binding(root: &mut Fields) {
    let group = json!({"apiGroup": "rbac.authorization.k8s.io"});
    for subject in items(root, "subjects").filter(|subject| text(subject, "kind") != "ServiceAccount") {
        fill(subject, group.clone());
    }
    fill(root, json!({"roleRef": group}));
}

fn spec_defaults(kind: &str, spec: &mut Fields) {
    match kind {
        "Pod" => return bare_pod(spec),
        "Service" => return service(spec),
        "NetworkPolicy" => return network_policy(spec),
        "PersistentVolumeClaim" => return fill(spec, json!({"volumeMode": "Filesystem"})),
        "CronJob" => {
            fill(spec, json!({"successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1}));
            fill(spec, json!({"concurrencyPolicy": "Allow", "suspend": false}));
            return inner_spec(spec, "jobTemplate").into_iter().for_each(template);
        }
        "Job" => {
            if !spec.contains_key("parallelism") {
                fill(spec, json!({"completions": 1}));
            }
            fill(spec, json!({"parallelism": 1, "backoffLimit": 6, "completionMode": "NonIndexed", "suspend": false}));
        }
        "Deployment" => {
            rolling_update(spec, "strategy", json!({"maxUnavailable": "25%", "maxSurge": "25%"}));
            fill(spec, json!({"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600}));
        }
        "DaemonSet" => {
            rolling_update(spec, "updateStrategy", json!({"maxUnavailable": 1, "maxSurge": 0}));
            fill(spec, json!({"revisionHistoryLimit": 10}));
        }
        "StatefulSet" => {
            rolling_update(spec, "updateStrategy", json!({"partition": 0}));
            for claim in items(spec, "volumeClaimTemplates") {
                fill(claim, json!({"spec": {"volumeMode": "Filesystem"}}));
            }
            fill(
                spec,
                json!({"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"}}),
            );
            fill(
                spec,
                json!({"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady", "serviceName": ""}),
            );
        }
        "ReplicaSet" | "ReplicationController" => fill(spec, json!({"replicas": 1})),
        "HorizontalPodAutoscaler" => return fill(spec, json!({"minReplicas": 1})),
        _ => return,
    }
    template(spec);
}

fn rolling_update(spec: &mut Fields, name: &str, defaults: Json) {
    fill(spec, json!({name: {"type": "RollingUpdate"}}));
    if let Some(strategy) = child(spec, name).filter(|strategy| text(strategy, "type") == "RollingUpdate") {
        fill(strategy, json!({"rollingUpdate": defaults}));
    }
}

/// The `spec` of a template, which always has metadata.
fn inner_spec<'j>(spec: &'j mut Fields, template: &str) -> Option<&'j mut Fields> {
    fill_at(spec, template, json!({"metadata": {}}));
    child(child(spec, template)?, "spec")
}

fn template(spec: &mut Fields) {
    inner_spec(spec, "template").into_iter().for_each(pod);
}

/// Only a Pod gets these, not a template.
fn bare_pod(spec: &mut Fields) {
    for list in ["containers", "initContainers"] {
        for resources in items(spec, list).filter_map(|container| child(container, "resources")) {
            if let Some(limits) = resources.get("limits").cloned() {
                fill(resources, json!({"requests": limits}));
            }
        }
    }
    fill(spec, json!({"enableServiceLinks": true, "serviceAccountName": "default"}));
    pod(spec);
}

fn pod(spec: &mut Fields) {
    for list in ["containers", "initContainers"] {
        items(spec, list).for_each(container);
    }
    for volume in items(spec, "volumes") {
        for source in ["secret", "configMap", "projected", "downwardAPI"] {
            fill_at(volume, source, json!({"defaultMode": 0o644}));
        }
        fill_at(volume, "hostPath", json!({"type": ""}));
        if volume.len() == 1 {
            fill(volume, json!({"emptyDir": {}}));
        }
    }
    if let Some(account) = spec.get("serviceAccountName").or(spec.get("serviceAccount")).cloned() {
        fill(spec, json!({"serviceAccountName": account, "serviceAccount": account}));
    }
    fill(spec, json!({"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler"}));
    fill(spec, json!({"securityContext": {}, "terminationGracePeriodSeconds": 30}));
}

fn container(container: &mut Fields) {
    let image = text(container, "image");
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    let is_latest = tag.map_or(digest.is_empty(), |tag| tag == "latest");
    fill(container, json!({"imagePullPolicy": if is_latest { "Always" } else { "IfNotPresent" }, "resources": {}}));
    fill(container, json!({"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}));
    items(container, "ports").for_each(|port| fill(port, json!({"protocol": "TCP"})));
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = child(container, name) else { continue };
        fill(probe, json!({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}));
        fill_at(probe, "httpGet", json!({"path": "/", "scheme": "HTTP"}));
    }
}

fn service(spec: &mut Fields) {
    fill(spec, json!({"type": "ClusterIP", "sessionAffinity": "None"}));
    for port in items(spec, "ports") {
        let number = port.get("port").cloned();
        fill(port, json!({"protocol": "TCP", "targetPort": number}));
    }
    if matches!(text(spec, "type"), "NodePort" | "LoadBalancer") {
        fill(spec, json!({"externalTrafficPolicy": "Cluster"}));
    }
    if text(spec, "type") == "LoadBalancer" {
        fill(spec, json!({"allocateLoadBalancerNodePorts": true}));
    }
    if text(spec, "type") != "ExternalName" {
        fill(spec, json!({"internalTrafficPolicy": "Cluster"}));
    }
}

fn network_policy(spec: &mut Fields) {
    for direction in ["ingress", "egress"] {
        for port in items(spec, direction).flat_map(|rule| items(rule, "ports")) {
            fill(port, json!({"protocol": "TCP"}));
        }
    }
    let types: &[&str] = if spec.contains_key("egress") { &["Ingress", "Egress"] } else { &["Ingress"] };
    fill(spec, json!({"policyTypes": types, "podSelector": {}}));
}
