//! What is at a path.

use std::ffi::OsStr;
use std::fs::FileType;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, PoisonError};

use super::overlay::Replacement;
use super::view::{Entry, Files};

/// As many links as Linux follows for one path.
pub const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    Link,
    /// A pipe, a socket or a device.
    Other,
}

impl FileKind {
    pub fn is_file(self) -> bool {
        self == Self::File
    }

    pub fn is_dir(self) -> bool {
        self == Self::Folder
    }
}

impl From<FileType> for FileKind {
    fn from(kind: FileType) -> Self {
        if kind.is_file() {
            Self::File
        } else if kind.is_dir() {
            Self::Folder
        } else if kind.is_symlink() {
            Self::Link
        } else {
            Self::Other
        }
    }
}

impl Files {
    /// A relative path starts at the working directory.
    pub fn look_up(&self, path: &Path) -> io::Result<Arc<Entry>> {
        self.look_up_within(path, MAX_LINKS)
    }

    /// The path with every link resolved.
    pub fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.look_up(path)?.real.clone())
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.look_up(path).is_ok()
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.look_up(path).is_ok_and(|entry| entry.is_file)
    }

    pub fn is_dir(&self, path: &Path) -> bool {
        self.look_up(path).is_ok_and(|entry| entry.is_dir)
    }

    /// Zero for what is absent.
    pub fn size(&self, path: &Path) -> u64 {
        self.look_up(path).map_or(0, |entry| entry.bytes)
    }

    /// Of a path whose folder is canonical. A link is not followed.
    pub fn kind(&self, path: &Path) -> io::Result<FileKind> {
        match self.replacement(path) {
            None => Ok(path.symlink_metadata()?.file_type().into()),
            Some(Replacement::Absent) => Err(io::ErrorKind::NotFound.into()),
            Some(Replacement::File(_)) => Ok(FileKind::File),
            Some(Replacement::Link(_)) => Ok(FileKind::Link),
            Some(Replacement::Folder) => Ok(FileKind::Folder),
        }
    }

    /// Of a path whose folder is canonical.
    pub(super) fn read_link(&self, path: &Path) -> Option<PathBuf> {
        match self.replacement(path) {
            None => path.read_link().ok(),
            Some(Replacement::Link(target)) => Some(target.clone()),
            Some(_) => None,
        }
    }

    pub(super) fn replacement(&self, path: &Path) -> Option<&Replacement> {
        self.0.overlay.as_ref()?.0.get(path)
    }

    fn look_up_within(&self, path: &Path, links: usize) -> io::Result<Arc<Entry>> {
        if path.is_relative() && !path.as_os_str().is_empty() && self.working_directory().is_absolute() {
            return self.look_up_within(&self.working_directory().join(path), links);
        }
        if let Some(entry) = self.0.entries.read().unwrap_or_else(PoisonError::into_inner).get(path.as_os_str()) {
            return Ok(entry.clone());
        }
        let entry = match path.parent() {
            Some(parent) if self.0.overlay.is_some() => self.through_overlay(parent, path, links)?,
            _ => Arc::new(self.ask_system(path)?),
        };
        self.0.entries.write().unwrap_or_else(PoisonError::into_inner).insert(path.into(), entry.clone());
        Ok(entry)
    }

    /// The system resolves a path by asking about each of its steps. What is no link only needs its folder's answer.
    fn ask_system(&self, path: &Path) -> io::Result<Entry> {
        // After a final `/` or `/.`, the system follows a link.
        let last_step = path.as_os_str().as_encoded_bytes().rsplit(|&byte| std::path::is_separator(byte.into())).next();
        let is_last = |name: &&OsStr| last_step == Some(name.as_encoded_bytes());
        let metadata = path.symlink_metadata()?;
        // Elsewhere a folder has several spellings, of which only the system knows the canonical one.
        let has_one_name = cfg!(target_os = "linux") || !metadata.is_dir();
        let (real, metadata) = if !metadata.is_symlink()
            && has_one_name
            && let (Some(folder), Some(name)) = (path.parent(), path.file_name().filter(is_last))
            && let Ok(folder) = self.look_up(folder)
        {
            (folder.real.join(name), metadata)
        } else {
            (dunce::canonicalize(path)?, path.metadata()?)
        };
        let (bytes, modified) = (metadata.len(), metadata.modified().ok());
        Ok(Entry { real, is_dir: metadata.is_dir(), is_file: metadata.is_file(), bytes, modified, content: None })
    }

    /// The system cannot resolve the path, since each of its steps may be in the overlay or on disk.
    fn through_overlay(&self, parent: &Path, path: &Path, links: usize) -> io::Result<Arc<Entry>> {
        let folder = self.look_up_within(parent, links)?;
        if !folder.is_dir {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let Some(Component::Normal(name)) = path.components().next_back() else {
            return self.look_up_within(folder.real.parent().unwrap_or(&folder.real), links);
        };
        let real = folder.real.join(name);
        let empty = |real| Entry { real, is_dir: false, is_file: false, bytes: 0, modified: None, content: None };
        let target = match self.replacement(&real) {
            Some(Replacement::Absent) => return Err(io::ErrorKind::NotFound.into()),
            Some(Replacement::Folder) => return Ok(Arc::new(Entry { is_dir: true, ..empty(real) })),
            Some(Replacement::File(content)) => {
                let (bytes, content) = (content.len() as u64, Some(content.clone()));
                return Ok(Arc::new(Entry { is_file: true, bytes, content, ..empty(real) }));
            }
            Some(Replacement::Link(target)) => target.clone(),
            None => match self.on_disk().look_up(&real) {
                Ok(entry) if entry.real == real => return Ok(entry),
                on_disk => match real.read_link() {
                    Ok(target) => target,
                    Err(_) => return on_disk,
                },
            },
        };
        let links = links.checked_sub(1).ok_or_else(|| io::Error::other("its links lead in a circle"))?;
        self.look_up_within(&folder.real.join(target), links)
    }
}
