//! Where the pods of an object are described.

use crate::model::Object;
use crate::yaml::Node;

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

pub fn is_pod(node: Node<'_>) -> bool {
    node.dig(&["spec", "containers"]).is_some_and(Node::is_list)
}

/// The containers of a pod, of all three sorts.
pub fn containers(pod: Node<'_>) -> impl Iterator<Item = Node<'_>> + Clone {
    let spec = pod.get("spec");
    let lists = ["initContainers", "containers", "ephemeralContainers"].into_iter();
    lists.filter_map(move |list| spec?.get(list)).flat_map(Node::items)
}

/// The items of the list under a key.
pub fn items_at<'a>(node: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> + Clone + use<'a> {
    node.get(key).into_iter().flat_map(Node::items)
}

/// Text that holds every string of the object, as written. `None` for an item of a list,
/// whose document is that of all the other items too.
pub fn written_text(object: &Object) -> Option<&str> {
    object.root().parent().is_none().then(|| object.document().text())
}
