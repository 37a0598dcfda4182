//! The images that a pod pulls, and what it needs of each.

use crate::common::model::Object;
use crate::kubernetes::pod;
use crate::kubernetes::workload::{containers, pod_of};
use crate::text::syntax::image::Reference;
use crate::text::yaml::Node;

const ARCHITECTURE_LABELS: [&str; 2] = ["kubernetes.io/arch", "beta.kubernetes.io/arch"];

/// Equal pulls get the same answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pull {
    pub image: Reference,
    /// Those of the nodes that the pod selects. Empty for any.
    pub architectures: Vec<String>,
    /// `runAsNonRoot` is set and `runAsUser` is not, so the kubelet looks at the image's user.
    pub needs_non_root: bool,
}

/// Each with the field that names its image.
pub fn pulls(object: &Object) -> Vec<(Node<'_>, Pull)> {
    let Some((template, spec)) = pod_of(object).and_then(|pod| Some((pod, pod.get("spec")?))) else {
        return Vec::new();
    };
    // OpenShift replaces these images with those of an ImageStream.
    if object.annotation("image.openshift.io/triggers").is_some() || object.group() == "apps.openshift.io" {
        return Vec::new();
    }
    // An operator may change the pods of its own resources.
    let is_final = pod::is_workload(object.group(), object.kind());
    let is_for_windows = spec.dig(&["os", "name"]).or(spec.dig(&["nodeSelector", "kubernetes.io/os"]));
    let is_for_windows = is_for_windows.is_some_and(|name| name.spelling() == "windows");
    let architectures = if is_final { architectures(spec) } else { Vec::new() };

    let mut all = Vec::new();
    for container in containers(template).filter(|container| container.str_at("imagePullPolicy") != "Never") {
        let setting = |key| pod::security_setting(spec, container, key);
        let needs_non_root = is_final
            && !is_for_windows
            && setting("runAsNonRoot").and_then(Node::as_bool) == Some(true)
            && setting("runAsUser").is_none();
        if let Some((field, image)) = image_at(container, "image") {
            all.push((field, Pull { image, architectures: architectures.clone(), needs_non_root }));
        }
    }
    let volumes = spec.items_at("volumes").filter_map(|volume| volume.get("image"));
    for volume in volumes.filter(|volume| volume.str_at("pullPolicy") != "Never") {
        if let Some((field, image)) = image_at(volume, "reference") {
            all.push((field, Pull { image, architectures: Vec::new(), needs_non_root: false }));
        }
    }
    all
}

fn image_at<'a>(parent: Node<'a>, key: &str) -> Option<(Node<'a>, Reference)> {
    // Istio's webhook replaces the image `auto`.
    let field = parent.get(key).filter(|field| field.as_str() != Some("auto"))?;
    Some((field, Reference::parse(field.as_str()?)?))
}

fn architectures(spec: Node<'_>) -> Vec<String> {
    let selected = ARCHITECTURE_LABELS.iter().find_map(|label| spec.dig(&["nodeSelector", label]));
    let names = selected.map(|name| vec![name.spelling()]).or_else(|| by_affinity(spec)).unwrap_or_default();
    if names.iter().any(|name| name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric())) {
        return Vec::new();
    }
    let mut names: Vec<_> = names.into_iter().map(String::from).collect();
    names.sort();
    names.dedup();
    names
}

/// A node must match one term, so a term that names no architecture admits all.
fn by_affinity(spec: Node<'_>) -> Option<Vec<&str>> {
    let required = spec.dig(&["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"])?;
    let mut names = Vec::new();
    for term in required.items_at("nodeSelectorTerms") {
        let is_on_architecture =
            |it: &Node<'_>| ARCHITECTURE_LABELS.contains(&it.str_at("key")) && it.str_at("operator") == "In";
        names
            .extend(term.items_at("matchExpressions").find(is_on_architecture)?.items_at("values").map(Node::spelling));
    }
    Some(names)
}
