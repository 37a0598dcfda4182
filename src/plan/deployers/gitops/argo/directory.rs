//! A source that is a folder of plain manifests.

use std::path::PathBuf;
use std::sync::Arc;

use super::application::OpenSource;
use crate::common::files::{self, has_extension};
use crate::common::model::{Gap, Recipe};
use crate::plan::deployers::gitops::draft::TargetDraft;
use crate::text::source::Source;
use crate::text::syntax::glob;
use crate::text::yaml;

pub fn describe(OpenSource { application, field, tree, folder }: &OpenSource<'_>, out: &mut TargetDraft) {
    let (checkout, options) = (application.checkout, field.at("directory"));
    let [include, exclude] = ["include", "exclude"].map(|key| options.at(key).given().and_then(glob::across_slashes));
    let entries: Vec<(PathBuf, bool)> = if options.at("recurse").is_true() {
        checkout.committed(tree, folder)
    } else {
        tree.boundary().entries(folder).into_iter().flatten().map(|(path, kind)| (path, kind.is_dir())).collect()
    };
    let takes_any_name = options.at("disableExtensionFilter").is_true();
    let mut files = Vec::new();
    for (file, _) in entries.into_iter().filter(|(_, is_folder)| !is_folder) {
        let may_be_manifest = takes_any_name || has_extension(&file, &["yaml", "yml", "json", "jsonnet"]);
        if !may_be_manifest || checkout.excludes.covers(&file, false) {
            continue;
        }
        let name = files::relative(&file, folder);
        if exclude.as_ref().is_some_and(|glob| glob.is_match(&name))
            || include.as_ref().is_some_and(|glob| !glob.is_match(&name))
        {
            out.left_out.push(file);
        } else if name.ends_with(".jsonnet") {
            out.remarks.gaps.push(Gap::new("jsonnet is not evaluated", "pipe its output into `kubevet -`"));
        } else if let Ok(source) = tree.boundary().read(&file) {
            if source.text().contains("+argocd:skip-file-rendering") {
                out.left_out.push(file);
            } else if is_manifest(&source) {
                files.push(file);
            }
        } else {
            let remedy = "replace links that lead nowhere or out of the repository";
            out.remarks.gaps.push(Gap::new("a file of an Application's folder cannot be read", remedy));
        }
    }
    out.recipe = Recipe::Files(files);
}

/// Argo CD applies a file whose documents all have a kind. At any other it stops only if that looks like a manifest.
fn is_manifest(source: &Arc<Source>) -> bool {
    let is_object = |document: Result<yaml::Document, _>| {
        document.is_ok_and(|it| it.root().is_null() || !it.root().str_at("kind").is_empty())
    };
    ["apiVersion", "kind", "metadata"].iter().all(|word| source.text().contains(word))
        || (source.text().contains("kind") && yaml::documents(source).all(is_object))
}
