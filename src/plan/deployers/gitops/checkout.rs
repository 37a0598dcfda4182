//! Which sources are this repository, and the paths in them.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::draft::{DeployedFrom, Followed, NotFollowed, TargetDraft};
use super::field::Field;
use super::releases::Skipping;
use super::rules::PATH;
use super::widening::Widening;
use crate::common::config::{Settings, sources};
use crate::common::downloads::{DownloadError, Remote};
use crate::common::files::{self, Files, Repository, Skip, SourceIgnore};
use crate::common::git::Git;
use crate::common::model::{Fatal, Gap, Lack};
use crate::common::model::{Help, Suggestion};
use crate::plan::deployers::scripts::Plugin;
use crate::plan::discover::Excludes;
use crate::render::Renderer;
use crate::render::kustomize::kustomization_in;
use crate::text::memo::Memo;
use crate::text::syntax::excerpt::quoted;
use crate::text::syntax::suggest;

/// The repository, and all that is needed to resolve what its objects name.
pub struct Checkout<'a> {
    pub repository: Repository,
    pub settings: &'a Settings,
    pub excludes: Excludes,
    pub renderer: &'a Renderer,
    pub skipping: &'a Skipping<'a>,
    remotes: OnceLock<Vec<String>>,
    widening: OnceLock<Widening>,
    /// Those that the repository defines for Argo CD.
    pub plugins: OnceLock<Vec<Plugin>>,
    /// By the root of a Flux source and its `ignore`.
    source_ignores: Memo<(PathBuf, String), Arc<SourceIgnore>>,
}

/// A folder that stands for the content of a source.
#[derive(Clone, Debug)]
pub struct Tree {
    pub files: Files,
    pub root: PathBuf,
    /// The source's URL or name, without credentials.
    pub name: String,
    pub matches: SourceMatch,
}

/// How sure it is that a source is this repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceMatch {
    Same,
    /// The same repository at a revision that may differ from the files here.
    Pinned,
    /// It has the name of this repository, as a fork has.
    SameName,
    /// Nothing speaks against it, so a path that exists here decides.
    Possible,
}

impl<'a> Checkout<'a> {
    pub fn new(repository: Repository, renderer: &'a Renderer, skipping: &'a Skipping<'a>) -> Result<Self, Fatal> {
        let settings = renderer.settings();
        let (excludes, (remotes, source_ignores)) = (Excludes::new(settings)?, Default::default());
        Ok(Self {
            repository,
            settings,
            excludes,
            renderer,
            skipping,
            remotes,
            widening: OnceLock::new(),
            plugins: OnceLock::new(),
            source_ignores,
        })
    }

    pub fn widening(&self) -> Widening {
        // The search waits for rayon, so it must not run inside the lock.
        let found = self.widening.get().copied().unwrap_or_else(|| Widening::search(&self.repository));
        *self.widening.get_or_init(|| found)
    }

    pub fn tree(&self, name: &str, matches: SourceMatch) -> Tree {
        Tree { files: self.repository.files.clone(), root: self.repository.root().into(), name: name.into(), matches }
    }

    pub fn mapped(&self, url: &str) -> Option<PathBuf> {
        self.repository.resolve(&sources::mapped(&self.settings.sources, url)?).ok()
    }

    /// The files of a source: this repository's, or downloaded. `path` is what is wanted of it, if that is
    /// known, and decides where nothing else does. `named` is the field that asks for it.
    pub fn tree_at(&self, remote: &Remote, path: Option<&str>, named: &Field<'_>) -> Followed<Tree> {
        let (url, revision) = remote.url_and_version();
        let url = url.as_str();
        let steps = sources::segments(url);
        let name = steps.join("/");
        if let Some(root) = self.mapped(url) {
            return Ok(Tree { files: self.repository.files.clone(), root, name, matches: SourceMatch::Same });
        }
        let is_named = |other: Option<&str>| other.zip(steps.last()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
        let remotes = self.remotes.get_or_init(|| Git::remote_urls(self.repository.root(), self.settings));
        let matches = if remotes.iter().any(|remote| sources::below(url, remote).is_some_and(|rest| rest.is_empty())) {
            let is_trunk = matches!(revision.trim_start_matches("refs/heads/"), "" | "HEAD" | "main" | "master");
            if is_trunk { SourceMatch::Same } else { SourceMatch::Pinned }
        } else if remotes.iter().any(|remote| is_named(sources::segments(remote).pop())) {
            SourceMatch::SameName
        } else if !remotes.is_empty() && !url.contains("${") {
            return self.download(remote, named);
        } else if is_named(self.repository.root().file_name().and_then(|name| name.to_str())) {
            SourceMatch::SameName
        } else if url.contains("${") || path.is_none_or(|path| self.has(path) || path.contains("${")) {
            SourceMatch::Possible
        } else {
            return self.download(remote, named);
        };
        Ok(self.tree(&name, matches))
    }

    /// Every repository has a root, so that tells nothing.
    fn has(&self, path: &str) -> bool {
        let root = self.repository.root();
        self.repository.resolve(&root.join(path.trim_start_matches('/'))).is_ok_and(|found| found != root)
    }

    fn download(&self, remote: &Remote, named: &Field<'_>) -> Followed<Tree> {
        let (url, revision) = remote.url_and_version();
        let name = sources::segments(&url).join("/");
        if !url.contains([':', '@']) {
            return Err(elsewhere(&name));
        }
        without_variables(revision)?;
        match self.renderer.toolbox.downloads.get(remote) {
            Ok(root) => Ok(Tree { files: self.repository.files.clone(), root, name, matches: SourceMatch::Same }),
            Err(DownloadError::Absent) => {
                let fault = named.fault(&PATH, format!("the source {name} has no revision {}", quoted(revision)));
                Err(fault.help("check the name of the branch, the tag or the commit").into())
            }
            Err(DownloadError::NotCached) => {
                let reason = format!("the source {name} is not known to be this repository, and is not in the cache");
                let remedy = "run `kubevet fetch`, or pass --allow-network; if the source is this repository, add its URL as a git remote";
                Err(NotFollowed::Gap(Gap::new(reason, remedy).of(Lack::Download)))
            }
            Err(error) => Err(NotFollowed::Gap(error.gap(&format!("the source {name}")))),
        }
    }

    pub fn source_ignore(&self, root: &Path, ignore: &str) -> Arc<SourceIgnore> {
        self.source_ignores.get((root.into(), ignore.into()), || {
            Arc::new(SourceIgnore::new(self.repository.files.repository(root), ignore))
        })
    }

    /// What a controller's clone has below a folder, sorted, and whether each is a folder.
    pub fn committed(&self, tree: &Tree, folder: &Path) -> Vec<(PathBuf, bool)> {
        let is_here = folder.starts_with(self.repository.root());
        let found = tree.boundary().descendants(folder, if is_here { Skip::Ignored } else { Skip::Nothing });
        let mut all: Vec<_> = found.into_iter().map(|(path, kind)| (path, kind.is_dir())).collect();
        let forced = self.renderer.toolbox.tracked_though_ignored(self.repository.root());
        for file in forced.iter().filter(|file| file.starts_with(folder) && self.repository.files.is_file(file)) {
            let way = file.ancestors().take_while(|above| *above != folder);
            all.extend(way.map(|step| (step.to_owned(), step != file)));
        }
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The fields of the kustomization in a folder; null if there is none.
    pub fn kustomization(&self, folder: &Path) -> serde_json::Value {
        let read = kustomization_in(folder, &self.repository.files)
            .map(|file| self.renderer.kustomizations.get(&file, &self.repository));
        read.and_then(|read| Some(read.as_ref().as_ref().ok()?.document.root().to_json())).unwrap_or_default()
    }

    /// The folder that a deployment is built from. `way` is how the controller reads `path`.
    pub fn enter(&self, tree: &Tree, way: &str, path: &Field<'_>, deployment: &mut TargetDraft) -> Followed<PathBuf> {
        deployment.origin = DeployedFrom::Remote(tree.name.clone());
        let folder = tree.require(&tree.root, way.trim_start_matches('/'), path)?;
        if tree.matches == SourceMatch::Possible && folder == tree.root {
            return Err(elsewhere(&tree.name));
        }
        if !self.repository.files.is_dir(&folder) {
            return Err(path.fault(&PATH, format!("{} is not a folder", quoted(path.text()))).into());
        }
        deployment.origin = DeployedFrom::Folder(folder.clone());
        if self.excludes.covers(&folder, true) {
            return Err(NotFollowed::Excluded);
        }
        deployment.remarks.notes.extend(match tree.matches {
            SourceMatch::Same => None,
            SourceMatch::Pinned => Some("checked as it is here, not at the revision that it names".into()),
            _ if tree.name.trim().is_empty() => {
                Some("its source is taken to be this repository, which has the path".into())
            }
            _ => Some(format!("{} is taken to be this repository, which has the path", tree.name)),
        });
        Ok(folder)
    }
}

pub fn elsewhere(source: &str) -> NotFollowed {
    let source = if source.is_empty() { "that has no URL" } else { source };
    NotFollowed::gap(
        format!("the source {source} is not known to be this repository"),
        "if the source is this repository, add its URL as a git remote; otherwise map the URL to a folder under `sources` in kubevet.yaml",
    )
}

/// A deployment is not followed if a name or a path in it still holds a variable.
pub fn without_variables(text: &str) -> Followed<&str> {
    if text.contains("${") {
        let reason = "the path, name or version of a deployment holds a variable of unknown value";
        return Err(NotFollowed::gap(reason, "define the variable in the repository, without encryption"));
    }
    Ok(text)
}

impl Tree {
    /// A chart that was pulled, or stands in for one.
    pub fn chart(folder: &Path, files: &Files) -> Self {
        Self { files: files.clone(), root: folder.into(), name: "the chart".into(), matches: SourceMatch::Same }
    }

    pub fn boundary(&self) -> Repository {
        self.files.repository(&self.root)
    }

    /// The canonical form of `path` from the folder `base`, if it exists. `field` names it.
    fn find(&self, base: &Path, path: &str, field: &Field<'_>) -> Followed<Option<PathBuf>> {
        let named = base.join(without_variables(path)?);
        if let Some(folder) = self.boundary().absent_submodule(&named) {
            return Err(NotFollowed::Gap(Gap::of_submodule(&self.files.display(&folder))));
        }
        match self.boundary().resolve(&named) {
            Ok(found) => Ok(Some(found)),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let fault = field.fault(&PATH, format!("{} cannot be read: {error}", quoted(path)));
                Err(fault.help("a controller reads nothing outside its source").into())
            }
            Err(_) => Ok(None),
        }
    }

    pub fn require(&self, base: &Path, path: &str, field: &Field<'_>) -> Followed<PathBuf> {
        self.find(base, path, field)?.ok_or_else(|| match self.matches {
            SourceMatch::Same => {
                let fault = field.fault(&PATH, format!("{} does not exist", quoted(path)));
                fault.help(self.advice(base, path)).into()
            }
            SourceMatch::Pinned => NotFollowed::gap(
                "the path is not here, but may be at the revision that the object names",
                "run kubevet on a checkout of that revision",
            ),
            SourceMatch::SameName | SourceMatch::Possible => elsewhere(&self.name),
        })
    }

    pub fn lookup(&self, base: &Path, path: &str, field: &Field<'_>, is_optional: bool) -> Followed<Option<PathBuf>> {
        if is_optional { self.find(base, path, field) } else { self.require(base, path, field).map(Some) }
    }

    /// The `components` of a build, which Flux and Argo CD write alike.
    pub fn components(&self, folder: &Path, spec: &Field<'_>) -> Followed<Vec<PathBuf>> {
        let is_optional = spec.at("ignoreMissingComponents").is_true();
        let lookup = |component: &Field<'_>| match component.text() {
            url if url.contains("://") || url.contains("?ref=") => {
                Err(NotFollowed::gap("a component is remote", "name it in the folder's kustomization instead"))
            }
            path => self.lookup(folder, path, component, is_optional),
        };
        spec.at("components").items().iter().filter_map(|component| lookup(component).transpose()).collect()
    }

    fn advice(&self, base: &Path, path: &str) -> Help {
        let wanted = files::normalize(&base.join(path));
        let nearest = || {
            let parent = self.boundary().resolve(wanted.parent()?).ok()?;
            let entries = self.boundary().entries(&parent).ok()?;
            let names = entries.iter().filter_map(|(path, _)| path.file_name()?.to_str());
            let name = suggest::nearest(wanted.file_name()?.to_str()?, names)?;
            Some(Suggestion::ReferTo(files::relative(&parent.join(name), base)))
        };
        let start = if base == self.root { "the root of the source".into() } else { self.files.display(base) };
        Help::either(nearest(), format!("the path starts at {start}"))
    }
}
