//! Tells without rendering which groups of custom resources a target's inputs may define.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::memo::Memo;
use crate::repository::{Repository, Skip, has_extension};

#[derive(Default)]
pub struct DefinedGroups(Memo<PathBuf, Arc<[String]>>);

impl DefinedGroups {
    /// In a file or in the files below a folder, which may be templates.
    pub fn of(&self, input: &Path, boundary: &Repository) -> Arc<[String]> {
        static GROUP: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"group"?: *["']?([a-z0-9-]+\.[a-z0-9.-]+)"#).expect("the pattern is valid"));
        self.0.get(input.to_owned(), || {
            let below = boundary.descendants(input, Skip::Nothing).into_iter().map(|(path, _)| path);
            let manifests =
                below.chain([input.to_owned()]).filter(|path| has_extension(path, &["yaml", "yml", "json"]));
            let mut groups = BTreeSet::new();
            for source in manifests.filter_map(|file| boundary.read_input(&file).ok()) {
                if source.text().contains("CustomResourceDefinition") {
                    groups.extend(GROUP.captures_iter(source.text()).map(|found| found[1].to_owned()));
                }
            }
            groups.into_iter().collect()
        })
    }
}
