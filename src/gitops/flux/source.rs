//! Flux's sources, as folders of this repository, and the files of them that Flux sees.

use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use super::inventory::{FluxObject, InventoryItem, Reference};
use crate::gitops::checkout::{SourceMatch, Tree};
use crate::gitops::draft::{Followed, NotFollowed};
use crate::gitops::field::Field;
use crate::repository::{self, Repository, ignore_rules};

/// The YAML files among those that Flux leaves out unless a source has `ignore`.
const IGNORED_BY_DEFAULT: &str = ".github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\nappveyor.yml\n.drone.yml\n\
    cloudbuild.yaml\ncodeship-services.yml\ncodeship-steps.yml\n.goreleaser.yml\n.sops.yaml\n.flux.yaml";

pub struct Artifact {
    pub tree: Tree,
    /// The root of the source that the files come from, where its ignore patterns start.
    base: PathBuf,
    /// The source's `ignore`.
    ignore: Option<String>,
    /// The paths that an ArtifactGenerator copies, and the patterns of what it does not.
    copied: Option<(Vec<PathBuf>, String)>,
}

/// The source that `flux bootstrap` makes, which is often not committed.
pub fn is_bootstrap(reference: &Reference) -> bool {
    reference.kind == "GitRepository" && reference.name == "flux-system"
}

/// The branch, tag, range or commit of a source's `ref`.
pub fn revision<'a>(spec: &Field<'a>) -> &'a str {
    let by_precedence = ["digest", "commit", "name", "semver", "tag", "branch"];
    let mut written = by_precedence.into_iter().map(|key| spec.at("ref").at(key).scalar());
    written.find(|text| !text.is_empty()).unwrap_or_default()
}

impl Artifact {
    pub fn new(tree: Tree) -> Self {
        Self { base: tree.root.clone(), tree, ignore: None, copied: None }
    }

    pub fn find(reference: &Reference, flux: &FluxObject<'_>) -> Followed<Self> {
        match flux.inventory.get(reference) {
            Some(item) if item.object.kind() == "ArtifactGenerator" => Self::generated(item, &reference.name, flux),
            item => Self::fetched(reference, item, flux),
        }
    }

    fn fetched(reference: &Reference, item: Option<&InventoryItem>, flux: &FluxObject<'_>) -> Followed<Self> {
        let FluxObject { checkout, .. } = flux;
        let name = format!("{} {}", reference.kind, reference.name);
        let spec = item.map(InventoryItem::spec);
        let url = spec.as_ref().and_then(|spec| spec.at("url").given());
        let tree = match url.zip(spec.as_ref()) {
            _ if is_bootstrap(reference) && url.and_then(|url| checkout.mapped(url)).is_none() => {
                checkout.tree(&name, SourceMatch::Same)
            }
            Some((url, spec)) if reference.name != "flux-system" || checkout.mapped(url).is_some() => {
                checkout.tree_at(url, revision(spec))?
            }
            _ => Tree { root: likely_root(flux), ..checkout.tree(&name, SourceMatch::Possible) },
        };
        if spec.as_ref().is_some_and(|spec| !spec.at("include").items().is_empty()) {
            // What is included from other repositories is not here, and is no fault.
            return Ok(Self::new(Tree { matches: SourceMatch::SameName, ..tree }));
        }
        Ok(Self { ignore: spec.and_then(|spec| spec.at("ignore").given().map(String::from)), ..Self::new(tree) })
    }

    /// An artifact is followed if it is a folder of one source with some parts left out.
    fn generated(generator: &InventoryItem, name: &str, flux: &FluxObject<'_>) -> Followed<Self> {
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
        let mut artifact = Self::fetched(&reference, flux.inventory.get(&reference), flux)?;
        let root = Repository::new(&artifact.base).resolve(&artifact.base.join(&first.offset));
        artifact.tree.root = root.map_err(|_| rearranged())?;
        let excluded = copies.iter().flat_map(|copy| copy.at("exclude").items()).map(|pattern| pattern.text());
        let paths = moves.iter().map(|copy| artifact.base.join(&copy.from)).collect();
        artifact.copied = Some((paths, excluded.collect::<Vec<_>>().join("\n")));
        Ok(artifact)
    }

    /// What decides which files of a folder are in the artifact.
    pub fn filter(&self, folder: &Path) -> Filter<'_> {
        let mut layers = vec![ignore_rules(&self.base, self.ignore.as_ref().map_or(IGNORED_BY_DEFAULT, |_| ""))];
        let mut above: Vec<_> = folder.ancestors().take_while(|above| above.starts_with(&self.base)).collect();
        while let Some(folder) = above.pop() {
            let file = Repository::new(&self.base).read(&folder.join(".sourceignore"));
            layers.extend(file.map(|source| ignore_rules(folder, source.text())));
        }
        layers.extend(self.ignore.iter().map(|ignore| ignore_rules(&self.base, ignore)));
        layers.extend(self.copied.iter().map(|(_, excluded)| ignore_rules(&self.base, excluded)));
        Filter { layers, copied: self.copied.as_ref().map(|(paths, _)| &paths[..]) }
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
        let from = repository::normalize(Path::new(contents.unwrap_or(from)));
        let is_same_name = Path::new(to).file_name() == from.file_name();
        let is_into_folder = contents.is_none() && !is_same_name && (to.is_empty() || to.ends_with('/'));
        let mut to = repository::normalize(Path::new(to));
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

pub struct Filter<'a> {
    /// A later one overrides those before it.
    layers: Vec<Gitignore>,
    copied: Option<&'a [PathBuf]>,
}

impl Filter<'_> {
    pub fn is_copied(&self, file: &Path) -> bool {
        self.copied.is_none_or(|copied| copied.iter().any(|path| file.starts_with(path)))
    }

    pub fn ignores(&self, file: &Path) -> bool {
        let mut verdicts = self.layers.iter().rev().map(|layer| layer.matched_path_or_any_parents(file, false));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
