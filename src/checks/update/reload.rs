//! Whether running pods notice that a ConfigMap has changed.

use std::collections::BTreeSet;

use crate::common::model::Object;
use crate::kubernetes::workload::{containers, pod_of};
use crate::text::yaml::Node;

/// The annotations of controllers that restart a workload when its ConfigMaps change.
const RELOADERS: [&str; 2] = ["reloader.stakater.com/", "wave.pusher.com/"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    /// The kubelet renews the files of a volume. The program may or may not read them again.
    Files,
    /// A container keeps its variables, and a file that is mounted by `subPath`, until it ends.
    AtStart,
}

/// Whether its pods run until its template changes, and are then replaced.
pub fn rolls(workload: &Object) -> bool {
    let strategy = workload.root().dig(&["spec", "updateStrategy", "type"]).and_then(Node::as_str);
    matches!(workload.kind(), "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout") && strategy != Some("OnDelete")
}

/// How a workload reads one of these keys of a ConfigMap. `None` if it does not, or if something reloads it.
pub fn reading(workload: &Object, config_map: &str, keys: &[&str]) -> Option<Reading> {
    let pod = pod_of(workload)?;
    let annotations = [workload.root(), pod].into_iter().filter_map(|it| it.dig(&["metadata", "annotations"]));
    let is_reloaded = annotations.flat_map(Node::entries).any(|(key, _)| RELOADERS.iter().any(|it| key.contains(it)));
    if !rolls(workload) || is_reloaded || workload.root().dig(&["spec", "replicas"]).and_then(Node::as_int) == Some(0) {
        return None;
    }
    let is_it = |reference: &Node<'_>| reference.str_at("name") == config_map;
    let mut found = None;
    for container in containers(pod) {
        let by_key = container.items_at("env").filter_map(|it| it.dig(&["valueFrom", "configMapKeyRef"]));
        if by_key.filter(is_it).any(|reference| keys.contains(&reference.str_at("key")))
            || container.items_at("envFrom").filter_map(|it| it.get("configMapRef")).any(|it| is_it(&it))
        {
            return Some(Reading::AtStart);
        }
    }
    for volume in pod.get("spec")?.items_at("volumes") {
        let projected = volume.get("projected").into_iter().flat_map(|it| it.items_at("sources"));
        for source in projected.chain([volume]).filter_map(|it| it.get("configMap")).filter(is_it) {
            let mut files = keys.to_vec();
            if source.items_at("items").next().is_some() {
                let items = source.items_at("items").filter(|item| keys.contains(&item.str_at("key")));
                files = items.map(|item| item.str_at("path")).collect();
            }
            let mounts = containers(pod).flat_map(|container| container.items_at("volumeMounts"));
            for mount in mounts.filter(|mount| mount.str_at("name") == volume.str_at("name")) {
                found = found.max(match mount.str_at("subPath") {
                    "" if !files.is_empty() => Some(Reading::Files),
                    file if files.contains(&file) => Some(Reading::AtStart),
                    _ => None,
                });
            }
        }
    }
    // A sidecar that tells the program to read its files again.
    let has_sidecar = containers(pod).any(|container| container.str_at("image").contains("reload"));
    if has_sidecar && found == Some(Reading::Files) { None } else { found }
}

/// The names of the ConfigMaps that the pods of a workload read.
pub fn config_maps(workload: &Object) -> BTreeSet<&str> {
    let (mut names, mut pending) = (BTreeSet::new(), Vec::from_iter(pod_of(workload)));
    while let Some(node) = pending.pop() {
        pending.extend(node.items());
        for (key, child) in node.entries() {
            names.extend(key.starts_with("configMap").then(|| child.str_at("name")));
            pending.push(child);
        }
    }
    names
}
