//! What is at a path. Many targets name the same files, so the system is asked once for each that exists.

use std::ffi::{OsStr, OsString};
use std::fs::{FileType, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock, PoisonError, RwLock};
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use super::copies::{self, Copy};

/// As many links as Linux follows for one path.
pub const MAX_LINKS: usize = 40;

/// A file or a folder, with the links on the way to it resolved.
#[derive(Clone)]
pub struct Entry {
    pub real: PathBuf,
    /// Where the system has it, if that is not at `real`.
    unchanged: Option<PathBuf>,
    pub is_dir: bool,
    /// A regular one.
    pub is_file: bool,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
}

impl Entry {
    fn new(real: PathBuf, metadata: &Metadata) -> Self {
        let (bytes, modified) = (metadata.len(), metadata.modified().ok());
        Self { real, unchanged: None, is_dir: metadata.is_dir(), is_file: metadata.is_file(), bytes, modified }
    }

    /// The path to open.
    pub fn stored(&self) -> &Path {
        self.unchanged.as_deref().unwrap_or(&self.real)
    }
}

pub fn look_up(path: &Path) -> io::Result<Arc<Entry>> {
    look_up_within(path, MAX_LINKS)
}

pub fn exists(path: &Path) -> bool {
    look_up(path).is_ok()
}

pub fn is_file(path: &Path) -> bool {
    look_up(path).is_ok_and(|entry| entry.is_file)
}

pub fn is_dir(path: &Path) -> bool {
    look_up(path).is_ok_and(|entry| entry.is_dir)
}

/// Zero for what is absent.
pub fn size(path: &Path) -> u64 {
    look_up(path).map_or(0, |entry| entry.bytes)
}

/// Of a path whose folder is canonical. A link has the type of a link.
pub fn file_type(path: &Path) -> io::Result<FileType> {
    Ok(copies::stored(path).ok_or(io::ErrorKind::NotFound)?.symlink_metadata()?.file_type())
}

/// Of a path whose folder is canonical.
pub fn read_link(path: &Path) -> io::Result<PathBuf> {
    copies::stored(path).ok_or(io::ErrorKind::NotFound)?.read_link()
}

fn look_up_within(path: &Path, links: usize) -> io::Result<Arc<Entry>> {
    static KNOWN: LazyLock<RwLock<FxHashMap<OsString, Arc<Entry>>>> = LazyLock::new(RwLock::default);
    if let Some(entry) = KNOWN.read().unwrap_or_else(PoisonError::into_inner).get(path.as_os_str()) {
        return Ok(entry.clone());
    }
    let is_in_copy = Copy::holding(path).is_some_and(|(_, inner)| !inner.as_os_str().is_empty());
    let entry = if is_in_copy { in_copy(path, links)? } else { on_disk(path)?.into() };
    KNOWN.write().unwrap_or_else(PoisonError::into_inner).insert(path.into(), entry.clone());
    Ok(entry)
}

/// The system resolves a path by asking about each of its steps. What is no link only needs its folder's answer.
fn on_disk(path: &Path) -> io::Result<Entry> {
    // After a final `/` or `/.`, the system follows a link.
    let last_step = path.as_os_str().as_encoded_bytes().rsplit(|&byte| std::path::is_separator(byte.into())).next();
    let is_last = |name: &&OsStr| last_step == Some(name.as_encoded_bytes());
    let metadata = path.symlink_metadata()?;
    // Elsewhere a folder has several spellings, of which only the system knows the canonical one.
    let has_one_name = cfg!(target_os = "linux") || !metadata.is_dir();
    if !metadata.is_symlink()
        && has_one_name
        && let (Some(folder), Some(name)) = (path.parent(), path.file_name().filter(is_last))
        && let Ok(folder) = look_up(folder)
    {
        return Ok(Entry::new(folder.real.join(name), &metadata));
    }
    Ok(Entry::new(dunce::canonicalize(path)?, &path.metadata()?))
}

/// The system cannot resolve it, since each step may be in the copy or in the working tree.
fn in_copy(path: &Path, links: usize) -> io::Result<Arc<Entry>> {
    let folder = look_up_within(path.parent().unwrap_or(path), links)?;
    if !folder.is_dir {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    let Some(Component::Normal(name)) = path.components().next_back() else {
        return look_up_within(folder.real.parent().unwrap_or(&folder.real), links);
    };
    let real = folder.real.join(name);
    let stored = copies::stored(&real).ok_or(io::ErrorKind::NotFound)?;
    // Today's plan has asked about most of them.
    if *stored != real
        && let Some(today) = look_up(&stored).ok().filter(|today| today.real == *stored)
    {
        return Ok(Entry { real, unchanged: Some(today.real.clone()), ..Entry::clone(&today) }.into());
    }
    let metadata = stored.symlink_metadata()?;
    if !metadata.is_symlink() {
        return Ok(Entry { unchanged: Some(stored.to_path_buf()), ..Entry::new(real.clone(), &metadata) }.into());
    }
    let links = links.checked_sub(1).ok_or_else(|| io::Error::other("its links lead in a circle"))?;
    look_up_within(&folder.real.join(stored.read_link()?), links)
}
