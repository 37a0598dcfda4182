//! A clone has only an empty folder for a submodule, until that is checked out too.

use std::path::{Path, PathBuf};

use super::gate::Repository;
use super::paths::normalize;

impl Repository {
    /// The submodule that a path lies in, if it is not checked out. The path need not exist.
    pub fn absent_submodule(&self, path: &Path) -> Option<PathBuf> {
        let list = self.read_input(&self.root().join(".gitmodules")).ok()?;
        let settings = list.text().lines().filter_map(|line| line.split_once('='));
        let folders = settings.filter(|(key, _)| key.trim() == "path").map(|(_, name)| name.trim().trim_matches('"'));
        let (path, mut folders) = (normalize(path), folders.map(|name| normalize(&self.root().join(name))));
        // Without the folder, the list is stale: git makes one for every submodule that a commit has.
        folders.find(|folder| path.starts_with(folder) && self.entries(folder).is_ok_and(|all| all.is_empty()))
    }
}
