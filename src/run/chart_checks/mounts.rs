//! Claims and volumes that no container mounts.

use crate::checks::chart::UNMOUNTED;
use crate::common::model::{Fault, HELM_HOOK, Object, Render};
use crate::kubernetes::pod;
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::kubernetes::workload::{containers, pod_of};
use crate::render::replay::Schemas;
use crate::text::yaml::Node;

const CLAIM: &str = "PersistentVolumeClaim";

/// A volume or a claim template of a workload.
pub struct Volume<'a> {
    /// Its `name`.
    pub name: Node<'a>,
    pub is_claim: bool,
    /// The names of the containers that mount it.
    pub users: Vec<&'a str>,
}

pub fn volumes(workload: &Object) -> Vec<Volume<'_>> {
    let Some(pod) = pod_of(workload) else { return Vec::new() };
    let listed = pod.get("spec").into_iter().flat_map(|spec| spec.items_at("volumes"));
    let listed = listed.map(|volume| (volume.get("name"), volume.get("persistentVolumeClaim").is_some()));
    let templates = pod::claim_templates(workload).map(|claim| (claim.dig(&["metadata", "name"]), true));
    let mut found = Vec::new();
    for (name, is_claim) in listed.chain(templates) {
        let Some(name) = name else { continue };
        let mounts = |container: &Node<'_>| {
            let mut all = container.items_at("volumeMounts").chain(container.items_at("volumeDevices"));
            all.any(|mount| mount.get("name").is_some_and(|it| it.spelling() == name.spelling()))
        };
        let users = containers(pod).filter(mounts).map(|container| container.str_at("name")).collect();
        found.push(Volume { name, is_claim, users });
    }
    found
}

pub fn unmounted(workload: &Object, volume: &Volume<'_>) -> Fault {
    let loss = if volume.is_claim { ", so no data is kept in its claim" } else { "" };
    Fault::new(&UNMOUNTED, format!("no container mounts the volume {:.120}{loss}", volume.name.spelling()))
        .help("add the mount, or put the volume under the same condition as its mount")
        .at(volume.name.path_from(workload.root()))
}

/// Of a release that is deployed alone.
pub fn idle_claims(render: &Render) -> Vec<(Object, Fault)> {
    let words = [CLAIM, "volumeClaimTemplates"];
    if !render.is_whole() || !render.sources.iter().any(|it| words.iter().any(|word| it.text().contains(word))) {
        return Vec::new();
    }
    let objects: Vec<_> = Schemas::Skipped.objects(render).collect();
    // Without a workload, the chart makes its claims for others.
    if !objects.iter().any(|object| pod_of(object).is_some() && object.annotation(HELM_HOOK).is_none()) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for object in &objects {
        for volume in volumes(object).iter().filter(|volume| volume.is_claim && volume.users.is_empty()) {
            found.push((object.clone(), unmounted(object, volume)));
        }
        if object.kind() == CLAIM
            && let Some(name) = object.root().dig(&["metadata", "name"])
            && !objects.iter().any(|other| may_use(other, object.name()))
        {
            let fault =
                Fault::new(&UNMOUNTED, format!("no pod of the release mounts the claim {:.120}", object.name()))
                    .help("give a pod a volume for it, or make the claim only under the same condition as that volume");
            found.push((object.clone(), fault.at(name.path_from(object.root()))));
        }
    }
    found
}

/// A program that starts pods of its own gets the claim's name in a custom resource, a file or its environment.
fn may_use(object: &Object, claim: &str) -> bool {
    fn mentions(node: Node<'_>, claim: &str) -> bool {
        node.as_str().is_some_and(|text| text.contains(claim))
            || node.items().chain(node.entries().map(|(_, value)| value)).any(|child| mentions(child, claim))
    }
    let root = object.root();
    let Some(pod) = pod_of(object) else {
        let may_configure = !is_builtin_group(object.group()) || matches!(object.kind(), "ConfigMap" | "Secret");
        return may_configure && root.entries().any(|(key, value)| key != "metadata" && mentions(value, claim));
    };
    let mut listed = pod.get("spec").into_iter().flat_map(|spec| spec.items_at("volumes"));
    let settings = |container| ["env", "args", "command"].into_iter().filter_map(move |key| Node::get(container, key));
    let made_by = |template| claim.starts_with(&format!("{}-{}-", pod::name_of(template), object.name()));
    listed.any(|volume| volume.get("persistentVolumeClaim").is_some_and(|it| it.str_at("claimName") == claim))
        || pod::claim_templates(object).any(made_by)
        || containers(pod).flat_map(settings).any(|setting| mentions(setting, claim))
}
