//! Lists the kustomizations, charts and YAML or JSON files below a folder.

use std::collections::BTreeSet;
use std::fs::FileType;
use std::path::{Path, PathBuf};

use super::excludes::Excludes;
use super::sniff;
use crate::helm::CHART_FILE;
use crate::kustomize::FILE_NAMES;
use crate::repository::{Repository, Skip};

#[derive(Default)]
pub struct Listing {
    /// Folders.
    pub kustomizations: BTreeSet<PathBuf>,
    pub charts: BTreeSet<PathBuf>,
    /// Canonical and sorted.
    pub files: Vec<PathBuf>,
    pub skipped: Vec<(PathBuf, String)>,
    /// What may hold manifests, but cannot be read.
    pub unreadable: Vec<PathBuf>,
}

pub fn list(folder: &Path, repository: &Repository, excludes: &Excludes) -> Listing {
    let mut listing = Listing::default();
    // A folder that is named is searched, even if a pattern covers it.
    let minds_excludes = !excludes.covers(folder, true);
    let mut unlisted = repository.walk(folder, Skip::IgnoredAndHidden, |path, kind| {
        if !kind.is_dir() && !is_relevant(path) {
            return false;
        }
        if minds_excludes && excludes.covers(path, kind.is_dir()) {
            listing.skipped.push((path.to_owned(), "excluded".into()));
        } else if !kind.is_dir() {
            listing.add(path, kind, repository);
        } else if holds_libraries(path) {
            listing.skipped.push((path.to_owned(), "it holds the libraries of a program".into()));
        } else {
            return true;
        }
        false
    });
    listing.unreadable.append(&mut unlisted);
    listing.files.sort_unstable();
    listing.files.dedup();
    listing
}

/// The manifests in Go's and npm's libraries are test data. Any other `vendor` folder may well be deployed.
fn holds_libraries(folder: &Path) -> bool {
    folder.ends_with("node_modules") || (folder.ends_with("vendor") && folder.join("modules.txt").is_file())
}

fn is_relevant(path: &Path) -> bool {
    sniff::has_manifest_extension(path) || path.ends_with("Kustomization")
}

impl Listing {
    fn add(&mut self, file: &Path, kind: FileType, repository: &Repository) {
        if FILE_NAMES.iter().any(|name| file.ends_with(name)) {
            self.kustomizations.extend(file.parent().map(Path::to_owned));
        } else if file.ends_with(CHART_FILE) {
            self.charts.extend(file.parent().map(Path::to_owned));
        } else if kind.is_file() {
            self.files.push(file.to_owned());
        } else {
            match repository.resolve(file) {
                Ok(real) if real.is_file() => self.files.push(real),
                Ok(_) => self.skipped.push((file.to_owned(), "it is not a regular file".into())),
                Err(_) => self.unreadable.push(file.to_owned()),
            }
        }
    }
}
