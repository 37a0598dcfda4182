//! PersistentVolumeClaims, and the templates of claims.

use super::{VOLUME_MODES, access_modes, size};
use crate::checks::Cursor;
use crate::checks::api::CONFLICT;
use crate::checks::api::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use crate::checks::api::selector::label_selector;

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
