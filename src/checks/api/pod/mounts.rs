//! Where a container attaches the pod's volumes.

use super::subject::Pod;
use crate::checks::Cursor;
use crate::checks::api::formats::{PATH_WITHOUT_BACKSTEPS, RELATIVE_PATH};
use crate::checks::api::seen::{Seen, SmallMap};

/// What a volume is made of, as far as mounts care.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backing {
    Claim,
    EmptyDir,
    Other,
    /// The server drops the volume and its mounts, since the feature is off.
    Dropped,
}

pub type Volumes<'a> = SmallMap<&'a str, Backing>;

/// What backs the volume that a field names. It is a fault if there is no such volume.
pub fn look_up<'a>(name: Cursor<'a>, volumes: &Volumes<'a>, pod: Pod<'a>) -> Option<Backing> {
    let backing = volumes.get(name.required().passed()?.str()?);
    if backing.is_none() {
        name.refers_to_nothing("volume", pod.spec.at("volumes").items().map(|volume| volume.at("name").text()));
    }
    backing
}

pub fn check<'a>(container: Cursor<'a>, volumes: &Volumes<'a>, pod: Pod<'a>) {
    let (mounts, devices) = (container.at("volumeMounts"), container.at("volumeDevices"));
    if mounts.len() + devices.len() == 0 {
        return;
    }
    let backing = |attachment: Cursor<'a>| look_up(attachment.at("name"), volumes, pod);
    let mut paths = Seen::new();
    for mount in mounts.items().filter(|mount| backing(*mount) != Some(Backing::Dropped)) {
        mount.at("mountPath").required().unique(&mut paths);
        options(mount, container);
    }
    if devices.len() == 0 {
        return;
    }
    let mut names = Seen::of(mounts.items().map(|mount| mount.at("name").text()));
    for device in devices.items() {
        let is_claim = backing(device).is_none_or(|backing| backing == Backing::Claim);
        let help = "use a persistentVolumeClaim or ephemeral volume, or move this to volumeMounts";
        let name = device.at("name").optional();
        name.must(|_| is_claim, "must be a claim to serve as a block device", help).unique(&mut names);
        device.at("devicePath").required().format(&PATH_WITHOUT_BACKSTEPS).unique(&mut paths);
    }
}

fn options(mount: Cursor<'_>, container: Cursor<'_>) {
    // Most mounts hold a name and a path, and nothing else.
    if mount.entries().all(|(field, _)| matches!(field, "name" | "mountPath" | "readOnly")) {
        return;
    }
    let (sub_path, propagation) = (mount.at("subPath"), mount.at("mountPropagation"));
    sub_path.optional().format(&RELATIVE_PATH);
    mount.at("subPathExpr").optional().forbidden_if(!sub_path.is_zero(), "next to subPath").format(&RELATIVE_PATH);

    let is_allowed =
        |mode: Cursor<'_>| mode.text() != "Bidirectional" || container.at("securityContext").at("privileged").is_true();
    let help = "set securityContext.privileged, or use HostToContainer";
    let mode = propagation.if_set().one_of(&["None", "HostToContainer", "Bidirectional"]);
    mode.must(is_allowed, "the container is not privileged", help);

    let recursive = mount.at("recursiveReadOnly");
    recursive
        .if_set()
        .when(mount.since(31))
        .one_of(&["Disabled", "IfPossible", "Enabled"])
        .when(recursive.text() != "Disabled")
        .forbidden_if(!mount.at("readOnly").is_true(), "without readOnly: true")
        .forbidden_if(propagation.text_or("None") != "None", "on a mount that propagates");
}
