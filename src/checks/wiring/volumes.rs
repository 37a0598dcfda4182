//! Whether a claim can bind to the PersistentVolume that it names.

use super::neighbours::Neighbours;
use super::rules::VOLUME;
use crate::checks::facts::Fact;
use crate::checks::{Cursor, quoted};
use crate::common::model::{Fault, ObjectId};
use crate::text::path::FieldPath;
use crate::text::syntax::quantity::Quantity;
use crate::text::yaml::Node;

/// It reads no object.
pub fn is_named_by(near: &Neighbours<'_>, id: ObjectId) -> bool {
    let mut facts = near.cluster.index.facts(id).iter();
    facts.any(|fact| matches!(fact, Fact::Wants { kind, .. } if kind.name() == "PersistentVolume"))
}

pub fn check(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let claim = root.at("spec");
    let [(other, object)] = &near.named(("", "PersistentVolume"), "", claim.at("volumeName").text())[..] else {
        return;
    };
    let Some(volume) = object.root().get("spec").filter(|spec| !spec.written().contains('$')) else { return };
    if !near.cluster.are_together(id, *other) {
        return;
    }
    let report = |field: Cursor<'_>, key: &'static str, problem: String| {
        let fault = Fault::new(&VOLUME, format!("{} {problem}", object.identity()));
        let fault = fault.help("make the claim and the volume agree\nthe claim would stay Pending");
        field.report(fault.related("the volume", Some(*other), FieldPath::of(&["spec", key])));
    };
    // A volume that is reserved for a claim is bound to it without a look at the other fields.
    if let Some(holder) = volume.get("claimRef").filter(|holder| !holder.str_at("name").is_empty()) {
        let (namespace, name) = (holder.str_at("namespace"), holder.str_at("name"));
        let is_elsewhere = !namespace.is_empty() && near.cluster.is_placed(id) && namespace != near.namespace(id);
        if name != root.object().name() || is_elsewhere {
            report(
                claim.at("volumeName"),
                "claimRef",
                format!("is reserved for the claim {namespace:.80}/{name:.120}"),
            );
        }
        return;
    }
    let size = |field: Option<Node<'_>>| Quantity::parse(field?.spelling());
    let (request, capacity) =
        (claim.at("resources").at("requests").at("storage"), volume.dig(&["capacity", "storage"]));
    if size(request.node()).zip(size(capacity)).is_some_and(|(request, capacity)| request > capacity) {
        report(request, "capacity", format!("holds only {}", capacity.map_or("", Node::spelling)));
    }
    for mode in claim.at("accessModes").items() {
        if !volume.items_at("accessModes").any(|offered| offered.spelling() == mode.text()) {
            report(mode, "accessModes", format!("lacks the access mode {}", mode.shown()));
        }
    }
    // A claim without a class gets the cluster's default, which is not known here.
    let class = volume.str_at("storageClassName");
    let has_annotation = object.annotation("volume.beta.kubernetes.io/storage-class").is_some();
    if claim.at("storageClassName").str().is_some_and(|wanted| wanted != class) && !has_annotation {
        report(claim.at("storageClassName"), "storageClassName", format!("has the storage class {}", quoted(class)));
    }
    if (claim.at("volumeMode").text() == "Block") != (volume.str_at("volumeMode") == "Block") {
        report(claim.at("volumeMode"), "volumeMode", "has another volumeMode".into());
    }
}
