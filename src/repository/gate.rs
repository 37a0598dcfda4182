//! The only code that opens a file or lists a folder. `clippy.toml` forbids that everywhere else.
#![expect(clippy::disallowed_methods)]

use std::ffi::OsString;
use std::fs::{self, File, FileType};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use super::copies::Copy;
use super::lookup::{Entry, exists, look_up};
use super::paths::{WORKING_DIRECTORY, normalize};
use super::sections::SectionedText;
use crate::memo::Memo;
use crate::source::{self, Source};
use crate::yaml;

/// A larger input of a render is read each time that it is asked for.
const MAX_KEPT_BYTES: u64 = 1 << 20;

/// A small file that renders read, as it was when it was first asked for.
#[derive(Clone)]
pub struct Input {
    pub source: Arc<Source>,
    /// Of its bytes, which the text does not keep exactly.
    pub hash: blake3::Hash,
    pub stamp: Stamp,
}

/// What changes when a file is saved.
pub type Stamp = (u64, Option<SystemTime>);

pub fn stamp(metadata: &fs::Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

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
        let checkout = folder.ancestors().find(|above| exists(&above.join(".git")));
        let here = Some(WORKING_DIRECTORY.as_path()).filter(|here| folder.starts_with(here));
        Self::new(checkout.or(here).unwrap_or(folder))
    }

    /// Holds one file or folder that the user or the machine names, and that may therefore be anywhere.
    pub fn named(path: &Path) -> Self {
        look_up(path).map_or_else(|_| Self::new(&normalize(path)), |entry| Self::new(&entry.real))
    }

    pub fn is_checkout(&self) -> bool {
        exists(&self.root.join(".git"))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The canonical form of an existing path, or `PermissionDenied` if it leads out.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.entry(path)?.real.clone())
    }

    fn entry(&self, path: &Path) -> io::Result<Arc<Entry>> {
        match look_up(path) {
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

    pub fn open(&self, path: &Path) -> io::Result<File> {
        File::open(self.file(path)?.stored())
    }

    pub fn read(&self, path: &Path) -> io::Result<Arc<Source>> {
        let file = self.file(path)?;
        Source::from_reader(Some(file.real.clone()), File::open(file.stored())?, file.bytes)
    }

    /// For a file of a chart or a kustomization, which planning, the cache and the replays of many targets all read.
    pub fn read_input(&self, path: &Path) -> io::Result<Arc<Source>> {
        self.input(path).map_or_else(|| self.read(path), |input| Ok(input.source))
    }

    /// `None` for a large file, and for one that cannot be read.
    pub fn input(&self, path: &Path) -> Option<Input> {
        static INPUTS: LazyLock<Memo<OsString, Option<Input>>> = LazyLock::new(Memo::default);
        let entry = self.file(path).ok().filter(|entry| entry.bytes <= MAX_KEPT_BYTES)?;
        INPUTS.get(entry.real.clone().into(), || {
            if entry.stored() != entry.real {
                let today = Self::new(entry.stored()).input(entry.stored())?;
                return Some(Input {
                    source: Source::new(Some(entry.real.clone()), today.source.text().into()),
                    ..today
                });
            }
            let mut bytes = Vec::with_capacity(entry.bytes as usize + 1);
            File::open(&entry.real).ok()?.take(entry.bytes + 1).read_to_end(&mut bytes).ok()?;
            (bytes.len() as u64 == entry.bytes).then(|| {
                let hash = blake3::hash(&bytes);
                let source = Source::new(Some(entry.real.clone()), source::decode(bytes));
                Input { source, hash, stamp: (entry.bytes, entry.modified) }
            })
        })
    }

    pub fn open_in_sections(&self, path: &Path) -> io::Result<SectionedText> {
        let file = self.file(path)?;
        SectionedText::of_file(file.real.clone(), File::open(file.stored())?)
    }

    /// A file of one YAML document, if it can be read and is within the limits on YAML.
    pub fn parse(&self, path: &Path) -> Option<yaml::Document> {
        yaml::parse(&self.read(path).ok()?).ok()
    }

    /// What a folder holds, sorted. A link has the type of a link.
    pub fn entries(&self, folder: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
        let real = &self.entry(folder)?.real;
        let mut entries = match Copy::holding(real) {
            Some((copy, inner)) => list_in_copy(&copy, inner)?,
            None => list(real)?,
        };
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(entries.into_iter().map(|(name, kind)| (folder.join(name), kind)).collect())
    }
}

fn list(folder: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    fs::read_dir(folder)?.map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))).collect()
}

/// What the copy holds itself, and what is unchanged in the working tree.
fn list_in_copy(copy: &Copy, inner: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    let (is_own, today) = (copy.own.contains(inner), copy.original.join(inner));
    let mut entries = if is_own { list(&copy.root.join(inner))? } else { Vec::new() };
    entries.retain(|(name, _)| copy.own.contains(&inner.join(name)));
    if !copy.is_changed(inner) && (!is_own || today.is_dir()) {
        let is_unchanged = |path: PathBuf| !copy.own.contains(&path) && !copy.changed.contains(&path);
        entries.extend(list(&today)?.into_iter().filter(|(name, _)| is_unchanged(inner.join(name))));
    }
    Ok(entries)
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
        let kind = |name| Repository::new(&root).read(&root.join(name)).unwrap_err().kind();
        assert_eq!(kind("link"), io::ErrorKind::PermissionDenied);
        std::os::unix::fs::symlink("..", root.join("up.")).unwrap();
        for name in ["up.", "up./", "up./.", "up./private"] {
            assert_eq!(
                Repository::new(&root).resolve(&root.join(name)).unwrap_err().kind(),
                io::ErrorKind::PermissionDenied
            );
        }
        std::fs::create_dir(root.with_file_name("repository-2")).unwrap();
        assert_eq!(kind("../repository-2"), io::ErrorKind::PermissionDenied);
        assert_eq!(kind("../absent"), io::ErrorKind::PermissionDenied);
        assert_eq!(kind("absent"), io::ErrorKind::NotFound);
    }
}
