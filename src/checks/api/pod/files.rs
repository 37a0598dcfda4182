//! The volumes whose files the kubelet writes: ConfigMaps, Secrets, the downward API and projections.

use super::env;
use crate::checks::Cursor;
use crate::checks::api::INVALID;
use crate::checks::api::formats::{DOMAIN_PREFIXED_PATH, Format, RELATIVE_PATH};
use crate::checks::api::seen::Seen;
use crate::checks::api::selector::label_selector;
use crate::common::model::Fault;
use crate::text::syntax::names::shape;

const POD_FIELDS: &[&str] =
    &["metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations"];
const PROJECTIONS: &[&str] =
    &["secret", "configMap", "downwardAPI", "serviceAccountToken", "clusterTrustBundle", "podCertificate"];
const CERTIFICATE_PATHS: [&str; 3] = ["credentialBundlePath", "keyPath", "certificateChainPath"];

/// The kubelet keeps its own files under names that start with two dots.
static FILE_PATH: Format = Format {
    check: |path| (RELATIVE_PATH.check)(path).and(shape(!path.starts_with(".."), "it starts with '..'")),
    ..RELATIVE_PATH
};

pub fn volume(kind: &str, source: Cursor<'_>) {
    mode(source.at("defaultMode"));
    match kind {
        "secret" => keys(source, "secretName"),
        "configMap" => keys(source, "name"),
        "downwardAPI" => source.at("items").optional().each(downward_file),
        _ => projections(source.at("sources")),
    }
}

fn mode(field: Cursor<'_>) {
    field.optional().test(|field| {
        let mode = field.int().filter(|mode| !(0..=0o777).contains(mode))?;
        let help = match i64::from_str_radix(&mode.to_string(), 8) {
            Ok(meant @ 0..=0o777) => format!("without a leading zero it is decimal: write 0{mode} in YAML, or {meant}"),
            _ => "use a mode from 0 to 0777".into(),
        };
        Some(Fault::new(&INVALID, format!("{mode} is not a file mode")).help(help))
    });
}

fn file(item: Cursor<'_>) {
    item.at("path").required().format(&FILE_PATH);
    mode(item.at("mode"));
}

fn keys(source: Cursor<'_>, name_field: &'static str) {
    source.at(name_field).required();
    for item in source.at("items").items() {
        item.at("key").required();
        file(item);
    }
}

fn downward_file(item: Cursor<'_>) {
    file(item);
    match item.exactly_one_of(&["fieldRef", "resourceFieldRef"]) {
        Some(("fieldRef", reference)) => env::field_ref(reference, POD_FIELDS),
        Some((_, reference)) => {
            reference.at("containerName").required();
            env::resource_field_ref(reference);
        }
        None => {}
    }
}

fn projections<'a>(sources: Cursor<'a>) {
    let kinds = if sources.since(37) { PROJECTIONS } else { &PROJECTIONS[..4] };
    let mut paths = Seen::new();
    for (kind, source) in sources.items().filter_map(|source| source.at_most_one_of(kinds)) {
        match kind {
            "serviceAccountToken" => {
                source.at("expirationSeconds").if_set().range(600..=1 << 32);
                source.at("path").required().format(&FILE_PATH);
            }
            "clusterTrustBundle" => trust_bundle(source, &mut paths),
            "podCertificate" => certificate(source, &mut paths),
            "downwardAPI" => source.at("items").optional().each(downward_file),
            _ => keys(source, "name"),
        }
        for item in source.at("items").items() {
            item.at("path").optional().unique(&mut paths);
        }
    }
}

fn trust_bundle<'a>(source: Cursor<'a>, paths: &mut Seen<&'a str>) {
    source.at("path").required().format(&FILE_PATH).unique(paths);
    match source.exactly_one_of(&["name", "signerName"]) {
        Some(("name", name)) => {
            name.required();
            source.at("labelSelector").if_set().forbidden("next to name");
        }
        Some((_, signer)) => {
            signer.required().format(&DOMAIN_PREFIXED_PATH);
            label_selector(source.at("labelSelector"));
        }
        None => {}
    }
}

fn certificate<'a>(source: Cursor<'a>, paths: &mut Seen<&'a str>) {
    source.at("signerName").required().format(&DOMAIN_PREFIXED_PATH);
    source.at("keyType").required().one_of(&["RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"]);
    source.at("maxExpirationSeconds").if_set().range(3600..=91 * 24 * 3600);
    source.needs_one_of(&CERTIFICATE_PATHS);
    for field in CERTIFICATE_PATHS {
        source.at(field).optional().format(&FILE_PATH).unique(paths);
    }
}
