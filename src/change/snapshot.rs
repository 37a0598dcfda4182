//! The repository as it was before a change. A temporary folder gets the earlier form of what has changed.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::config::Settings;
use crate::git::{Before, ChangedPath, Git};
use crate::model::{Fatal, Values};
use crate::process::Scratch;
use crate::repository::{self, Repository, make_link};
use crate::tool::stage::{make_parent, write};

pub struct Snapshot {
    scratch: Scratch,
    /// The root of the working tree.
    original: PathBuf,
}

/// What a changed path was.
enum Earlier {
    Absent,
    File,
    /// With what it says.
    Link(PathBuf),
}

impl Snapshot {
    /// Ignored files are taken as they are today, such as a chart's downloaded dependencies.
    pub fn take(git: &Git<'_>, root: &Path, changed: &[ChangedPath]) -> Result<Self, Fatal> {
        let snapshot = Self { scratch: Scratch::new().map_err(failed)?, original: root.into() };
        let restored = snapshot.restore(git, Path::new(""), changed)?;
        let existing = restored.iter().filter(|(_, earlier)| !matches!(earlier, Earlier::Absent));
        let mut own = FxHashSet::from_iter([PathBuf::new()]);
        own.extend(existing.flat_map(|(path, _)| path.ancestors()).map(PathBuf::from));
        snapshot.make_links(&restored).map_err(failed)?;

        let mut changed: FxHashSet<_> = restored.into_iter().map(|(path, _)| path).collect();
        let above = changed.iter().flat_map(|path| path.ancestors().skip(1)).filter(|folder| !own.contains(*folder));
        // A folder is new if all that it holds is, so the inner ones come first.
        for folder in BTreeSet::from_iter(above.map(PathBuf::from)).into_iter().rev() {
            let entries = Repository::new(root).entries(&root.join(&folder)).unwrap_or_default();
            if entries.iter().all(|(path, _)| path.strip_prefix(root).is_ok_and(|inner| changed.contains(inner))) {
                changed.insert(folder);
            }
        }
        repository::Copy { root: snapshot.root().into(), original: root.into(), own, changed }.register();
        Ok(snapshot)
    }

    /// Writes the earlier files among `changed`, which git has listed in `folder`. Gives each path from the root.
    fn restore(&self, git: &Git<'_>, folder: &Path, changed: &[ChangedPath]) -> Result<Vec<(PathBuf, Earlier)>, Fatal> {
        let restore_one = |ChangedPath { path, before }: &ChangedPath| {
            let path = folder.join(path);
            let earlier = match before {
                Before::File(blob) => {
                    write(&self.root().join(&path), git.blob(blob)?).map(|()| Earlier::File).map_err(failed)?
                }
                Before::Link(blob) => Earlier::Link(String::from_utf8_lossy(&git.blob(blob)?).as_ref().into()),
                Before::Absent => Earlier::Absent,
                Before::Submodule(commit) => {
                    match git.inside(&self.original.join(&path)).map(|git| (git.changed_paths(commit), git)) {
                        Some((Ok(changed), git)) => return self.restore(&git, &path, &changed),
                        // What uses it then does not render, and is marked as not compared.
                        _ => Earlier::Absent,
                    }
                }
            };
            Ok(vec![(path, earlier)])
        };
        Ok(changed.par_iter().map(restore_one).collect::<Result<Vec<_>, Fatal>>()?.into_iter().flatten().collect())
    }

    /// Links come last, after all their folders, so that nothing is ever written through one.
    fn make_links(&self, restored: &[(PathBuf, Earlier)]) -> io::Result<()> {
        let mut links = Vec::new();
        for (path, earlier) in restored {
            if let Earlier::Link(target) = earlier {
                links.push((self.root().join(path), target));
            }
        }
        links.iter().try_for_each(|(path, _)| make_parent(path))?;
        links
            .iter()
            .filter(|(path, _)| path.symlink_metadata().is_err())
            .try_for_each(|(path, target)| make_link(path, target))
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
        settings
            .targets
            .retain(|target| target.chart.files().chain([&target.path]).all(|path| repository::exists(path)));
        settings.chart.values.retain(|values| values.file().is_none_or(|file| repository::exists(file)));
        settings
    }
}

fn failed(error: io::Error) -> Fatal {
    Fatal(format!("cannot lay out the earlier commit in a temporary folder: {error}"))
}
