//! Finds the targets under the paths that the user named.
// OWNER: render

use std::path::PathBuf;

use crate::config::Settings;
use crate::model::{Fatal, Recipe, ScopeKey, Target};
use crate::repository::{self, Repository};

#[derive(Debug, Default)]
pub struct Discovered {
    /// In a stable order.
    pub targets: Vec<Target>,
    /// What `kubevet list` shows as passed over, with the reason.
    pub skipped: Vec<(PathBuf, String)>,
    /// YAML files, targets or not, that mention a Flux or Argo CD API group: where `gitops` starts.
    pub gitops_files: Vec<PathBuf>,
    /// The canonical folders that were named.
    pub searched: Vec<PathBuf>,
}

pub fn discover(paths: &[PathBuf], _settings: &Settings) -> Result<Discovered, Fatal> {
    let mut found = Discovered::default();
    for path in paths {
        let file = dunce::canonicalize(path).map_err(|error| Fatal(format!("{}: {error}", path.display())))?;
        let name = repository::display(&file);
        found.targets.push(Target {
            scope: ScopeKey::Target(name.clone()),
            name,
            reason: "named on the command line".into(),
            repository: Repository::around(file.parent().unwrap_or(&file)),
            recipe: Recipe::Files(vec![file]),
            owner: None,
            substitution: None,
            secrets: Vec::new(),
            rendered: Default::default(),
        });
    }
    Ok(found)
}
