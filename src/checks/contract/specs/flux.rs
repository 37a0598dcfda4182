//! Fields of Flux's objects that their CRDs admit, and that cannot work.

use super::super::spec::Spec;
use super::super::tables::delivery::FLUX;
use crate::checks::Cursor;

pub static SOURCES: Spec = Spec {
    group: "source.toolkit.fluxcd.io",
    kinds: &["HelmRepository", "GitRepository"],
    rule: FLUX.rule,
    consequence: "Flux fetches nothing from it",
    fields: &[],
    across: source,
};

pub static IMAGE_POLICY: Spec = Spec {
    group: "image.toolkit.fluxcd.io",
    kinds: &["ImagePolicy"],
    rule: FLUX.rule,
    consequence: "Flux finds no tag",
    fields: &[],
    across: tag_filter,
};

/// Go expands a group that the pattern lacks to nothing.
fn tag_filter(spec: Cursor<'_>) {
    let (pattern, extract) = (spec.at("filterTags").at("pattern").text(), spec.at("filterTags").at("extract"));
    let Some(group) = extract.text().strip_prefix('$') else { return };
    let is_name = group.starts_with(char::is_alphabetic) && group.chars().all(|it| it.is_alphanumeric() || it == '_');
    if is_name && !pattern.is_empty() && !pattern.contains("${") && !pattern.contains(&format!("<{group}>")) {
        let help = format!("write `(?P<{group:.80}>...)` in the pattern, or remove `extract`");
        IMAGE_POLICY.refuse(extract, format!("the pattern has no group called {group:.80}"), &help);
    }
}

fn source(spec: Cursor<'_>) {
    if spec.object().kind() == "GitRepository" {
        let (reference, branch) = (spec.at("ref"), spec.at("ref").at("branch"));
        let is_used = ["name", "tag", "semver", "commit"].into_iter().all(|key| reference.at(key).is_zero());
        if is_used && branch.text().starts_with("refs/heads/") {
            let help = "write only the name of the branch, or use `ref.name`";
            SOURCES.refuse(branch, "Flux puts refs/heads/ before the branch once more", help);
        }
        return;
    }
    let url = spec.at("url");
    match spec.at("type").text_or("default") {
        "default" if url.text().starts_with("oci://") => {
            SOURCES.refuse(url, "the URL is that of an OCI registry, but the type is not", "add `type: oci`");
        }
        "oci" if url.text().starts_with("http") => {
            SOURCES.refuse(url, "the type is oci, but the URL is not", "start the URL with oci://, or remove `type`");
        }
        _ => {}
    }
}
