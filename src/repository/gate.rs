//! The only code that opens a file or lists a folder. `clippy.toml` forbids that everywhere else.
#![expect(clippy::disallowed_methods)]

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::paths::{WORKING_DIRECTORY, normalize};
use super::sections::SectionedText;
use crate::memo::Memo;
use crate::source::{self, Source};
use crate::yaml;

/// A folder that no read may leave: a checkout, a download, or what the user named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    root: Arc<Path>,
}

impl Repository {
    /// `root` is canonical.
    pub fn new(root: &Path) -> Self {
        Self { root: root.into() }
    }

    /// The git checkout that holds the canonical `folder`; without one, the working directory if
    /// that holds it; else the folder itself.
    pub fn around(folder: &Path) -> Self {
        let checkout = folder.ancestors().find(|above| above.join(".git").exists());
        let here = Some(WORKING_DIRECTORY.as_path()).filter(|here| folder.starts_with(here));
        Self::new(checkout.or(here).unwrap_or(folder))
    }

    /// Holds one file or folder that the user or the machine names, and that may therefore be anywhere.
    pub fn named(path: &Path) -> Self {
        Self::new(&dunce::canonicalize(path).unwrap_or_else(|_| normalize(path)))
    }

    pub fn is_checkout(&self) -> bool {
        self.root.join(".git").exists()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The canonical form of an existing path, or `PermissionDenied` if it leads out.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match canonicalize(path) {
            Ok(real) if real.starts_with(&self.root) => Ok(real),
            Err(error) if normalize(path).starts_with(&self.root) => Err(error),
            _ => Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is outside the repository")),
        }
    }

    fn resolve_file(&self, path: &Path) -> io::Result<PathBuf> {
        let real = self.resolve(path)?;
        // Opening a pipe or a device can block.
        if real.is_file() { Ok(real) } else { Err(io::Error::other("it is not a regular file")) }
    }

    pub fn open(&self, path: &Path) -> io::Result<File> {
        File::open(self.resolve_file(path)?)
    }

    pub fn read(&self, path: &Path) -> io::Result<Arc<Source>> {
        read_stream(Some(&self.resolve_file(path)?))
    }

    pub fn open_in_sections(&self, path: &Path) -> io::Result<SectionedText> {
        let real = self.resolve_file(path)?;
        SectionedText::of_file(real.clone(), File::open(real)?)
    }

    /// A file of one YAML document, if it can be read and is within the limits on YAML.
    pub fn parse(&self, path: &Path) -> Option<yaml::Document> {
        yaml::parse(&self.read(path).ok()?).ok()
    }

    /// What a folder holds, sorted. A link has the type of a link.
    pub fn entries(&self, folder: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.resolve(folder)?)? {
            let entry = entry?;
            entries.push((entry.file_name(), entry.file_type()?));
        }
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(entries.into_iter().map(|(name, kind)| (folder.join(name), kind)).collect())
    }
}

/// Reads what the user named on the command line, which may be a pipe; without a path, standard input.
pub fn read_stream(path: Option<&Path>) -> io::Result<Arc<Source>> {
    let Some(path) = path else { return Source::from_reader(None, io::stdin().lock(), 0) };
    let file = File::open(path)?;
    Source::from_reader(Some(std::path::absolute(path)?), &file, file.metadata()?.len())
}

/// The same, for text that is read more than once.
pub fn copy_pipe(path: Option<&Path>) -> io::Result<SectionedText> {
    let Some(path) = path else { return SectionedText::of_pipe(None, io::stdin().lock()) };
    let file = File::open(path)?;
    source::check_size(file.metadata()?.len())?;
    SectionedText::of_pipe(Some(std::path::absolute(path)?), file)
}

/// Resolving a path asks the system about each of its steps, so that is done once for all entries of a folder.
fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    static FOLDERS: LazyLock<Memo<OsString, Option<PathBuf>>> = LazyLock::new(Memo::default);
    // After a final `/` or `/.`, the system follows a link.
    let last_step = path.as_os_str().as_encoded_bytes().rsplit(|&byte| std::path::is_separator(byte.into())).next();
    let is_last = |name: &&OsStr| last_step == Some(name.as_encoded_bytes());
    let metadata = path.symlink_metadata()?;
    if !metadata.is_symlink()
        && let (Some(folder), Some(name)) = (path.parent(), path.file_name().filter(is_last))
        && let Some(folder) = FOLDERS.get(folder.into(), || dunce::canonicalize(folder).ok())
    {
        return Ok(folder.join(name));
    }
    dunce::canonicalize(path)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_link_cannot_lead_out() {
        let outer = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(outer.path()).unwrap().join("repository");
        std::fs::create_dir(&root).unwrap();
        std::fs::write(outer.path().join("private"), "x").unwrap();
        std::os::unix::fs::symlink("../private", root.join("link")).unwrap();
        let kind = |name| Repository::new(&root).read(&root.join(name)).unwrap_err().kind();
        assert_eq!(kind("link"), io::ErrorKind::PermissionDenied);
        std::os::unix::fs::symlink("..", root.join("up.")).unwrap();
        for name in ["up.", "up./", "up./.", "up./private"] {
            assert_eq!(
                Repository::new(&root).resolve(&root.join(name)).unwrap_err().kind(),
                io::ErrorKind::PermissionDenied
            );
        }
        assert_eq!(kind("../absent"), io::ErrorKind::PermissionDenied);
        assert_eq!(kind("absent"), io::ErrorKind::NotFound);
    }
}
