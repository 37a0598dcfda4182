//! The paths that `--exclude` and `kubevet.yaml` keep out of a run.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::common::config::Settings;
use crate::common::model::Fatal;

#[derive(Clone, Debug)]
pub struct Excludes(Vec<(PathBuf, Gitignore)>);

impl Excludes {
    pub fn new(settings: &Settings) -> Result<Self, Fatal> {
        let mut sets = Vec::new();
        for excludes in settings.excludes.chunk_by(|a, b| a.folder == b.folder) {
            let folder = &excludes[0].folder;
            let mut builder = GitignoreBuilder::new(folder);
            for exclude in excludes {
                builder.add_line(None, &exclude.pattern).map_err(invalid)?;
            }
            sets.push((folder.clone(), builder.build().map_err(invalid)?));
        }
        Ok(Self(sets))
    }

    /// Whether a pattern matches the absolute path, or a folder above it.
    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        self.0.iter().any(|(folder, patterns)| match path.strip_prefix(folder) {
            Ok(inner) if inner.as_os_str().is_empty() => false,
            Ok(inner) => patterns.matched_path_or_any_parents(inner, is_folder).is_ignore(),
            Err(_) => patterns.matched(path, is_folder).is_ignore(),
        })
    }
}

fn invalid(error: ignore::Error) -> Fatal {
    Fatal(format!("an exclude pattern is not valid: {error}"))
}
