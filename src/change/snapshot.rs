//! The repository as it was before a change, laid out in a temporary folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::paths::PathSet;
use crate::config::Settings;
use crate::git::{Before, ChangedPath, Git};
use crate::model::{Fatal, Values};
use crate::process::Scratch;
use crate::repository::{self, Repository};
use crate::tool::stage::{make_parent, write};

pub struct Snapshot {
    scratch: Scratch,
    /// The root of the working tree.
    original: PathBuf,
}

/// A symbolic link to make, and what it says.
type Link = (PathBuf, PathBuf);

impl Snapshot {
    /// Ignored files come along where a render reads them, as it does a chart's downloaded dependencies.
    pub fn take(git: &Git<'_>, root: &Path, changed: &[ChangedPath], inputs: &[Arc<[PathBuf]>]) -> Result<Self, Fatal> {
        let snapshot = Self { scratch: Scratch::new().map_err(failed)?, original: root.into() };
        let changed_files = changed.iter().filter(|change| !matches!(change.before, Before::Submodule(_)));
        let changed_files: BTreeSet<_> = changed_files.map(|change| &change.path).collect();
        let mut unchanged = git.tracked()?;
        unchanged.retain(|path| !changed_files.contains(path));
        let ignored = git.ignored()?;
        if !ignored.is_empty() {
            let inputs = FxHashSet::from_iter(inputs.iter().flat_map(|inputs| inputs.iter()));
            let inputs: PathSet = inputs.into_iter().cloned().collect();
            unchanged.extend(ignored.into_iter().filter(|path| inputs.touches(&root.join(path))));
        }

        let repository = Repository::new(root);
        let copied = unchanged
            .par_iter()
            .map(|path| copy(&repository, &root.join(path), &snapshot.root().join(path)).map_err(failed));
        let mut links = copied.collect::<Result<Vec<_>, _>>()?.concat();
        let restored = restore(git, root, snapshot.root(), changed)?;
        links.retain(|(path, _)| restored.iter().all(|(other, _)| other != path));
        links.extend(restored);
        // It marks the root, and lets Flux and Argo CD sources be matched with the remotes.
        write(&snapshot.root().join(".git"), format!("gitdir: {}\n", git.folder()?)).map_err(failed)?;
        make_links(links).map_err(failed)?;
        repository::display_as(snapshot.root(), root);
        Ok(snapshot)
    }

    pub fn root(&self) -> &Path {
        self.scratch.path()
    }

    /// A path of the working tree in the snapshot; any other stays as it is.
    pub fn counterpart(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.original)
            .map_or_else(|_| path.into(), |below| self.root().join(below).components().collect())
    }

    /// The reverse of [`Self::counterpart`].
    pub fn original_of(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.root()).map_or_else(|_| path.into(), |below| self.original.join(below))
    }

    pub fn settings(&self, current: &Settings) -> Settings {
        let mut settings = current.clone();
        let charts = settings.targets.iter_mut().map(|target| &mut target.chart).chain([&mut settings.chart]);
        for file in charts.flat_map(|chart| &mut chart.values).filter_map(Values::file_mut) {
            *file = self.counterpart(file);
        }
        let paths = (settings.targets.iter_mut().map(|target| &mut target.path))
            .chain(settings.excludes.iter_mut().map(|exclude| &mut exclude.folder))
            .chain(settings.sources.iter_mut().map(|source| &mut source.path))
            .chain(&mut settings.root);
        for path in paths {
            *path = self.counterpart(path);
        }
        settings.targets.retain(|target| target.chart.files().chain([&target.path]).all(|path| path.exists()));
        settings.chart.values.retain(|values| values.file().is_none_or(|file| file.exists()));
        settings
    }
}

/// Removing thousands of files is a large part of a review, so all workers share it.
impl Drop for Snapshot {
    fn drop(&mut self) {
        let copy = Repository::new(self.root());
        let folders_in = |folder: &Path| {
            let entries = copy.entries(folder).unwrap_or_default().into_iter();
            entries.filter(|(_, kind)| kind.is_dir()).map(|(path, _)| path).collect::<Vec<_>>()
        };
        let inner: Vec<_> = folders_in(self.root()).iter().flat_map(|folder| folders_in(folder)).collect();
        inner.par_iter().with_max_len(1).for_each(|folder| drop(fs::remove_dir_all(folder)));
    }
}

fn failed(error: io::Error) -> Fatal {
    Fatal(format!("cannot lay out the earlier commit in a temporary folder: {error}"))
}

/// Writes the earlier content of the changed paths below `original` to `copy`, and returns the links among them.
fn restore(git: &Git<'_>, original: &Path, copy: &Path, changed: &[ChangedPath]) -> Result<Vec<Link>, Fatal> {
    let restore_one = |ChangedPath { path, before }: &ChangedPath| {
        let (original, copy) = (original.join(path), copy.join(path));
        match before {
            Before::File(blob) => write(&copy, git.blob(blob)?).map_err(failed)?,
            Before::Link(blob) => return Ok(vec![(copy, String::from_utf8_lossy(&git.blob(blob)?).as_ref().into())]),
            // A submodule was copied whole, with the files that it has gained.
            Before::Absent => drop(fs::remove_file(copy)),
            Before::Submodule(commit) => match git.inside(&original).map(|git| (git.changed_paths(commit), git)) {
                Some((Ok(changed), git)) => return restore(&git, &original, &copy, &changed),
                // What uses it then does not render, and is marked as not compared.
                _ => drop(fs::remove_dir_all(copy)),
            },
        }
        Ok(Vec::new())
    };
    Ok(changed.par_iter().map(restore_one).collect::<Result<Vec<_>, Fatal>>()?.concat())
}

/// Copies a file or folder, and returns the links in it without making them.
fn copy(repository: &Repository, from: &Path, to: &Path) -> io::Result<Vec<Link>> {
    // A sparse checkout lacks some of the files that it tracks.
    let Ok(metadata) = from.symlink_metadata() else { return Ok(Vec::new()) };
    let mut links = Vec::new();
    if metadata.is_symlink() {
        links.push((to.into(), from.read_link()?));
    } else if metadata.is_dir() {
        for (entry, _) in repository.entries(from)? {
            if let Some(name) = entry.file_name().filter(|name| *name != ".git") {
                links.extend(copy(repository, &entry, &to.join(name))?);
            }
        }
    } else if metadata.is_file() {
        make_parent(to)?;
        io::copy(&mut repository.open(from)?, &mut fs::File::create(to)?)?;
    }
    Ok(links)
}

/// Links come last, after all their folders, so that nothing is ever written through one.
fn make_links(links: Vec<Link>) -> io::Result<()> {
    links.iter().try_for_each(|(path, _)| make_parent(path))?;
    for (path, target) in links.iter().filter(|(path, _)| path.symlink_metadata().is_err()) {
        #[cfg(unix)]
        std::os::unix::fs::symlink(target, path)?;
        // As git does where links are not to be had.
        #[cfg(not(unix))]
        fs::write(path, target.as_os_str().as_encoded_bytes())?;
    }
    Ok(())
}
