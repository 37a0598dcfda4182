//! Persistent volumes, their claims, and the storage systems that back them.

mod source;

pub use source::source;

use super::resources::quantity;
use super::{CONFLICT, INVALID, REQUIRED, selector};
use crate::checks::Cursor;
use crate::checks::api::formats::{CSI_DRIVER, DNS_LABEL, DNS_SUBDOMAIN, PATH_WITHOUT_BACKSTEPS};
use crate::checks::api::selector::label_selector;
use crate::text::syntax::quantity::Quantity;

const VOLUME_MODES: &[&str] = &["Filesystem", "Block"];

/// The fields of a volume's spec that are not its source.
const SETTINGS: &[&str] = &[
    "accessModes",
    "capacity",
    "claimRef",
    "mountOptions",
    "nodeAffinity",
    "persistentVolumeReclaimPolicy",
    "storageClassName",
    "volumeAttributesClassName",
    "volumeMode",
];

fn access_modes(modes: Cursor<'_>) {
    const MODES: &[&str] = &["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];
    modes.required().each(|mode| _ = mode.required().one_of(MODES));
    let is_exclusive = |mode: Cursor<'_>| mode.text() == "ReadWriteOncePod";
    if modes.items().any(is_exclusive) && !modes.items().all(is_exclusive) {
        modes.refuse(&CONFLICT, "ReadWriteOncePod is listed with another access mode", "list it alone");
    }
}

fn size(field: Cursor<'_>) {
    let is_positive = |field| quantity(field).is_none_or(|size| size > Quantity::ZERO);
    field.required().must(is_positive, "must be above zero", "use a size such as 1Gi");
}

pub fn claim(root: Cursor<'_>) {
    let spec = root.at("spec");
    // The server drops a reference into another namespace, and an old-style source of a kind it never knew.
    let reference = spec.at("dataSourceRef").present().filter(|reference| reference.at("namespace").is_zero());
    let source = spec.at("dataSource").present().filter(|source| {
        let kind = (source.at("apiGroup").text(), source.at("kind").text());
        reference.is_some()
            || matches!(kind, ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot"))
    });
    claim_spec(spec, source, reference);
}

pub fn claim_template_spec(spec: Cursor<'_>) {
    claim_spec(spec, spec.at("dataSource").present(), spec.at("dataSourceRef").present());
}

fn claim_spec(spec: Cursor<'_>, source: Option<Cursor<'_>>, reference: Option<Cursor<'_>>) {
    access_modes(spec.at("accessModes"));
    size(spec.at("resources").at("requests").at("storage"));
    label_selector(spec.at("selector"));
    spec.at("storageClassName").optional().format(&DNS_SUBDOMAIN);
    spec.at("volumeMode").if_set().one_of(VOLUME_MODES);
    spec.at("volumeAttributesClassName").optional().when(spec.since(34)).format(&DNS_SUBDOMAIN);
    for written in source.into_iter().chain(reference) {
        data_source(written);
    }

    let Some((source, reference)) = source.zip(reference) else { return };
    let is_same = source.at("apiGroup").str() == reference.at("apiGroup").str()
        && ["kind", "name"].into_iter().all(|field| source.at(field).text() == reference.at(field).text());
    if !is_same || !reference.at("namespace").is_zero() {
        source.refuse(&CONFLICT, "dataSource and dataSourceRef name different objects", "keep only dataSourceRef");
    }
}

fn data_source(source: Cursor<'_>) {
    let group = source.at("apiGroup");
    group.optional().format(&DNS_SUBDOMAIN);
    source.at("name").required();
    source.at("namespace").optional().format(&DNS_LABEL);
    source.at("kind").required().must(
        |kind| !group.is_zero() || kind.text() == "PersistentVolumeClaim",
        "must be PersistentVolumeClaim without an apiGroup",
        "set apiGroup, such as snapshot.storage.k8s.io for a VolumeSnapshot",
    );
}

pub fn volume(root: Cursor<'_>) {
    let spec = root.at("spec");
    common(spec);
    size(spec.at("capacity").at("storage"));
    for (name, amount) in spec.at("capacity").entries().filter(|(name, _)| *name != "storage") {
        amount.refuse(&INVALID, format!("a volume has no capacity of {name:?}"), "give only storage");
    }
    spec.at("storageClassName").optional().format(&DNS_SUBDOMAIN);
    let class = spec.at("volumeAttributesClassName").if_set().when(spec.since(34)).format(&DNS_SUBDOMAIN);
    class.forbidden_if(!spec.at("csi").is_set(), "on a volume that is not a csi volume");
    spec.at("volumeMode").if_set().one_of(VOLUME_MODES);
    spec.at("nodeAffinity").if_set().then(|affinity| affinity.at("required").required().then(selector::node_selector));

    let path = spec.at("hostPath").at("path").text();
    let is_root = path.starts_with('/') && path.split('/').all(|step| matches!(step, "" | "."));
    spec.at("persistentVolumeReclaimPolicy").optional().one_of(&["Retain", "Delete", "Recycle"]).must(
        |policy| !is_root || policy.text() != "Recycle",
        "the volume is the node's root folder",
        "use Retain",
    );
}

/// The spec of a migrated in-tree volume, as a VolumeAttachment carries it.
pub fn inline_volume_spec(spec: Cursor<'_>) {
    common(spec);
    spec.at("csi").required();
    for field in ["claimRef", "nodeAffinity", "storageClassName"] {
        spec.at(field).optional().forbidden("on an inline volume");
    }
    spec.at("capacity").if_set().forbidden_if(spec.at("capacity").len() > 0, "on an inline volume");
    spec.at("persistentVolumeReclaimPolicy").optional().one_of(&["Retain"]);
    spec.at("volumeMode").if_set().one_of(&["Filesystem"]);
}

fn common(spec: Cursor<'_>) {
    access_modes(spec.at("accessModes"));

    // The server overlooks a flexVolume next to one of the sources that it examines earlier.
    let flex = spec.at("flexVolume").present();
    if let Some(flex) = flex {
        source("flexVolume", flex);
    }
    match spec.sole(|field| field != "flexVolume" && !SETTINGS.contains(&field)) {
        Some((kind, chosen)) => {
            let is_examined_later = matches!(
                kind,
                "azureFile"
                    | "vsphereVolume"
                    | "photonPersistentDisk"
                    | "portworxVolume"
                    | "azureDisk"
                    | "scaleIO"
                    | "local"
                    | "storageos"
                    | "csi"
            );
            chosen.if_set().forbidden_if(flex.is_some() && is_examined_later, "next to flexVolume");
            persistent_source(kind, chosen, spec);
        }
        None if flex.is_none() => {
            spec.refuse(&REQUIRED, "the volume has no source", "add one such as csi, nfs or local")
        }
        None => {}
    }
}

/// Next to a pod's sources, these can name secrets in any namespace.
fn persistent_source(kind: &str, chosen: Cursor<'_>, spec: Cursor<'_>) {
    source(kind, chosen);
    let secret = chosen.at("secretRef").if_set();
    match kind {
        "csi" => csi(chosen),
        "local" => {
            chosen.at("path").required().format(&PATH_WITHOUT_BACKSTEPS);
            spec.at("nodeAffinity").required();
        }
        "cinder" | "storageos" => secret.then(|secret| _ = secret.at("namespace").required()),
        "glusterfs" => _ = chosen.at("endpointsNamespace").if_set().format(&DNS_LABEL),
        "azureFile" => chosen.at("secretNamespace").if_set().then(|namespace| _ = namespace.required()),
        "iscsi" => {
            secret.then(|secret| _ = secret.at("name").required());
            // The interface of a named initiator is called `VOLUME:PORTAL`, in 64 characters.
            let room = 63_usize.saturating_sub(spec.object().name().len());
            chosen.at("targetPortal").optional().when(chosen.at("initiatorName").is_set()).max_length(room);
        }
        _ => {}
    }
}

fn csi(csi: Cursor<'_>) {
    csi.at("driver").required().format(&CSI_DRIVER);
    csi.at("volumeHandle").required();
    for field in
        ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef"]
    {
        csi.at(field).if_set().then(|secret| {
            secret.at("name").required().format(&DNS_SUBDOMAIN);
            secret.at("namespace").required().format(&DNS_LABEL);
        });
    }
}
