//! The files of the cache folder, which holds renders and downloads.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crate::common::files::{self, Files, Skip};

/// How often an entry that is used has its time renewed.
const RENEWAL: Duration = Duration::from_secs(3600);

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder)
}

pub fn read(file: &Path) -> Option<Vec<u8>> {
    files::read_own(file)
}

/// Writes a file whole or not at all, and for its owner only.
pub fn write(file: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    create_private_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    parts.iter().try_for_each(|part| draft.write_all(part))?;
    draft.persist(file)?;
    Ok(())
}

/// Tells other processes that this one is making an entry. It ends with the process too.
pub struct Claim {
    path: PathBuf,
    _locked: File,
}

impl Drop for Claim {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// Waits while another process makes the entry. `None` if that takes too long, or the folder has no locks.
pub fn claim(entry: &Path, patience: Duration) -> Option<Claim> {
    let (path, started) = (entry.with_extension("claim"), Instant::now());
    create_private_folder(entry.parent()?).ok()?;
    let file = File::options().append(true).create(true).open(&path).ok()?;
    loop {
        match file.try_lock() {
            Ok(()) => return Some(Claim { path, _locked: file }),
            Err(TryLockError::WouldBlock) if started.elapsed() < patience => {
                std::thread::sleep(Duration::from_millis(10))
            }
            Err(_) => return None,
        }
    }
}

pub fn age(path: &Path) -> Option<Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// Keeps a file or a folder from being the next to go.
pub fn mark_used(entry: &Path) {
    if age(entry).is_none_or(|age| age < RENEWAL) {
        return;
    }
    if entry.metadata().is_ok_and(|metadata| metadata.is_dir()) {
        // A folder's time is that of the last change to its list of files.
        tempfile::NamedTempFile::new_in(entry).ok();
    } else {
        File::options().write(true).open(entry).and_then(|file| file.set_modified(SystemTime::now())).ok();
    }
}

/// Removes the entries that have gone unused for longest, until the rest fit. One that a run may be reading stays.
pub fn trim(folder: &Path, max_bytes: u64) {
    let cache = Files::default().only(folder);
    let mut entries = cache.entries(folder).unwrap_or_default();
    entries.sort_by_cached_key(|(path, _)| age(path));
    let size = |path: &Path| path.symlink_metadata().map_or(0, |metadata| metadata.len());
    let mut total = 0;
    for (path, kind) in entries {
        let inner = if kind.is_dir() { cache.descendants(&path, Skip::Nothing) } else { Vec::new() };
        total += size(&path) + inner.iter().map(|(path, _)| size(path)).sum::<u64>();
        if total > max_bytes && !kind.is_dir() {
            fs::remove_file(path).ok();
        } else if total > max_bytes && age(&path).is_some_and(|age| age > 2 * RENEWAL) {
            // Half a folder must never stand under its name.
            let Ok(bin) = tempfile::tempdir_in(folder) else { return };
            fs::rename(path, bin.path().join("old")).ok();
        }
    }
}

#[cfg(all(test, unix))]
#[expect(clippy::disallowed_methods, reason = "a folder must be opened to set its time")]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_entries_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let entries = [("new", 1), ("old", 5), ("chart/file", 2), ("old-chart/file", 3), ("used/file", 4)];
        let entries = entries.map(|(name, days)| {
            write(&folder.path().join(name), &[&[0; 100_000]]).unwrap();
            let entry = folder.path().join(name.trim_end_matches("/file"));
            File::open(&entry).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
            entry
        });
        mark_used(&entries[4]);
        trim(folder.path(), 350_000);
        assert_eq!(entries.map(|entry| entry.exists()), [true, false, true, false, true]);
    }
}
