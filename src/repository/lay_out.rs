//! Puts the unchanged files of an earlier commit into its folder, for a program that is about to read them there.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use super::copies::Copy;
use super::gate::Repository;
use super::lookup::{file_type, look_up, read_link};

/// `paths` has every link that leads to one of them too. Those outside a copy are there already.
pub fn lay_out(paths: &[PathBuf]) -> io::Result<()> {
    if !Copy::exists() {
        return Ok(());
    }
    // No program may start on a file that another worker is still writing.
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
    for path in paths {
        // Its real folder has no link on the way, so nothing is written through one.
        let folder = path.parent().and_then(|folder| look_up(folder).ok());
        let Some(path) = folder.zip(path.file_name()).map(|(folder, name)| folder.real.join(name)) else { continue };
        if let Some((copy, _)) = Copy::holding(&path) {
            lay_out_one(&path, &Repository::new(&copy.root))?;
        }
    }
    Ok(())
}

fn lay_out_one(path: &Path, copy: &Repository) -> io::Result<()> {
    let Ok(kind) = file_type(path) else { return Ok(()) };
    if kind.is_dir() {
        fs::create_dir_all(path)?;
        // The renderer says so itself if it misses what cannot be read.
        for (entry, _) in copy.entries(path).unwrap_or_default().iter().filter(|(it, _)| !it.ends_with(".git")) {
            lay_out_one(entry, copy)?;
        }
    } else if path.symlink_metadata().is_err() {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        if kind.is_symlink() {
            make_link(path, &read_link(path)?)?;
        } else if let Ok(mut file) = copy.open(path) {
            io::copy(&mut file, &mut fs::File::create(path)?)?;
        }
    }
    Ok(())
}

pub fn make_link(path: &Path, target: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    // As git does where links are not to be had.
    #[cfg(not(unix))]
    return fs::write(path, target.as_os_str().as_encoded_bytes());
}
