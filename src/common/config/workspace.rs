//! Where a run takes place: the working directory, and the repository that it is asked about.

use std::path::{Path, PathBuf};

use crate::common::files::{self, Files, Repository};
use crate::common::model::Fatal;

/// The first is the usual one.
pub const SETTINGS_FILES: [&str; 2] = ["kubevet.yaml", "kubevet.yml"];

#[derive(Debug)]
pub struct Workspace {
    pub here: PathBuf,
    pub repository: Repository,
    /// The deepest folder that holds all the paths of the run.
    start: PathBuf,
}

impl Workspace {
    pub fn new(paths: &[PathBuf], root: Option<&Path>, files: &Files) -> Result<Self, Fatal> {
        let canonical = |what, path: &Path| {
            files.canonical(path).map_err(|error| Fatal(format!("cannot read {what} {}: {error}", path.display())))
        };
        let here = canonical("the working directory", Path::new("."))?;
        let root = root.map(|root| canonical("--root", root)).transpose()?;
        if let Some(file) = root.as_ref().filter(|root| !files.is_dir(root)) {
            return Err(Fatal(format!("--root {} is not a folder", files.display(file))));
        }

        let mut start = files::normalize(&here.join(paths.first().map_or(Path::new("."), PathBuf::as_path)));
        for path in paths.iter().skip(1).map(|path| files::normalize(&here.join(path))) {
            while !path.starts_with(&start) && start.pop() {}
        }
        if !files.is_dir(&start) {
            start.pop();
        }
        // Manifests that were rendered to somewhere else still belong to the repository that is worked in.
        let is_placed = |start: &PathBuf| match &root {
            Some(root) => start.starts_with(root),
            None => {
                start.starts_with(&here)
                    || settings_in(start, files).is_some()
                    || start.ancestors().any(|above| files.exists(&above.join(".git")))
            }
        };
        let start = files.canonical(&start).ok().filter(is_placed).unwrap_or_else(|| here.clone());
        let repository = root.map_or_else(|| files.repository_around(&start), |root| files.repository(&root));
        Ok(Self { here, repository, start })
    }

    /// The settings file that is nearest above the paths of the run, within the repository.
    pub fn nearest_settings(&self) -> Option<PathBuf> {
        let root = self.repository.root();
        let folders = self.start.ancestors().take_while(|folder| folder.starts_with(root) && *folder != root);
        folders.chain([root]).find_map(|folder| settings_in(folder, &self.repository.files))
    }

    /// The real path of what a flag names. It may be anywhere, but a link in the repository may not lead out.
    pub fn named(&self, flag: &str, path: &Path) -> Result<PathBuf, Fatal> {
        let absolute = self.here.join(path);
        let is_inside = files::normalize(&absolute).starts_with(self.repository.root());
        let real =
            if is_inside { self.repository.resolve(&absolute) } else { self.repository.files.canonical(&absolute) };
        real.map_err(|error| Fatal(format!("cannot read {flag} {}: {error}", path.display())))
    }

    /// The absolute path of a file as a report names it.
    pub fn absolute(&self, shown: &str) -> PathBuf {
        files::normalize(&self.here.join(shown))
    }

    /// A file as a report names it, but relative to the repository's root.
    pub fn in_repository(&self, shown: &str) -> String {
        if shown == "-" || self.here == self.repository.root() {
            return shown.into();
        }
        files::relative(&self.absolute(shown), self.repository.root())
    }
}

fn settings_in(folder: &Path, files: &Files) -> Option<PathBuf> {
    SETTINGS_FILES.iter().map(|name| folder.join(name)).find(|file| files.kind(file).is_ok())
}
