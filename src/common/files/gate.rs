//! The only code that opens a file or lists a folder. `clippy.toml` forbids that everywhere else.
#![expect(clippy::disallowed_methods)]

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::lookup::FileKind;
use super::paths::normalize;
use super::sections::{SectionedText, Seekable};
use super::view::{Entry, Files, Input};
use crate::text::source::{self, Source};
use crate::text::yaml;

/// A larger input of a render is read each time that it is asked for.
const MAX_KEPT_BYTES: u64 = 1 << 20;

/// What changes when a file is saved.
pub type Stamp = (u64, Option<SystemTime>);

pub fn stamp(metadata: &fs::Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

/// A folder that no read may leave: a checkout, a download, or what the user named.
#[derive(Clone, Debug)]
pub struct Repository {
    root: Arc<Path>,
    pub files: Files,
}

impl PartialEq for Repository {
    fn eq(&self, other: &Self) -> bool {
        self.root == other.root
    }
}

impl Files {
    /// `root` is canonical.
    pub fn repository(&self, root: &Path) -> Repository {
        Repository { root: root.into(), files: self.clone() }
    }

    /// The git checkout that holds the canonical `folder`; without one, the working directory if
    /// that holds it; else the folder itself.
    pub fn repository_around(&self, folder: &Path) -> Repository {
        let checkout = folder.ancestors().find(|above| self.exists(&above.join(".git")));
        let here = Some(self.working_directory()).filter(|here| folder.starts_with(here));
        self.repository(checkout.or(here).unwrap_or(folder))
    }

    /// Holds one file or folder that the user or the machine names, and that may therefore be anywhere.
    pub fn only(&self, path: &Path) -> Repository {
        self.repository(&self.canonical(path).unwrap_or_else(|_| normalize(path)))
    }

    /// Reads what the user named on the command line, which may be a pipe; without a path, standard input.
    pub fn read_named(&self, path: Option<&Path>) -> io::Result<Arc<Source>> {
        match path {
            Some(path) if self.is_file(path) || self.is_overlaid(path) => self.only(path).read(path),
            _ => self.pipe(path)?.whole(),
        }
    }

    /// A copy of what a pipe gives, which can be read many times.
    pub fn pipe(&self, path: Option<&Path>) -> io::Result<Arc<SectionedText>> {
        let path = path.map(|path| self.working_directory().join(path));
        let copy = || {
            let Some(path) = &path else { return SectionedText::of_pipe(None, io::stdin().lock()) };
            let file = File::open(path)?;
            source::check_size(file.metadata()?.len())?;
            SectionedText::of_pipe(Some(self.name(path)), file)
        };
        let copied = self.0.surroundings.pipes.get(path.clone(), || copy().map(Arc::new).map_err(Arc::new));
        copied.map_err(|error| io::Error::new(error.kind(), error))
    }

    /// Whether a file has been saved since it was first asked about.
    pub fn has_changed(&self, path: &Path) -> bool {
        let Ok(entry) = self.look_up(path) else { return true };
        entry.content.is_none()
            && entry.real.metadata().ok().map(|it| stamp(&it)) != Some((entry.bytes, entry.modified))
    }

    /// `folder` is canonical.
    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        let Some((overlay, disk)) = &self.0.overlay else {
            let describe = |entry: fs::DirEntry| Ok((entry.file_name(), entry.file_type()?.into()));
            return fs::read_dir(folder)?.map(|entry| describe(entry?)).collect();
        };
        if !overlay.paths.touches(folder) {
            return disk.list(folder);
        }
        let mut entries = Vec::new();
        if !overlay.hides_disk(folder) && disk.is_dir(folder) {
            entries = disk.list(folder)?;
            entries.retain(|(name, _)| overlay.get(&folder.join(name)).is_none());
        }
        for name in overlay.names_in(folder) {
            entries.push((name.clone(), self.kind(&folder.join(name))?));
        }
        Ok(entries)
    }
}

impl Repository {
    pub fn is_checkout(&self) -> bool {
        self.files.exists(&self.root.join(".git"))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The canonical form of an existing path, or `PermissionDenied` if it leads out.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.entry(path)?.real.clone())
    }

    fn entry(&self, path: &Path) -> io::Result<Arc<Entry>> {
        match self.files.look_up(path) {
            Ok(entry) if is_below(&entry.real, &self.root) => Ok(entry),
            Err(error) if normalize(path).starts_with(&self.root) => Err(error),
            _ => Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is outside the repository")),
        }
    }

    fn file(&self, path: &Path) -> io::Result<Arc<Entry>> {
        let entry = self.entry(path)?;
        // Opening a pipe or a device can block.
        if entry.is_file { Ok(entry) } else { Err(io::Error::other("it is not a regular file")) }
    }

    pub fn open(&self, path: &Path) -> io::Result<Box<dyn Seekable>> {
        open(&*self.file(path)?)
    }

    pub fn read(&self, path: &Path) -> io::Result<Arc<Source>> {
        let file = self.file(path)?;
        Source::from_reader(Some(self.files.name(&file.real)), open(&file)?, file.bytes)
    }

    /// For a file of a chart or a kustomization, which planning, the cache and the replays of many targets all read.
    pub fn read_input(&self, path: &Path) -> io::Result<Arc<Source>> {
        self.input(path).map_or_else(|| self.read(path), |input| Ok(input.source))
    }

    /// `None` for a large file, and for one that cannot be read.
    pub fn input(&self, path: &Path) -> Option<Input> {
        let entry = self.file(path).ok().filter(|entry| entry.bytes <= MAX_KEPT_BYTES)?;
        let keeper = if entry.content.is_some() { &self.files } else { self.files.on_disk() };
        keeper.0.inputs.get(entry.real.clone().into(), || {
            let mut bytes = Vec::with_capacity(entry.bytes as usize + 1);
            open(&entry).ok()?.take(entry.bytes + 1).read_to_end(&mut bytes).ok()?;
            if bytes.len() as u64 != entry.bytes {
                return None;
            }
            let hash = blake3::hash(&bytes);
            Some(Input { source: Source::decoded(Some(self.files.name(&entry.real)), bytes, Default::default()), hash })
        })
    }

    pub fn open_in_sections(&self, path: &Path) -> io::Result<SectionedText> {
        let file = self.file(path)?;
        SectionedText::of_file(self.files.name(&file.real), open(&file)?, file.bytes)
    }

    /// A file of one YAML document, if it can be read and is within the limits on YAML.
    pub fn parse(&self, path: &Path) -> Option<yaml::Document> {
        yaml::parse(&self.read(path).ok()?).ok()
    }

    /// What a folder holds, sorted. A link is not followed.
    pub fn entries(&self, folder: &Path) -> io::Result<Vec<(PathBuf, FileKind)>> {
        let mut entries = self.files.list(&self.entry(folder)?.real)?;
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(entries.into_iter().map(|(name, kind)| (folder.join(name), kind)).collect())
    }
}

fn open(entry: &Entry) -> io::Result<Box<dyn Seekable>> {
    Ok(match &entry.content {
        Some(content) => Box::new(io::Cursor::new(content.clone())),
        None => Box::new(File::open(&entry.real)?),
    })
}

/// A regular file of kubevet's own cache, which other runs change at any time.
pub fn read_own(path: &Path) -> Option<Vec<u8>> {
    if path.symlink_metadata().ok()?.is_file() { fs::read(path).ok() } else { None }
}

/// As `starts_with`, for canonical paths, which can be compared as bytes.
fn is_below(path: &Path, root: &Path) -> bool {
    let (path, root) = (path.as_os_str().as_encoded_bytes(), root.as_os_str().as_encoded_bytes());
    let is_separator = |byte: &u8| std::path::is_separator((*byte).into());
    path.strip_prefix(root)
        .is_some_and(|rest| rest.first().is_none_or(is_separator) || root.last().is_some_and(is_separator))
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
        let kind = |name| Files::default().repository(&root).read(&root.join(name)).unwrap_err().kind();
        assert_eq!(kind("link"), io::ErrorKind::PermissionDenied);
        std::os::unix::fs::symlink("..", root.join("up.")).unwrap();
        for name in ["up.", "up./", "up./.", "up./private"] {
            assert_eq!(
                Files::default().repository(&root).resolve(&root.join(name)).unwrap_err().kind(),
                io::ErrorKind::PermissionDenied
            );
        }
        std::fs::create_dir(root.with_file_name("repository-2")).unwrap();
        assert_eq!(kind("../repository-2"), io::ErrorKind::PermissionDenied);
        assert_eq!(kind("../absent"), io::ErrorKind::PermissionDenied);
        assert_eq!(kind("absent"), io::ErrorKind::NotFound);
    }
}
