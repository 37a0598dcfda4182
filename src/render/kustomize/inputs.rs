//! All that a kustomize build loads, found without running it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::file::{self, FILE_NAMES, Kustomization, PathEntry, Role, Unreadable, kustomization_in};
use super::{overlay, remote};
use crate::common::config::sources;
use crate::common::downloads::DownloadError;
use crate::common::files::FileKey;
use crate::common::files::{Repository, SourceIgnore, normalize};
use crate::common::model::{Kustomize, Target, TargetId};
use crate::common::show::Secrets;
use crate::render::tool::{Cached, NotRendered, Toolbox};
use crate::text::memo::Memo;
use crate::text::source::Source;

/// Reads each kustomization of a run once.
pub struct Kustomizations {
    pub toolbox: Arc<Toolbox>,
    read: Memo<FileKey, Arc<Result<Kustomization, Unreadable>>>,
    /// For a folder, whether it has each of [`FILE_NAMES`].
    names: Memo<FileKey, [bool; FILE_NAMES.len()]>,
    inputs: Memo<TargetId, Arc<BuildInputs>>,
    /// A fleet builds one folder for many clusters.
    alike: Memo<BuildKey, Arc<BuildInputs>>,
    /// A file is an input of many builds.
    pub(super) secrets_by_text: Memo<blake3::Hash, Secrets>,
}

/// All that decides what a build loads.
#[derive(PartialEq, Eq, Hash)]
struct BuildKey {
    repository: FileKey,
    folder: PathBuf,
    /// What the owner adds, as JSON.
    added: String,
    has_owner: bool,
    is_for_flux: bool,
    /// The root and the `ignore` of a Flux source.
    artifact: Option<(PathBuf, String)>,
}

/// Where a reference leads.
pub enum Destination {
    /// `named` is the path as kustomize joins it, `real` has its links resolved.
    Local {
        named: PathBuf,
        real: PathBuf,
    },
    /// A chart that kustomize would pull to `named`.
    Pulled {
        named: PathBuf,
        real: PathBuf,
    },
    Remote(DownloadError),
    Missing(PathBuf, io::Error),
    Outside,
}

/// Targets that build a folder in the same way share one.
#[derive(Default)]
pub struct BuildInputs {
    /// What the owner adds to the folder's own kustomization.
    pub added: overlay::Fields,
    /// Canonical folders, each with its kustomization file.
    pub folders: BTreeMap<PathBuf, PathBuf>,
    /// The files that are read, the kustomizations among them, by the paths that kustomize opens.
    pub files: BTreeSet<PathBuf>,
    pub secret_files: BTreeSet<PathBuf>,
    /// Paths that are looked for in vain.
    pub probed: BTreeSet<PathBuf>,
    /// For an entry that leads nowhere, the path that would lead somewhere with one `../` more or less.
    pub meant: BTreeMap<String, String>,
    /// Paths that lead through a symbolic link.
    pub links: BTreeSet<PathBuf>,
    /// For each chart of `helmCharts` that is at hand: where kustomize looks for it, and where it is.
    pub charts: BTreeMap<PathBuf, PathBuf>,
    /// For a folder, the references that a copy must spell as the path that they lead to.
    pub redirects: BTreeMap<PathBuf, BTreeMap<String, PathBuf>>,
    /// For a folder, the remote bases and charts that are not at hand, and that a copy goes without.
    pub left_out: BTreeMap<PathBuf, BTreeSet<String>>,
    /// A remote base is read from a local folder.
    pub is_mapped: bool,
    pub may_have_unused: bool,
    /// A file is loaded from outside its kustomization's folder, which kustomize refuses by default.
    pub crosses_folders: bool,
    pub vars: BTreeSet<String>,
    /// A plugin configuration names a URL, which only kustomize itself can read.
    pub plugin_urls: Vec<PathEntry>,
    pub obstacles: Vec<Obstacle>,
    pub shared: Shared,
}

/// What the first of those targets works out for all of them.
#[derive(Default)]
pub struct Shared {
    pub paths: OnceLock<Arc<[PathBuf]>>,
    /// By the arguments for helm.
    pub outputs: Memo<Vec<String>, Result<Output, NotRendered>>,
    pub has_unused: OnceLock<bool>,
    pub secrets: OnceLock<Secrets>,
}

#[derive(Clone)]
pub struct Output {
    /// What kustomize printed, or its complaint.
    pub text: Arc<Source>,
    pub failed: bool,
    pub skipped_schema: bool,
    pub cached: Cached,
}

#[derive(Debug)]
pub enum Obstacle {
    Unreadable(PathBuf, Arc<Result<Kustomization, Unreadable>>),
    Missing(PathEntry, io::Error),
    Outside(PathEntry),
    Refused(PathEntry),
    Remote(PathEntry, DownloadError),
    /// The rest can be built without it.
    LeftOut(PathEntry, DownloadError),
    /// Flux would not find it, or would not run it. The text says why.
    NotForFlux(PathEntry, &'static str),
}

impl Kustomizations {
    pub fn new(toolbox: Arc<Toolbox>) -> Self {
        Self {
            toolbox,
            read: Memo::default(),
            names: Memo::default(),
            inputs: Memo::default(),
            alike: Memo::default(),
            secrets_by_text: Memo::default(),
        }
    }

    pub fn get(&self, file: &Path, repository: &Repository) -> Arc<Result<Kustomization, Unreadable>> {
        let read = || self.toolbox.boundary(file, repository).read_input(file).map_err(Unreadable::File);
        self.read.get(repository.files.key(file), || Arc::new(read().and_then(|source| Kustomization::parse(&source))))
    }

    /// Those of the kustomization in one of the folders of a build.
    pub fn fields_of(&self, folder: &Path, inputs: &BuildInputs, repository: &Repository) -> overlay::Fields {
        let read = inputs.folders.get(folder).map(|file| self.get(file, repository));
        match read.as_deref().and_then(|read| read.as_ref().ok()).map(|own| own.document.root().to_json()) {
            Some(serde_json::Value::Object(fields)) => fields,
            _ => overlay::Fields::new(),
        }
    }

    pub fn inputs(&self, target: &Target, recipe: &Kustomize) -> Arc<BuildInputs> {
        self.inputs.get(target.id, || {
            let added = overlay::added_fields(recipe);
            let key = BuildKey {
                repository: target.repository.files.key(target.repository.root()),
                folder: recipe.folder.clone(),
                added: serde_json::json!(added).to_string(),
                has_owner: target.owner.is_some(),
                is_for_flux: target.is_applied_by_flux(),
                artifact: recipe.artifact.as_ref().map(|it| (it.root().into(), it.written.clone())),
            };
            self.alike.get(key, || self.find_inputs(target, recipe, added))
        })
    }

    fn find_inputs(&self, target: &Target, recipe: &Kustomize, added: overlay::Fields) -> Arc<BuildInputs> {
        let mut search = InputSearch {
            kustomizations: self,
            repository: &target.repository,
            has_owner: target.owner.is_some(),
            is_for_flux: target.is_applied_by_flux(),
            artifact: recipe.artifact.as_deref(),
            inputs: BuildInputs::default(),
            pending: vec![(recipe.folder.clone(), None)],
            seen: BTreeSet::new(),
        };
        if let Some(kustomization) = overlay::parse(&added) {
            search.inputs.added = added;
            for reference in &kustomization.references {
                search.follow(reference, &recipe.folder, None);
            }
        }
        while let Some((folder, configures)) = search.pending.pop() {
            if search.seen.insert((folder.clone(), configures.clone())) {
                search.enter(&folder, configures.as_deref());
            }
        }
        search.inputs.probed.extend(search.artifact.into_iter().flat_map(|it| it.files_above(&recipe.folder)));
        Arc::new(search.inputs)
    }

    pub fn destination(&self, reference: &PathEntry, folder: &Path, repository: &Repository) -> Destination {
        let text = &reference.text;
        let mut named = if Path::new(text).is_absolute() { text.into() } else { normalize(&folder.join(text)) };
        let mut boundary = self.toolbox.boundary(folder, repository);
        if has_scheme(text) || (is_git_address(text) && !repository.files.is_file(&named)) {
            named = match sources::mapped(&self.toolbox.settings.sources, text) {
                _ if text.to_lowercase().trim_start_matches("git::").starts_with("file:") => {
                    return Destination::Outside;
                }
                _ if reference.is_in_plugin => return Destination::Remote(DownloadError::NotCached),
                Some(local) => local,
                None => match remote::get(&self.toolbox.downloads, reference) {
                    Ok(downloaded) => downloaded,
                    Err(error) => return Destination::Remote(error),
                },
            };
            boundary = self.toolbox.boundary(&named, repository);
        }
        match boundary.resolve(&named) {
            Ok(real) if normalize(&named).starts_with(boundary.root()) => Destination::Local { named, real },
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => match reference.role {
                Role::Chart(Some(_)) => remote::get(&self.toolbox.downloads, reference)
                    .map_or_else(Destination::Remote, |real| Destination::Pulled { named, real }),
                _ => Destination::Missing(named, error),
            },
            _ if reference.role == Role::Inline && !repository.files.exists(&named) => {
                Destination::Missing(named, io::ErrorKind::NotFound.into())
            }
            _ => Destination::Outside,
        }
    }
}

fn has_scheme(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, rest)| {
        (rest.starts_with("//") && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+'))
            || ["http", "https", "git", "file"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
    })
}

/// `github.com/owner/name` and `user@host:path`.
fn is_git_address(text: &str) -> bool {
    let is_user = |user: &str| user.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let lower = text.to_lowercase();
    lower.strip_prefix("github.com").is_some_and(|rest| rest.starts_with(['/', ':']))
        || text.split_once('@').is_some_and(|(user, rest)| is_user(user) && rest.contains([':', '/']))
}

struct InputSearch<'a> {
    kustomizations: &'a Kustomizations,
    repository: &'a Repository,
    has_owner: bool,
    is_for_flux: bool,
    artifact: Option<&'a SourceIgnore>,
    inputs: BuildInputs,
    /// Folders to build. One that yields plugin configurations comes with the folder that they are for.
    pending: Vec<(PathBuf, Option<PathBuf>)>,
    seen: BTreeSet<(PathBuf, Option<PathBuf>)>,
}

impl InputSearch<'_> {
    fn enter(&mut self, folder: &Path, configures: Option<&Path>) {
        // kustomize refuses a folder with two of them, so each counts.
        let files = FILE_NAMES.map(|name| folder.join(name));
        let exist = self
            .kustomizations
            .names
            .get(self.repository.files.key(folder), || files.each_ref().map(|it| self.repository.files.is_file(it)));
        for (file, exists) in files.into_iter().zip(exist) {
            if exists {
                self.inputs.files.insert(file);
            } else {
                self.inputs.probed.insert(file);
            }
        }
        let Some(file) = kustomization_in(folder, &self.repository.files) else { return };
        let read = self.kustomizations.get(&file, self.repository);
        self.inputs.folders.insert(folder.to_owned(), file.clone());
        let Ok(kustomization) = &*read else {
            return self.inputs.obstacles.push(Obstacle::Unreadable(file, read));
        };
        if configures.is_some() && !kustomization.only_gathers() {
            let text = format!("{} changes plugin configurations", self.repository.files.display(&file));
            self.inputs.obstacles.push(Obstacle::Refused(PathEntry {
                role: Role::Refused,
                text,
                written: None,
                is_in_plugin: true,
            }));
        }
        self.inputs.may_have_unused |= kustomization.may_have_unused_inputs();
        self.inputs.vars.extend(kustomization.vars().map(String::from));
        kustomization.references.iter().for_each(|reference| self.follow(reference, folder, configures));
    }

    fn follow(&mut self, reference: &PathEntry, folder: &Path, configures: Option<&Path>) {
        let entry = || reference.clone();
        let obstacle = match reference.role {
            Role::Chart(_) if self.is_for_flux => Obstacle::NotForFlux(entry(), "Flux builds without helm"),
            Role::Program if self.is_for_flux => Obstacle::NotForFlux(entry(), "Flux runs no kustomize plugin"),
            Role::Program | Role::Refused => Obstacle::Refused(entry()),
            _ => return self.follow_path(reference, folder, configures),
        };
        self.inputs.obstacles.push(obstacle);
    }

    fn follow_path(&mut self, reference: &PathEntry, folder: &Path, configures: Option<&Path>) {
        let obstacle = match self.kustomizations.destination(reference, folder, self.repository) {
            Destination::Outside => Obstacle::Outside(reference.clone()),
            Destination::Remote(_) if reference.is_in_plugin => return self.inputs.plugin_urls.push(reference.clone()),
            Destination::Remote(error) => {
                self.inputs.probed.insert(normalize(&folder.join(&reference.text)));
                // Without an owner, discovery has made targets of the local parts.
                let is_base = self.has_owner && reference.role == Role::Resource;
                if (is_base || matches!(reference.role, Role::Chart(_))) && configures.is_none() {
                    self.inputs.left_out.entry(folder.to_owned()).or_default().insert(reference.text.clone());
                    Obstacle::LeftOut(reference.clone(), error)
                } else {
                    Obstacle::Remote(reference.clone(), error)
                }
            }
            Destination::Pulled { named, real } => {
                self.inputs.probed.insert(named.clone());
                return drop(self.inputs.charts.insert(named, real));
            }
            Destination::Missing(..) if reference.role == Role::Inline => return,
            Destination::Missing(named, error) => {
                self.inputs.probed.insert(named);
                self.find_meant(reference, folder);
                Obstacle::Missing(reference.clone(), error)
            }
            Destination::Local { named, real } if let Some(why) = self.why_left_out(folder, &named, &real) => {
                self.inputs.probed.extend([named, real]);
                Obstacle::NotForFlux(reference.clone(), why)
            }
            Destination::Local { named, real } => match self.load(reference, folder, configures, named, real) {
                Ok(()) => return,
                Err(error) => Obstacle::Missing(reference.clone(), error),
            },
        };
        self.inputs.obstacles.push(obstacle);
    }

    fn find_meant(&mut self, reference: &PathEntry, folder: &Path) {
        let text = reference.text.trim_start_matches("./");
        for other in [format!("../{text}")].into_iter().chain(text.strip_prefix("../").map(String::from)) {
            let Ok(found) = self.repository.resolve(&normalize(&folder.join(&other))) else { continue };
            // A file that a step writes is often copied from the folder above, so only a folder to build is evidence.
            if !folder.starts_with(&found) && kustomization_in(&found, &self.repository.files).is_some() {
                self.inputs.meant.insert(reference.text.clone(), other);
            }
        }
    }

    /// Flux builds from an archive of its source, not from the checkout.
    fn why_left_out(&self, folder: &Path, named: &Path, real: &Path) -> Option<&'static str> {
        let artifact = self.artifact.filter(|artifact| folder.starts_with(artifact.root()))?;
        let file = if self.repository.files.is_dir(real) {
            kustomization_in(real, &self.repository.files)?
        } else {
            real.to_owned()
        };
        artifact.why_left_out(named, real, &file)
    }

    fn load(
        &mut self,
        reference: &PathEntry,
        folder: &Path,
        configures: Option<&Path>,
        named: PathBuf,
        real: PathBuf,
    ) -> io::Result<()> {
        let configures = if reference.role == Role::Plugin { Some(folder) } else { configures };
        let is_mapped = named != normalize(&folder.join(&reference.text)) && named != Path::new(&reference.text);
        let is_folder = self.repository.files.is_dir(&real);
        self.inputs.is_mapped |= is_mapped;
        if named != real {
            self.inputs.links.insert(named.clone());
        }
        if is_mapped || (is_folder && named != real) {
            self.inputs.redirects.entry(folder.to_owned()).or_default().insert(reference.text.clone(), real.clone());
        }
        match reference.role {
            Role::Chart(_) => drop(self.inputs.charts.insert(named.clone(), named)),
            Role::Resource | Role::Component | Role::Plugin if is_folder => {
                self.pending.push((real.clone(), configures.map(Path::to_owned)));
                kustomization_in(&real, &self.repository.files)
                    .ok_or_else(|| io::Error::other("the folder has no kustomization.yaml"))?;
            }
            _ if !self.repository.files.is_file(&real) => return Err(io::Error::other("it is not a regular file")),
            _ => {
                self.inputs.crosses_folders |= !is_mapped && !real.starts_with(folder);
                let opened = if is_mapped { &real } else { &named };
                self.inputs.files.insert(opened.clone());
                if reference.role == Role::SecretFile {
                    self.inputs.secret_files.insert(real.clone());
                }
                if let (Role::Resource | Role::Component | Role::Plugin, Some(configured)) =
                    (&reference.role, configures)
                {
                    let source = self.kustomizations.toolbox.boundary(&real, self.repository).read(&real)?;
                    file::plugin_references(&source).iter().for_each(|inner| self.follow(inner, configured, None));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_told_from_paths() {
        let is_remote = |text| has_scheme(text) || is_git_address(text);
        for text in ["https://h/r//a?ref=1", "HTTP:x", "git::https://h/r", "git@h:o/r", "github.com/o/r", "ssh://h/r"] {
            assert!(is_remote(text), "{text}");
        }
        for text in ["../base", "github.community/x", "a@b.yaml", "./user@host/x", "rbac/system:node.yaml"] {
            assert!(!is_remote(text), "{text}");
        }
    }
}
