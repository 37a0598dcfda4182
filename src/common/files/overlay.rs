//! What replaces files on disk: their form at an earlier commit, or text that an editor has not saved.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::path_set::PathSet;

#[derive(Clone)]
pub enum Replacement {
    /// Nothing is at the path.
    Absent,
    File(Arc<[u8]>),
    /// With the path that the link holds.
    Link(PathBuf),
    /// It has only what the overlay puts into it.
    Folder,
}

pub struct Overlay {
    pub paths: PathSet,
    pub replacements: BTreeMap<PathBuf, Replacement>,
    /// Each folder above a replacement that exists, with the names that the overlay has in it.
    folders: BTreeMap<PathBuf, Vec<OsString>>,
}

impl Overlay {
    pub fn new(replacements: BTreeMap<PathBuf, Replacement>) -> Self {
        let mut folders = BTreeMap::<PathBuf, Vec<OsString>>::new();
        for (path, _) in replacements.iter().filter(|(_, replacement)| !matches!(replacement, Replacement::Absent)) {
            for step in path.ancestors() {
                let (Some(folder), Some(name)) = (step.parent(), step.file_name()) else { break };
                let names = folders.entry(folder.into()).or_default();
                // The paths are sorted, so those below one name follow each other.
                if names.last().is_none_or(|last| last != name) {
                    names.push(name.into());
                }
            }
        }
        Self { paths: replacements.keys().cloned().collect(), replacements, folders }
    }

    /// `None` if the disk decides. The folder of `path` is canonical.
    pub fn get(&self, path: &Path) -> Option<&Replacement> {
        if self.folders.contains_key(path) {
            return Some(&Replacement::Folder);
        }
        self.replacements.get(path).or_else(|| self.hides_disk(path).then_some(&Replacement::Absent))
    }

    /// Whether the path, or a folder above it, is replaced as a whole.
    pub fn hides_disk(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.replacements.contains_key(above))
    }

    pub fn names_in(&self, folder: &Path) -> &[OsString] {
        self.folders.get(folder).map_or(&[], Vec::as_slice)
    }
}
