//! Where the pods of an object are described.

use crate::common::model::Object;
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::text::yaml::Node;

/// The map that holds the `metadata` and `spec` of the pods that an object runs: for a Pod, its root.
/// A custom resource counts if it keeps one where a Deployment does, as a Rollout or a Knative Service does.
pub fn pod_of(object: &Object) -> Option<Node<'_>> {
    let root = object.root();
    let pod = match object.kind() {
        "Pod" => root,
        "CronJob" => root.dig(&["spec", "jobTemplate", "spec", "template"])?,
        _ => root.dig(&["spec", "template"])?,
    };
    is_pod(pod).then_some(pod)
}

/// Visits every pod template in an object. A custom resource may hold several, at any depth of its spec.
pub fn each_template<'a>(object: &'a Object, visit: &mut impl FnMut(Node<'a>)) {
    let template = match (object.group(), object.kind(), object.root().get("spec")) {
        // Knative's template counts even without containers.
        ("serving.knative.dev", _, Some(spec)) => spec.get("template"),
        (group, _, Some(spec)) if !is_builtin_group(group) => return each_pod_below(spec, visit),
        (_, "PodTemplate", _) => object.root().get("template"),
        (_, "Pod", _) => None,
        _ => pod_of(object),
    };
    if let Some(template) = template {
        visit(template);
    }
}

fn each_pod_below<'a>(node: Node<'a>, visit: &mut impl FnMut(Node<'a>)) {
    if is_pod(node) {
        return visit(node);
    }
    for child in node.items().chain(node.entries().map(|(_, value)| value)) {
        each_pod_below(child, visit);
    }
}

fn is_pod(node: Node<'_>) -> bool {
    node.dig(&["spec", "containers"]).is_some_and(Node::is_list)
}

/// The containers of a pod, of all three sorts.
pub fn containers(pod: Node<'_>) -> impl Iterator<Item = Node<'_>> + Clone {
    let spec = pod.get("spec");
    let lists = ["initContainers", "containers", "ephemeralContainers"].into_iter();
    lists.filter_map(move |list| spec?.get(list)).flat_map(Node::items)
}

/// Text that holds every string of the object, as written. `None` for an item of a list,
/// whose document is that of all the other items too.
pub fn written_text(object: &Object) -> Option<&str> {
    object.root().parent().is_none().then(|| object.document().text())
}

/// The name and number of each port of a pod's containers.
pub fn declared_ports(pod: Node<'_>) -> impl Iterator<Item = (&str, i64)> {
    let ports = containers(pod).flat_map(|container| container.items_at("ports"));
    ports.filter_map(|port| Some((port.str_at("name"), port.get("containerPort")?.as_int()?)))
}

/// The `httpGet`, `tcpSocket` or `grpc` of each probe of a container.
pub fn probe_actions(container: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let probes = container.entries().filter(|(key, _)| key.ends_with("Probe")).flat_map(|(_, probe)| probe.entries());
    probes.filter(|(key, _)| matches!(*key, "httpGet" | "tcpSocket" | "grpc")).map(|(_, action)| action)
}
