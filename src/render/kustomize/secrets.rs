//! The secrets among the inputs of a build.

use std::sync::Arc;

use super::file::select;
use super::inputs::{BuildInputs, Kustomizations};
use crate::common::files::Repository;
use crate::common::show::Secrets;
use crate::text::source::Source;
use crate::text::yaml::{self, Node};

pub fn among(inputs: &BuildInputs, repository: &Repository, all: &Kustomizations) -> Secrets {
    let of_file = |source: &Arc<Source>| {
        let mut secrets = Secrets::default();
        add_file(source, &mut secrets);
        secrets
    };
    let mut secrets = Secrets::default();
    for file in &inputs.files {
        match repository.read_input(file) {
            Ok(source) if source.path().is_some_and(|real| inputs.secret_files.contains(real)) => {
                secrets.add_lines(source.text());
            }
            Ok(source) => secrets = secrets.join(all.secrets_by_text.get(source.hash(), || of_file(&source))),
            Err(_) => {}
        }
    }
    add_file(&Source::generated(serde_json::json!(inputs.added).to_string()), &mut secrets);
    secrets
}

fn add_file(source: &Arc<Source>, secrets: &mut Secrets) {
    secrets.add_manifests(source);
    // Definitions are most of the bytes of many builds, and are neither patches nor generators.
    if !source.text().contains("openAPIV3Schema") {
        for document in yaml::documents(source).flatten() {
            add_document(document.root(), secrets);
        }
    }
}

/// A patch does not say what kind it is for, so its data is only suspect.
fn add_document(root: Node<'_>, secrets: &mut Secrets) {
    let mut suspects = select(root, "helmCharts.valuesInline");
    if root.str_at("kind").is_empty() {
        suspects.extend(root.get("data"));
    }
    if root.get("op").is_some() && root.str_at("path").to_lowercase().replace("metadata", "").contains("data") {
        suspects.extend(root.get("value"));
    }
    for node in suspects {
        secrets.suspect_all(node);
    }
    let literals = if root.str_at("kind") == "SecretGenerator" { "literals" } else { "secretGenerator.literals" };
    for literal in select(root, literals) {
        secrets.add_lines(literal.spelling());
    }
    let inline = ["patches.patch", "patchesJson6902.patch", "patchesStrategicMerge", "generators", "patch"];
    for text in inline.iter().flat_map(|path| select(root, path)).filter_map(Node::as_str) {
        add_file(&Source::generated(text), secrets);
    }
    for item in root.items() {
        add_document(item, secrets);
    }
}
