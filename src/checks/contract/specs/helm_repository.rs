//! The `type` of a HelmRepository must fit its URL.

use super::super::spec::Spec;
use super::super::tables::delivery::FLUX;
use crate::checks::Cursor;

pub static SPEC: Spec = Spec {
    group: "source.toolkit.fluxcd.io",
    kinds: &["HelmRepository"],
    rule: FLUX.rule,
    consequence: "Flux fetches no chart from it",
    fields: &[],
    across,
};

fn across(spec: Cursor<'_>) {
    let url = spec.at("url");
    match spec.at("type").text_or("default") {
        "default" if url.text().starts_with("oci://") => {
            SPEC.refuse(url, "the URL is that of an OCI registry, but the type is not", "add `type: oci`");
        }
        "oci" if url.text().starts_with("http") => {
            SPEC.refuse(url, "the type is oci, but the URL is not", "start the URL with oci://, or remove `type`");
        }
        _ => {}
    }
}
