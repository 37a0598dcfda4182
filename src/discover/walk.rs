//! Lists the kustomizations, charts and YAML or JSON files below a folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use super::excludes::Excludes;
use super::{chart, kustomization, sniff};
use crate::repository::Repository;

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
    let (sender, excluded) = mpsc::channel();
    // A folder that is named is searched, even if a pattern covers it.
    let excludes = (!excludes.covers(folder, true)).then(|| excludes.clone());
    let mut walk = builder(folder, repository);
    walk.filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_excluded = excludes.as_ref().is_some_and(|excludes| excludes.covers(entry.path(), is_folder));
        let is_vendored = is_folder && holds_libraries(entry.path());
        if is_vendored || (is_excluded && (is_folder || is_relevant(entry.path()))) {
            let reason = if is_excluded { "excluded" } else { "it holds the libraries of a program" };
            sender.send((entry.path().to_owned(), reason.to_owned())).ok();
        }
        !is_excluded && !is_vendored
    });

    let mut listing = Listing::default();
    for entry in walk.build() {
        match entry {
            Ok(entry) => listing.add(entry, repository),
            Err(ignore::Error::WithPath { path, err }) if err.is_io() => listing.unreadable.push(path),
            // git, too, passes over a line of .gitignore that it cannot read.
            Err(_) => {}
        }
    }
    listing.skipped.extend(excluded.try_iter());
    listing.files.sort_unstable();
    listing.files.dedup();
    listing
}

/// A walk that honours `.gitignore` files, and no setting of the user's own.
pub fn builder(folder: &Path, repository: &Repository) -> ignore::WalkBuilder {
    let is_checkout = repository.root().join(".git").exists();
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.ignore(false).git_global(false).git_exclude(false).parents(is_checkout).require_git(is_checkout);
    walk
}

/// The manifests in Go's and npm's libraries are test data. Any other `vendor` folder may well be deployed.
fn holds_libraries(folder: &Path) -> bool {
    folder.ends_with("node_modules") || (folder.ends_with("vendor") && folder.join("modules.txt").is_file())
}

fn is_relevant(path: &Path) -> bool {
    sniff::has_manifest_extension(path) || path.ends_with("Kustomization")
}

impl Listing {
    fn add(&mut self, entry: ignore::DirEntry, repository: &Repository) {
        let (Some(kind), Some(folder)) = (entry.file_type(), entry.path().parent()) else { return };
        if kind.is_dir() || !is_relevant(entry.path()) {
            return;
        }
        if kustomization::FILE_NAMES.iter().any(|name| entry.file_name() == *name) {
            self.kustomizations.insert(folder.to_owned());
        } else if entry.file_name() == chart::FILE_NAME {
            self.charts.insert(folder.to_owned());
        } else if kind.is_file() {
            self.files.push(entry.into_path());
        } else {
            match repository.resolve(entry.path()) {
                Ok(real) if real.is_file() => self.files.push(real),
                Ok(_) => self.skipped.push((entry.into_path(), "it is not a regular file".into())),
                Err(_) => self.unreadable.push(entry.into_path()),
            }
        }
    }
}
