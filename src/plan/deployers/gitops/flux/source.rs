//! Flux's sources, as folders of this repository, and the files of them that Flux sees.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;

use super::object::FluxObject;
use crate::common::downloads::{GitLookup, Remote, TagLookup};
use crate::common::files::{self, SourceIgnore, ignore_rules};
use crate::plan::deployers::gitops::checkout::{SourceMatch, Tree};
use crate::plan::deployers::gitops::deployer::within_root;
use crate::plan::deployers::gitops::draft::{Followed, NotFollowed, TargetDraft};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::inventory::{InventoryItem, Reference};
use crate::plan::deployers::gitops::rules::PATH;
use crate::text::syntax::excerpt::quoted;

pub struct Artifact {
    pub tree: Tree,
    /// Its root is that of the source which the files come from.
    ignore: Arc<SourceIgnore>,
    /// The paths that an ArtifactGenerator copies, and the patterns of what it does not.
    copied: Option<(Vec<PathBuf>, Gitignore)>,
}

/// The source that `flux bootstrap` makes, which is often not committed.
pub fn is_bootstrap(reference: &Reference) -> bool {
    reference.kind == "GitRepository" && reference.name == "flux-system"
}

/// The key of a source's `ref` that Flux goes by, and its value.
fn revision<'a>(spec: &Field<'a>) -> Option<(&'static str, &'a str)> {
    let by_precedence = ["digest", "commit", "name", "semver", "tag", "branch"];
    let mut written = by_precedence.into_iter().map(|key| (key, spec.at("ref").at(key).scalar()));
    written.find(|(_, text)| !text.is_empty())
}

/// The tag, range or digest of an OCIRepository.
pub fn oci_version<'a>(spec: &Field<'a>) -> (&'a str, TagLookup) {
    match revision(spec) {
        Some(("semver", range)) => {
            (range, TagLookup::Range { filter: spec.at("ref").at("semverFilter").text().into() })
        }
        other => (other.map_or("latest", |(_, name)| name), TagLookup::Name),
    }
}

/// What a source would be downloaded as. A Bucket has no URL.
fn remote(kind: &str, spec: &Field<'_>) -> Option<Remote> {
    let url = spec.at("url").given()?;
    if kind == "OCIRepository" {
        let ((version, lookup), media_type) = (oci_version(spec), spec.at("layerSelector").at("mediaType").text());
        return Some(Remote::Artifact {
            url: url.into(),
            version: version.into(),
            media_type: media_type.into(),
            lookup,
        });
    }
    // Flux does not ask the server for its default branch.
    let (key, revision) = revision(spec).unwrap_or(("branch", "master"));
    let lookup = match key {
        "semver" => GitLookup::Range,
        "branch" => GitLookup::Branch,
        "tag" => GitLookup::Tag,
        "commit" => GitLookup::NameOrShortCommit,
        _ => GitLookup::Name,
    };
    Some(Remote::git_by(lookup, url, revision))
}

impl Artifact {
    /// `ignore` is the source's.
    pub fn new(tree: Tree, ignore: &str, flux: &FluxObject<'_>) -> Self {
        Self { ignore: flux.checkout.source_ignore(&tree.root, ignore), tree, copied: None }
    }

    /// `path` is what is wanted of it, and `named` is the field that asks for it.
    pub fn find(reference: &Reference, path: &str, named: &Field<'_>, flux: &FluxObject<'_>) -> Followed<Self> {
        match flux.inventory.get(reference) {
            Some(item) if item.object.kind() == "ArtifactGenerator" => {
                Self::generated(item, &reference.name, named, flux)
            }
            _ => Self::fetched(reference, path, named, flux),
        }
    }

    fn fetched(reference: &Reference, path: &str, named: &Field<'_>, flux: &FluxObject<'_>) -> Followed<Self> {
        let FluxObject { checkout, .. } = flux;
        let name = format!("{} {}", reference.kind, reference.name);
        let spec = flux.inventory.get(reference).map(InventoryItem::spec);
        let is_mapped = spec.as_ref().is_some_and(|spec| checkout.mapped(spec.at("url").text()).is_some());
        let tree = match spec.as_ref().and_then(|spec| remote(&reference.kind, spec)) {
            remote if is_bootstrap(reference) && !is_mapped && (remote.is_some() || !is_copied_elsewhere(flux)) => {
                checkout.tree(&name, SourceMatch::Same)
            }
            Some(remote) if reference.name != "flux-system" || is_mapped => {
                checkout.tree_at(&remote, Some(path), named)?
            }
            _ => Tree { root: likely_root(flux), ..checkout.tree(&name, SourceMatch::Possible) },
        };
        let has_more =
            |spec: &Field<'_>| !spec.at("include").items().is_empty() || spec.at("recurseSubmodules").is_true();
        if spec.as_ref().is_some_and(has_more) {
            // What comes from other repositories may not be here, and is no fault.
            return Ok(Self::new(Tree { matches: SourceMatch::SameName, ..tree }, "", flux));
        }
        Ok(Self::new(tree, spec.map_or("", |spec| spec.at("ignore").text()), flux))
    }

    /// An artifact is followed if it is a folder of one source with some parts left out.
    fn generated(generator: &InventoryItem, name: &str, asker: &Field<'_>, flux: &FluxObject<'_>) -> Followed<Self> {
        let rearranged = || {
            let remedy = "the folders that it copies are checked on their own";
            NotFollowed::gap("an ArtifactGenerator merges or rearranges its sources", remedy)
        };
        let named = |list: &str, key: &str, name: &str| {
            generator.spec().at(list).items().into_iter().find(|item| item.at(key).text() == name)
        };
        let copies = named("artifacts", "name", name).map(|artifact| artifact.at("copy").items()).unwrap_or_default();
        let moves: Vec<_> = copies.iter().map(Move::new).collect::<Option<_>>().ok_or_else(rearranged)?;
        let first = moves.first().ok_or_else(rearranged)?;
        if moves.iter().any(|other| (other.alias, &other.offset) != (first.alias, &first.offset)) {
            return Err(rearranged());
        }
        let source = named("sources", "alias", first.alias).ok_or_else(rearranged)?;
        let reference = Reference::new(&source, &generator.namespace);
        let mut artifact = Self::fetched(&reference, &first.from.to_string_lossy(), asker, flux)?;
        let base = artifact.ignore.root();
        let root = artifact.tree.files.repository(base).resolve(&base.join(&first.offset));
        artifact.tree.root = root.map_err(|_| rearranged())?;
        let excluded = copies.iter().flat_map(|copy| copy.at("exclude").items()).map(|pattern| pattern.text());
        let paths = moves.iter().map(|copy| base.join(&copy.from)).collect();
        artifact.copied = Some((paths, ignore_rules(base, &excluded.collect::<Vec<_>>().join("\n"))));
        Ok(artifact)
    }

    pub fn enter(&self, path: &Field<'_>, flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<PathBuf> {
        flux.checkout.enter(&self.tree, within_root(path.text()), path, out)
    }

    pub fn is_copied(&self, file: &Path) -> bool {
        self.copied.as_ref().is_none_or(|(paths, _)| paths.iter().any(|path| file.starts_with(path)))
    }

    pub fn ignores(&self, file: &Path) -> bool {
        let is_excluded =
            |(_, patterns): &(_, Gitignore)| patterns.matched_path_or_any_parents(file, false).is_ignore();
        self.ignore.ignores(file) || self.copied.as_ref().is_some_and(is_excluded)
    }

    /// `None` for what may have been packed by other means than Flux's own clone.
    pub fn known_ignore(&self) -> Option<Arc<SourceIgnore>> {
        (self.tree.matches != SourceMatch::Possible).then(|| self.ignore.clone())
    }

    /// Fails unless the archive has the folder that `path` leads to, and the file of that name in it.
    pub fn require(&self, path: &Field<'_>, folder: &Path, file: Option<&str>) -> Followed<()> {
        let named = files::normalize(&self.tree.root.join(within_root(path.text())));
        let why = if self.known_ignore().is_some() && named != folder && !path.text().is_empty() {
            "it leads through a symbolic link"
        } else if file.is_some_and(|file| self.ignores(&folder.join(file))) {
            "a pattern names it"
        } else {
            return Ok(());
        };
        let fault = path.fault(&PATH, format!("{} is left out of the source: {why}", quoted(path.text())));
        Err(fault.help("name the folder itself, and include it in .sourceignore or in the source's `ignore`").into())
    }
}

/// An artifact may be pushed from a subfolder: the outermost one around the object that has its path.
fn likely_root(flux: &FluxObject<'_>) -> PathBuf {
    let repository = &flux.checkout.repository;
    let path = flux.spec.at("path").text().trim_start_matches('/');
    let around = flux.file.iter().flat_map(|file| file.ancestors()).filter_map(|above| repository.resolve(above).ok());
    let holders = around.filter(|folder| repository.resolve(&folder.join(path)).is_ok());
    holders.last().unwrap_or_else(|| repository.root().to_owned())
}

/// A tutorial keeps what its reader copies into a repository of their own. Its paths start at a folder around it.
fn is_copied_elsewhere(flux: &FluxObject<'_>) -> bool {
    let root = flux.checkout.repository.root();
    if flux.is_deployed {
        return false;
    }
    let Some(folder) = flux.file.as_deref().and_then(Path::parent) else { return false };
    let is_cluster =
        folder.strip_prefix(root).into_iter().flatten().any(|name| name == "clusters" || name == "cluster");
    !is_cluster && likely_root(flux) != root
}

/// A copy of an ArtifactGenerator that keeps the names below some folder.
struct Move<'a> {
    alias: &'a str,
    from: PathBuf,
    /// The folder of the source that becomes the root of the artifact.
    offset: PathBuf,
}

impl<'a> Move<'a> {
    fn new(copy: &Field<'a>) -> Option<Self> {
        let (alias, from) = copy.at("from").text().strip_prefix('@')?.split_once('/')?;
        let to = copy.at("to").text().strip_prefix("@artifact/")?;
        let contents = from.strip_suffix("**");
        let from = files::normalize(Path::new(contents.unwrap_or(from)));
        let is_same_name = Path::new(to).file_name() == from.file_name();
        let is_into_folder = contents.is_none() && !is_same_name && (to.is_empty() || to.ends_with('/'));
        let mut to = files::normalize(Path::new(to));
        if is_into_folder {
            to.extend(from.file_name());
        }
        let is_plain = !from.to_str()?.contains(['*', '?', '[', '{']) && copy.at("strategy").text() != "Merge";
        if !is_plain || !from.ends_with(&to) {
            return None;
        }
        let offset = from.ancestors().nth(to.components().count())?.into();
        Some(Self { alias, from, offset })
    }
}
