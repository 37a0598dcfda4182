//! The pods that the built-in controllers make, and how many.

use serde_json::{Value as Json, json};

use super::defaults;
use super::workload::pod_of;
use crate::common::model::Object;
use crate::text::yaml::Node;

/// Whether Kubernetes itself makes pods of an object, from nothing but its template.
pub fn is_workload(group: &str, kind: &str) -> bool {
    match group {
        "" => matches!(kind, "Pod" | "ReplicationController"),
        "apps" => matches!(kind, "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet"),
        "batch" => matches!(kind, "Job" | "CronJob"),
        _ => false,
    }
}

/// The template of a built-in workload; for a Pod, its root.
pub fn template(workload: &Object) -> Option<Node<'_>> {
    if is_workload(workload.group(), workload.kind()) { pod_of(workload) } else { None }
}

/// A container's own setting comes before its pod's.
pub fn security_setting<'a>(spec: Node<'a>, container: Node<'a>, key: &str) -> Option<Node<'a>> {
    [container, spec].into_iter().find_map(|it| it.dig(&["securityContext", key]).filter(|it| !it.is_null()))
}

/// How many pods it runs at one time, at least: a DaemonSet has one, and a number that is not known is none.
pub fn replicas(workload: &Object) -> i64 {
    let Some(spec) = workload.root().get("spec") else { return 0 };
    let number = |key| spec.get(key).filter(|it| !it.is_null()).map_or(1, |it| it.as_int().unwrap_or(0).max(0));
    match workload.kind() {
        _ if spec.get("suspend").and_then(Node::as_bool) == Some(true) => 0,
        "Job" => number("parallelism").min(number("completions")).min(1),
        "Pod" | "DaemonSet" | "CronJob" => 1,
        _ => number("replicas"),
    }
}

/// Whether a Deployment of that size must start a new pod before it may stop an old one.
pub fn must_surge(deployment: &Object, replicas: i64) -> bool {
    let strategy = deployment.root().dig(&["spec", "strategy"]);
    if deployment.kind() != "Deployment" || strategy.is_some_and(|it| it.str_at("type") == "Recreate") {
        return false;
    }
    let written = |key| strategy?.dig(&["rollingUpdate", key]).filter(|it| !it.is_null()).map(Node::spelling);
    let unavailable = written("maxUnavailable").unwrap_or("25%");
    let unavailable = match unavailable.strip_suffix('%') {
        Some(percent) => percent.parse::<i64>().map(|percent| percent.saturating_mul(replicas) / 100),
        None => unavailable.parse(),
    };
    // With neither a surge nor an unavailable pod allowed, the controller takes one pod down.
    replicas > 0 && unavailable == Ok(0) && !matches!(written("maxSurge"), Some("0" | "0%"))
}

/// A pod of a workload as the server's admission gets it. Below `spec`, its fields have the paths of the template's.
pub fn made_by(workload: &Object, namespace: &str, minor: u8) -> Option<Json> {
    let template = template(workload)?;
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {}, "spec": template.get("spec")?.to_json()});
    let metadata = &mut pod["metadata"];
    for key in ["labels", "annotations", "finalizers"] {
        if let Some(written) = template.dig(&["metadata", key]) {
            metadata[key] = written.to_json();
        }
    }
    if !namespace.is_empty() {
        metadata["namespace"] = namespace.into();
    }
    let (owner, labels): (_, &[&str]) = match workload.kind() {
        "Deployment" => ("ReplicaSet", &["pod-template-hash"]),
        "StatefulSet" => (
            "StatefulSet",
            &["controller-revision-hash", "statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index"],
        ),
        "DaemonSet" => ("DaemonSet", &["controller-revision-hash", "pod-template-generation"]),
        "Job" | "CronJob" => (
            "Job",
            &["job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"],
        ),
        other => (other, &[]),
    };
    if owner == "Pod" {
        metadata["name"] = workload.name().into();
    } else {
        metadata["generateName"] = format!("{}-", workload.name()).into();
        let reference = json!({"apiVersion": workload.api_version(), "kind": owner, "name": workload.name(), "uid": "0", "controller": true});
        metadata["ownerReferences"] = json!([reference]);
    }
    if metadata["labels"].is_null() || metadata["labels"].is_object() {
        for label in labels {
            metadata["labels"][label] = "0".into();
        }
    }
    if workload.kind() == "StatefulSet" {
        add_claims(workload, &mut pod["spec"]);
    }
    Some(defaults::applied(&Object::from_json(&pod)?, minor))
}

/// Adds what the default admission plugins put into a pod before a policy sees it: tolerations, and the token's volume.
pub fn add_admitted(pod: &mut Json) {
    let Some(spec) = pod.get_mut("spec").and_then(Json::as_object_mut) else { return };
    let has_token = spec.get("automountServiceAccountToken") != Some(&Json::Bool(false));
    if let Some(tolerations) = spec.entry("tolerations").or_insert(json!([])).as_array_mut() {
        for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
            let tolerates = |it: &Json| {
                (it["key"] == key || it["key"].is_null()) && (it["effect"] == "NoExecute" || it["effect"].is_null())
            };
            if !tolerations.iter().any(tolerates) {
                tolerations
                    .push(json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}));
            }
        }
    }
    // The ServiceAccount can switch the token off too, so only the lists are made sure of.
    if has_token {
        spec.entry("volumes").or_insert(json!([]));
        for list in ["containers", "initContainers"] {
            for container in
                spec.get_mut(list).and_then(Json::as_array_mut).into_iter().flatten().filter_map(Json::as_object_mut)
            {
                container.entry("volumeMounts").or_insert(json!([]));
            }
        }
    }
}

/// A pod from [`add_admitted`] with the volume of its token. `None` if the pod itself turns the token off.
pub fn with_token(pod: &Json) -> Option<Json> {
    const NAME: &str = "kube-api-access-xxxxx";
    if pod["spec"]["automountServiceAccountToken"] == false {
        return None;
    }
    let mut pod = pod.clone();
    let source = json!({"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}});
    pod.pointer_mut("/spec/volumes")?.as_array_mut()?.push(json!({"name": NAME, "projected": {"sources": [source]}}));
    let mount = json!({"name": NAME, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true});
    for list in ["containers", "initContainers"] {
        for container in pod["spec"].get_mut(list).and_then(Json::as_array_mut).into_iter().flatten() {
            container.get_mut("volumeMounts")?.as_array_mut()?.push(mount.clone());
        }
    }
    Some(pod)
}

/// The value of a PriorityClass that every cluster has.
pub fn system_priority(name: &str) -> Option<i64> {
    match name {
        "system-cluster-critical" => Some(2_000_000_000),
        "system-node-critical" => Some(2_000_001_000),
        _ => None,
    }
}

pub fn claim_templates(workload: &Object) -> impl Iterator<Item = Node<'_>> + Clone {
    workload.root().get("spec").into_iter().flat_map(|spec| spec.items_at("volumeClaimTemplates"))
}

pub fn name_of(claim_template: Node<'_>) -> &str {
    claim_template.get("metadata").map_or("", |metadata| metadata.str_at("name"))
}

/// A StatefulSet's controller names the pod, and gives it a volume for each claim template.
fn add_claims(set: &Object, spec: &mut Json) {
    let mut volumes = spec["volumes"].as_array().cloned().unwrap_or_default();
    for name in claim_templates(set).map(name_of) {
        let volume = json!({"name": name, "persistentVolumeClaim": {"claimName": format!("{name}-{}-0", set.name())}});
        match volumes.iter_mut().find(|written| written["name"] == name) {
            Some(written) => *written = volume,
            None => volumes.push(volume),
        }
    }
    (spec["volumes"], spec["hostname"], spec["subdomain"]) = (volumes.into(), Json::Null, Json::Null);
}
