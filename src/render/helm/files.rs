//! The files that helm loads with a chart, from a folder or from an archive.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::common::files::{FileKind, Files, Repository, ignore_rules, normalize};
use crate::text::source::Source;

/// More than any chart has. Links to folders can multiply a few files beyond measure.
const MAX_FILES: usize = 100_000;

/// helm itself refuses a chart archive that unpacks to more.
const MAX_UNPACKED_BYTES: u64 = 100 << 20;

#[derive(Debug)]
pub struct ChartFiles {
    /// Sorted, by their paths through the folder. Those of an archive have the archive as their folder.
    pub files: Vec<PathBuf>,
    pub bytes: u64,
    pub links: Vec<PathBuf>,
    /// Something that helm must not read is not listed, so only a copy of `files` may be rendered.
    pub is_filtered: bool,
    pub faults: Vec<(PathBuf, io::Error)>,
    pub boundary: Repository,
    /// The file that all of them are packed in, unless that is itself one of a chart's files.
    pub package: Option<PathBuf>,
    unpacked: BTreeMap<PathBuf, Vec<u8>>,
}

/// Whether a path names a chart as `helm package` writes it.
pub fn is_package(path: &Path, files: &Files) -> bool {
    let name = path.to_string_lossy();
    (name.ends_with(".tgz") || name.ends_with(".tar.gz")) && !files.is_dir(path)
}

impl ChartFiles {
    fn empty(boundary: &Repository) -> Self {
        Self {
            files: Vec::new(),
            bytes: 0,
            links: Vec::new(),
            is_filtered: false,
            faults: Vec::new(),
            boundary: boundary.clone(),
            package: None,
            unpacked: BTreeMap::new(),
        }
    }

    /// The files below a folder, through links as helm goes, or in a package.
    pub fn list(folder: &Path, boundary: &Repository) -> Self {
        let mut listing = Self::empty(boundary);
        if is_package(folder, &boundary.files) {
            match listing.unpack(folder) {
                Ok(unpacked) => listing = unpacked,
                Err(error) => listing.faults.push((folder.to_owned(), error)),
            }
            return Self { package: Some(folder.to_owned()), ..listing };
        }
        match boundary.resolve(folder) {
            Ok(real) => listing.descend(folder, &mut vec![real]),
            Err(error) => listing.faults.push((folder.to_owned(), error)),
        }
        listing.files.sort_unstable();
        // helm does not stumble over what `.helmignore` names, such as the links of a Python environment.
        if !listing.faults.is_empty()
            && let Some(file) = listing.read(&folder.join(".helmignore"))
        {
            let ignored = ignore_rules(folder, file.text());
            listing.faults.retain(|(path, _)| !ignored.matched_path_or_any_parents(path, false).is_ignore());
            listing.is_filtered = true;
        }
        listing
    }

    /// The files of an archive that is one of these.
    pub fn unpack(&self, archive: &Path) -> io::Result<Self> {
        let mut inner = Self::empty(&self.boundary);
        // helm reads on past the first gzip member, and takes a backslash for a separator.
        let tar = flate2::read::MultiGzDecoder::new(self.open(archive)?).take(MAX_UNPACKED_BYTES);
        for entry in tar::Archive::new(tar).entries()? {
            let (mut entry, mut bytes) = (entry?, Vec::new());
            let name = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
            if !entry.header().entry_type().is_dir() {
                entry.read_to_end(&mut bytes)?;
                let name = name.split_once('/').map_or("", |(_, below)| below).trim_start_matches('/');
                let name = normalize(Path::new(name));
                if name.starts_with("..") {
                    return Err(io::Error::other("one of its files leads out of it"));
                }
                inner.bytes += bytes.len() as u64;
                if inner.unpacked.insert(archive.join(name), bytes).is_some() {
                    return Err(io::Error::other("it has two files of one name, and helm may take either"));
                }
            }
        }
        inner.files = inner.unpacked.keys().cloned().collect();
        Ok(inner)
    }

    /// Those that a render reads from the disk.
    pub fn stored(&self) -> &[PathBuf] {
        if self.package.is_some() { self.package.as_slice() } else { &self.files }
    }

    pub fn open(&self, file: &Path) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self.unpacked.get(file) {
            Some(bytes) => Box::new(bytes.as_slice()),
            None => Box::new(self.boundary.open(file)?),
        })
    }

    pub fn read(&self, file: &Path) -> Option<Arc<Source>> {
        match self.unpacked.get(file) {
            Some(bytes) => Source::from_reader(Some(self.boundary.files.name(file)), bytes.as_slice(), 0).ok(),
            None => self.boundary.read_input(file).ok(),
        }
    }

    pub fn below(&self, folder: &Path) -> &[PathBuf] {
        let rest = &self.files[self.files.partition_point(|file| file.as_path() < folder)..];
        &rest[..rest.partition_point(|file| file.starts_with(folder))]
    }

    /// `above` holds the real paths of the folder and those that it was entered from.
    fn descend(&mut self, folder: &Path, above: &mut Vec<PathBuf>) {
        match self.boundary.entries(folder) {
            Ok(entries) => {
                for (path, kind) in entries {
                    if let Err(error) = self.add(&path, kind, above) {
                        self.faults.push((path, error));
                    }
                }
            }
            Err(error) => self.faults.push((folder.to_owned(), error)),
        }
    }

    fn add(&mut self, path: &Path, kind: FileKind, above: &mut Vec<PathBuf>) -> io::Result<()> {
        let mut real = above[above.len() - 1].join(path.file_name().unwrap_or_default());
        if kind == FileKind::Link {
            self.links.push(path.to_owned());
            real = self.boundary.resolve(path)?;
        }
        let entry = self.boundary.files.look_up(&real)?;
        if real.strip_prefix(self.boundary.root()).is_ok_and(|inner| inner.iter().any(|step| step == ".git")) {
            // It may hold the token that the checkout was made with.
            self.is_filtered = true;
        } else if self.files.len() + self.links.len() > MAX_FILES {
            return Err(io::Error::other(format!("the chart has more than the limit of {MAX_FILES} files")));
        } else if entry.is_file {
            self.bytes += entry.bytes;
            self.files.push(path.to_owned());
        } else if !entry.is_dir {
            return Err(io::Error::other("it is not a regular file"));
        } else if above.iter().any(|folder| folder.starts_with(&real)) {
            return Err(io::Error::other("it is a link to a folder that holds it"));
        } else {
            above.push(real);
            self.descend(path, above);
            above.pop();
        }
        Ok(())
    }
}
