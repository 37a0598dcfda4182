//! What is at a path. Many targets name the same files, so the system is asked once for each that exists.

use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, PoisonError, RwLock};
use std::time::SystemTime;

use rustc_hash::FxHashMap;

/// A file or a folder, with the links on the way to it resolved.
pub struct Entry {
    pub real: PathBuf,
    pub is_dir: bool,
    /// A regular one.
    pub is_file: bool,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
}

pub fn look_up(path: &Path) -> io::Result<Arc<Entry>> {
    static KNOWN: LazyLock<RwLock<FxHashMap<OsString, Arc<Entry>>>> = LazyLock::new(RwLock::default);
    if let Some(entry) = KNOWN.read().unwrap_or_else(PoisonError::into_inner).get(path.as_os_str()) {
        return Ok(entry.clone());
    }
    let (real, metadata) = canonicalize(path)?;
    let (bytes, modified) = (metadata.len(), metadata.modified().ok());
    let entry = Arc::new(Entry { real, is_dir: metadata.is_dir(), is_file: metadata.is_file(), bytes, modified });
    KNOWN.write().unwrap_or_else(PoisonError::into_inner).insert(path.into(), entry.clone());
    Ok(entry)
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

/// The system resolves a path by asking about each of its steps. What is no link only needs its folder's answer.
fn canonicalize(path: &Path) -> io::Result<(PathBuf, Metadata)> {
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
        return Ok((folder.real.join(name), metadata));
    }
    Ok((dunce::canonicalize(path)?, path.metadata()?))
}
