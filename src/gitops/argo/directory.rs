//! A source that is a folder of plain manifests.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobMatcher};

use crate::gitops::checkout::Checkout;
use crate::gitops::draft::TargetDraft;
use crate::gitops::field::Field;
use crate::model::{Gap, Recipe};
use crate::repository::{self, Skip, has_extension};

pub fn describe(checkout: &Checkout<'_>, options: &Field<'_>, folder: &Path, out: &mut TargetDraft) {
    let [include, exclude] = ["include", "exclude"].map(|key| options.at(key).given().and_then(glob));
    let entries = match options.at("recurse").is_true() {
        true => checkout.repository.descendants(folder, Skip::Ignored),
        false => checkout.repository.entries(folder).unwrap_or_default(),
    };
    let mut files = Vec::new();
    for (file, _) in entries.into_iter().filter(|(_, kind)| !kind.is_dir()) {
        if !has_extension(&file, &["yaml", "yml", "json", "jsonnet"]) || checkout.excludes.covers(&file, false) {
            continue;
        }
        let name = repository::relative(&file, folder);
        if exclude.as_ref().is_some_and(|glob| glob.is_match(&name))
            || include.as_ref().is_some_and(|glob| !glob.is_match(&name))
        {
            out.left_out.push(file);
        } else if name.ends_with(".jsonnet") {
            out.remarks.gaps = vec![Gap::new("jsonnet is not evaluated", "pipe its output into `kubevet -`")];
        } else {
            take_manifest(checkout, file, &mut files, out);
        }
    }
    out.recipe = Recipe::Files(files);
}

/// Argo CD passes over a file that does not look like a manifest. One that cannot be read is kept for its error.
fn take_manifest(checkout: &Checkout<'_>, file: PathBuf, files: &mut Vec<PathBuf>, out: &mut TargetDraft) {
    let Ok(source) = checkout.repository.read(&file) else {
        let remedy = "replace links that lead nowhere or out of the repository";
        return out.remarks.gaps.push(Gap::new("a file of an Application's folder cannot be read", remedy));
    };
    if source.text().contains("+argocd:skip-file-rendering") {
        out.left_out.push(file);
    } else if ["apiVersion", "kind", "metadata"].iter().all(|word| source.text().contains(word)) {
        files.push(file);
    }
}

/// `None` if the pattern is malformed. `*` matches a slash too.
pub fn glob(pattern: &str) -> Option<GlobMatcher> {
    Some(Glob::new(pattern).ok()?.compile_matcher())
}

/// As [`glob`], but `*` stays within one segment of a path.
pub fn segment_glob(pattern: &str) -> Option<GlobMatcher> {
    Some(GlobBuilder::new(pattern).literal_separator(true).build().ok()?.compile_matcher())
}
