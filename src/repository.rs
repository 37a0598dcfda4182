//! The folder tree that a run may read, and how paths in it are shown.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use crate::source::Source;

static WORKING_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| dunce::canonicalize(".").unwrap_or_default());

/// A run compares with one earlier commit at most.
static COPY: OnceLock<(PathBuf, PathBuf)> = OnceLock::new();

/// The boundary of a checkout. Every path that a file in it names is resolved here.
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

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The canonical form of an existing path, or `PermissionDenied` if it leads out.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match dunce::canonicalize(path) {
            Ok(real) if real.starts_with(&self.root) => Ok(real),
            Err(error) if normalize(path).starts_with(&self.root) => Err(error),
            _ => Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is outside the repository")),
        }
    }

    pub fn read(&self, path: &Path) -> io::Result<Arc<Source>> {
        let real = self.resolve(path)?;
        if !real.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Source::read(&real)
    }
}

pub fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|found| extensions.iter().any(|extension| found == *extension))
}

/// Removes `.` and `..` without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// The way from the absolute folder `base` to the absolute `path`, with forward slashes.
pub fn relative(path: &Path, base: &Path) -> String {
    let shared = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    let up = base.components().skip(shared).map(|_| "..".into());
    let down = path.components().skip(shared).map(|step| step.as_os_str().to_string_lossy());
    let steps: Vec<_> = up.chain(down).collect();
    if steps.is_empty() { ".".into() } else { steps.join("/") }
}

/// An absolute path as reports name it: relative to the working directory.
pub fn display(path: &Path) -> String {
    let path = normalize(path);
    let original = COPY.get().and_then(|(copy, original)| Some(original.join(path.strip_prefix(copy).ok()?)));
    relative(&original.unwrap_or(path), &WORKING_DIRECTORY)
}

/// Shows paths in a copy of a folder as those of the original, so that targets have one name in both.
pub fn display_as(copy: &Path, original: &Path) {
    COPY.get_or_init(|| (copy.into(), original.into()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_paths_climb_and_descend() {
        assert_eq!(relative(Path::new("/a/b/c"), Path::new("/a/d")), "../b/c");
        assert_eq!(relative(Path::new("/a"), Path::new("/a")), ".");
        assert_eq!(normalize(Path::new("/a/./b/../c")), Path::new("/a/c"));
        assert_eq!(normalize(Path::new("a/../../c")), Path::new("../c"));
    }

    #[cfg(unix)]
    #[test]
    fn a_link_cannot_lead_out() {
        let outer = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(outer.path()).unwrap().join("repository");
        std::fs::create_dir(&root).unwrap();
        std::fs::write(outer.path().join("private"), "x").unwrap();
        std::os::unix::fs::symlink("../private", root.join("link")).unwrap();
        let kind = |name| Repository::new(&root).read(&root.join(name)).unwrap_err().kind();
        assert_eq!(kind("link"), io::ErrorKind::PermissionDenied);
        assert_eq!(kind("../absent"), io::ErrorKind::PermissionDenied);
        assert_eq!(kind("absent"), io::ErrorKind::NotFound);
    }
}
