//! The files as one run sees them, with what it has learnt of them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::SystemTime;
use std::{fmt, io};

use ignore::gitignore::Gitignore;
use rustc_hash::FxHashMap;

use super::overlay::{Overlay, Replacement};
use super::paths::{normalize, relative};
use super::sections::SectionedText;
use crate::text::memo::Memo;
use crate::text::source::{FileName, Source};

/// A cheap handle. Many targets name the same files, so it asks the system once about each.
#[derive(Clone)]
pub struct Files(pub(super) Arc<View>);

#[derive(Default)]
pub(super) struct View {
    /// With the files on disk that it lies over.
    pub overlay: Option<(Overlay, Files)>,
    /// Of the files that a deploy step has written.
    preparation: Option<blake3::Hash>,
    pub surroundings: Arc<Surroundings>,
    pub entries: RwLock<FxHashMap<OsString, Arc<Entry>>>,
    pub inputs: Memo<OsString, Option<Input>>,
    /// By a path and the length of its root: the outermost link on the way, and where that leads.
    pub links: Memo<(OsString, usize), Option<(PathBuf, PathBuf)>>,
    /// By folder.
    pub gitignores: Memo<PathBuf, Option<Arc<Gitignore>>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FileKey(PathBuf, Option<blake3::Hash>);

/// What no overlay changes.
#[derive(Default)]
pub(super) struct Surroundings {
    working_directory: PathBuf,
    /// The folder of each download, and its name in reports.
    downloads: RwLock<BTreeMap<PathBuf, String>>,
    /// A pipe can be read only once. `None` is standard input.
    pub pipes: Memo<Option<PathBuf>, Result<Arc<SectionedText>, Arc<io::Error>>>,
}

/// A file or a folder, with the links on the way to it resolved.
pub struct Entry {
    pub real: PathBuf,
    pub is_dir: bool,
    /// A regular one.
    pub is_file: bool,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
    /// Set if the overlay holds the file.
    pub(super) content: Option<Arc<[u8]>>,
}

/// A small file that renders read, as it was when it was first asked for.
#[derive(Clone)]
pub struct Input {
    pub source: Arc<Source>,
    /// Of its bytes, which the text does not keep exactly.
    pub hash: blake3::Hash,
}

impl Files {
    /// What is on disk. `working_directory` is canonical.
    pub fn new(working_directory: PathBuf) -> Self {
        let surroundings = Arc::new(Surroundings { working_directory, ..Surroundings::default() });
        Self(Arc::new(View { surroundings, ..View::default() }))
    }

    /// The files on disk, with some replaced. Each path is absolute, and its folder is canonical.
    pub fn with_overlay(&self, replacements: BTreeMap<PathBuf, Replacement>) -> Self {
        let overlay = Some((Overlay::new(replacements), self.on_disk().clone()));
        Self(Arc::new(View { overlay, surroundings: self.0.surroundings.clone(), ..View::default() }))
    }

    /// These files, and what a deploy step writes among them.
    pub fn with_written<'a>(&self, written: impl IntoIterator<Item = (&'a PathBuf, &'a Arc<[u8]>)>) -> Self {
        let mut replacements =
            self.0.overlay.as_ref().map(|(overlay, _)| overlay.replacements.clone()).unwrap_or_default();
        let mut hasher = blake3::Hasher::new();
        for (path, content) in written {
            hasher.update(path.as_os_str().as_encoded_bytes()).update(blake3::hash(content).as_bytes());
            replacements.insert(path.clone(), Replacement::File(content.clone()));
        }
        let overlay = Some((Overlay::new(replacements), self.on_disk().clone()));
        let (preparation, surroundings) = (Some(hasher.finalize()), self.0.surroundings.clone());
        Self(Arc::new(View { overlay, preparation, surroundings, ..View::default() }))
    }

    /// What to keep knowledge of a path under. Two deploy steps may write different files there.
    pub fn key(&self, path: &Path) -> FileKey {
        FileKey(path.into(), self.0.preparation)
    }

    pub fn on_disk(&self) -> &Self {
        self.0.overlay.as_ref().map_or(self, |(_, disk)| disk)
    }

    /// Whether the overlay replaces the path, or something above or below it. A program then needs a copy to read.
    pub fn is_overlaid(&self, path: &Path) -> bool {
        self.0.overlay.as_ref().is_some_and(|(overlay, _)| overlay.paths.touches(path))
    }

    /// Forgets what is known of a path that has changed on disk. Other overlays must be made anew.
    pub fn invalidate(&self, path: &Path) {
        let View { overlay, surroundings, entries, inputs, links, gitignores, .. } = &*self.0;
        if let Some((_, disk)) = overlay {
            disk.invalidate(path);
        }
        let mut entries = entries.write().unwrap_or_else(PoisonError::into_inner);
        let was_file = entries.get(path.as_os_str()).is_some_and(|entry| entry.is_file && entry.real == path);
        if was_file && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            entries.retain(|_, entry| entry.real != path);
            inputs.retain(|real| real != path.as_os_str());
        } else {
            // Any other path may lead through a folder or a link.
            entries.clear();
            inputs.retain(|real| !path.starts_with(real) && !Path::new(real).starts_with(path));
            links.retain(|_| false);
        }
        gitignores.retain(|folder| !folder.join(".gitignore").starts_with(path));
        surroundings.pipes.retain(|pipe| pipe.as_deref() != Some(path));
    }

    pub fn working_directory(&self) -> &Path {
        &self.0.surroundings.working_directory
    }

    /// An absolute path as reports name it: relative to the working directory, or to the download that holds it.
    pub fn display(&self, path: &Path) -> String {
        let path = normalize(path);
        let downloads = self.0.surroundings.downloads.read().unwrap_or_else(PoisonError::into_inner);
        if !downloads.is_empty()
            && let Some((folder, name)) = path.ancestors().find_map(|above| downloads.get_key_value(above))
        {
            return if *folder == path { name.clone() } else { format!("{name}/{}", relative(&path, folder)) };
        }
        relative(&path, self.working_directory())
    }

    pub fn name(&self, path: &Path) -> FileName {
        FileName { path: path.into(), shown: self.display(path) }
    }

    pub fn name_download(&self, folder: &Path, name: &str) {
        let mut downloads = self.0.surroundings.downloads.write().unwrap_or_else(PoisonError::into_inner);
        downloads.insert(folder.into(), name.into());
    }
}

/// What is on disk, seen from the working directory of the process.
impl Default for Files {
    fn default() -> Self {
        Self::new(dunce::canonicalize(".").unwrap_or_default())
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Files").finish_non_exhaustive()
    }
}
