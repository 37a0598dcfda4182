//! A pod's volumes, and the sources that only pods have.

use super::files;
use super::mounts::{Backing, Volumes};
use super::subject::{Holder, Pod};
use crate::checks::Cursor;
use crate::checks::api::formats::{CSI_DRIVER, DNS_LABEL, DNS_SUBDOMAIN, RELATIVE_PATH};
use crate::checks::api::resources::quantity;
use crate::checks::api::seen::Seen;
use crate::checks::api::{CONFLICT, NAME, metadata, storage};
use crate::text::syntax::names;
use crate::text::syntax::quantity::Quantity;

/// Checks the volumes, and returns what containers can mount.
pub fn check_all<'a>(pod: Pod<'a>) -> Volumes<'a> {
    let mut volumes = Volumes::new();
    if let Holder::StatefulSet { claim_templates } = pod.holder {
        for name in claim_templates.items().map(|claim| claim.at("metadata").at("name")) {
            name.required().format(&DNS_LABEL);
            volumes.add(name.text(), Backing::Claim);
        }
    }
    let mut names = Seen::new();
    for volume in pod.spec.at("volumes").items() {
        let name = volume.at("name");
        if volumes.contains(name.text()) && !names.contains(name.text()) {
            // A claim template replaces the volume of its name.
            continue;
        }
        if volume.at("image").is_set() && !volume.since(35) {
            continue;
        }
        name.required().unique(&mut names).format(&DNS_LABEL);
        volumes.add(name.text(), source(volume, pod));
    }
    for volume in pod.spec.at("volumes").items().filter(|volume| volume.at("image").is_set()) {
        volumes.add(volume.at("name").text(), Backing::Dropped);
    }
    if pod.is_instance() {
        generated_claims(pod);
    }
    volumes
}

/// A volume without a source is an `emptyDir`.
fn source(volume: Cursor<'_>, pod: Pod<'_>) -> Backing {
    let Some((kind, source)) = volume.sole(|field| field != "name") else { return Backing::EmptyDir };
    match kind {
        "configMap" | "secret" | "downwardAPI" | "projected" => files::volume(kind, source),
        "emptyDir" => {
            let is_size = |limit| quantity(limit).is_none_or(|size| size >= Quantity::ZERO);
            source.at("sizeLimit").if_set().must(is_size, "cannot be negative", "use a size such as 1Gi");
        }
        "persistentVolumeClaim" => _ = source.at("claimName").required(),
        "ephemeral" => source.at("volumeClaimTemplate").required().then(claim_template),
        "csi" => {
            source.at("driver").required().format(&CSI_DRIVER);
            if let Some(secret) = source.at("nodePublishSecretRef").present() {
                secret.at("name").required().format(&DNS_SUBDOMAIN);
            }
        }
        "gitRepo" => {
            source.at("repository").required();
            source.at("directory").optional().format(&RELATIVE_PATH);
        }
        "image" => {
            source.at("pullPolicy").optional().one_of(&["Always", "IfNotPresent", "Never"]);
            if pod.is_instance() {
                source.at("reference").required();
            }
        }
        _ => storage::source(kind, source),
    }
    match kind {
        "persistentVolumeClaim" | "ephemeral" => Backing::Claim,
        "emptyDir" => Backing::EmptyDir,
        _ => Backing::Other,
    }
}

fn claim_template(template: Cursor<'_>) {
    metadata::template(template.at("metadata"));
    for (field, value) in template.at("metadata").entries() {
        let rule = if field == "deletionGracePeriodSeconds" { value.if_set() } else { value.optional() };
        rule.forbidden_if(!matches!(field, "labels" | "annotations"), "on the template of an ephemeral volume");
    }
    storage::claim_template_spec(template.at("spec"));
}

/// An ephemeral volume's claim is called `POD-VOLUME`, and belongs to that volume alone.
fn generated_claims(pod: Pod<'_>) {
    let (pod_name, volumes) = (pod.metadata.at("name").text(), pod.spec.at("volumes").items());
    let ephemeral = volumes.clone().filter(|volume| volume.at("ephemeral").is_set()).map(|volume| volume.at("name"));
    for name in ephemeral.clone() {
        if let Err(flaw) = names::at_most(name.text(), 252_usize.saturating_sub(pod_name.len())) {
            let message = format!("the name is too long to follow the pod's in the name of its claim: {flaw}");
            name.refuse(&NAME, message, "shorten the name of the pod or of the volume");
        }
    }
    let generated = Seen::of(ephemeral.map(Cursor::text));
    for claim in volumes.map(|volume| volume.at("persistentVolumeClaim").at("claimName")) {
        let volume = claim.text().strip_prefix(pod_name).and_then(|rest| rest.strip_prefix('-'));
        if volume.is_some_and(|volume| generated.contains(volume)) {
            let message = format!("{} is the claim that an ephemeral volume of this pod creates", claim.shown());
            claim.refuse(&CONFLICT, message, "mount the ephemeral volume itself");
        }
    }
}
