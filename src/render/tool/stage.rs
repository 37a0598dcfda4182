//! A temporary copy of the inputs, for a render that must change some of them.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::stop::{self, NotRendered};
use crate::common::files::{Repository, normalize};
use crate::common::process::Scratch;

/// The folder that stands for the root of the file system.
pub const MIRROR: &str = "copy";

#[derive(Debug)]
pub struct Stage(Scratch);

impl Stage {
    pub fn new() -> io::Result<Self> {
        Scratch::new().map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Where the copy of an absolute path goes, so that relative paths between copies hold.
    pub fn mirror(&self, path: &Path) -> PathBuf {
        let steps = normalize(path);
        let steps = steps.components().filter(|step| matches!(step, Component::Normal(_)));
        self.path().join(MIRROR).join(steps.collect::<PathBuf>())
    }
}

pub fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    make_parent(path)?;
    std::fs::write(path, content)
}

/// The copy is writable, whatever the original is.
pub fn copy(from: &Path, boundary: &Repository, to: &Path) -> Result<(), NotRendered> {
    let mut original = boundary.open(from).map_err(|error| stop::unreadable_file(from, &error, &boundary.files))?;
    make_parent(to)?;
    io::copy(&mut original, &mut std::fs::File::create(to)?)?;
    Ok(())
}
