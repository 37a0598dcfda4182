//! Where the schema of a custom resource comes from.

mod controllers;
pub mod files;
mod locations;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builtin;
use super::crd::{Definition, Tree, Version};
use crate::common::config::{Settings, is_url};
use crate::common::downloads::{Content, DownloadError, Downloads};
use crate::common::model::{Fatal, Object, ScopeKey, Target, TargetId};
use crate::common::show::text::shown_url;
use crate::text::memo::Memo;
use crate::text::yaml::{self, Document};
use locations::Locations;
pub use locations::Obstacle;

const DEFINITION: &str = "CustomResourceDefinition";

/// How far a definition is from an object. The nearest is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    SameTarget,
    /// It is deployed together with the object.
    SameScope,
    OtherTarget,
    /// It comes from `--crds`.
    Supplied,
}

/// One definition, however many targets render it.
struct KnownDefinition {
    definition: Definition,
    targets: FxHashSet<TargetId>,
    scopes: FxHashSet<ScopeKey>,
}

impl KnownDefinition {
    fn distance(&self, target: &Target) -> Distance {
        if self.targets.contains(&target.id) {
            Distance::SameTarget
        } else if self.scopes.contains(&target.scope) {
            Distance::SameScope
        } else if self.targets.is_empty() {
            Distance::Supplied
        } else {
            Distance::OtherTarget
        }
    }
}

/// Where a schema that is no CRD comes from. The first that has one is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    /// `--schema-location`, which the user vouches for.
    Location,
    /// That of one release of Flux or Argo CD.
    BuiltIn,
    /// It may be older or newer than the operator.
    Catalog,
}

pub struct FoundSchema {
    tree: Tree,
    document: Document,
    pub provenance: Provenance,
}

impl FoundSchema {
    pub fn version(&self) -> Version<'_> {
        Version { tree: &self.tree, document: &self.document, entry: None }
    }
}

/// What looking for one type's schema gave.
pub type Search = Result<FoundSchema, Option<Obstacle>>;

pub struct Catalog {
    /// By group, then by kind.
    groups: FxHashMap<Box<str>, FxHashMap<Box<str>, Vec<KnownDefinition>>>,
    locations: Locations,
    catalogs: Locations,
    searches: Memo<String, Arc<Search>>,
    minor: u8,
    /// A URL of `--crds` was neither in the cache nor allowed to be fetched.
    lacks_download: bool,
}

/// The CRDs at one place of `--crds`. `None` for a URL that is neither in the cache nor allowed to be fetched.
pub fn supplied(place: &str, settings: &Settings, downloads: &Downloads) -> Result<Option<Vec<Object>>, String> {
    if !is_url(place) {
        return files::read(place.as_ref(), Some(DEFINITION), files::Broken::Skipped, &settings.files).map(Some);
    }
    match downloads.file(place, Content::Manifests) {
        Ok(source) => files::objects_in(&source, &shown_url(place), Some(DEFINITION)).map(Some),
        Err(DownloadError::NotCached) => Ok(None),
        Err(error) => Err(format!("{}: {error}", shown_url(place))),
    }
}

impl Catalog {
    /// Reads `--crds` and prepares `--schema-location` and `--catalog`.
    pub fn new(settings: &Settings, downloads: &Arc<Downloads>) -> Result<Self, Fatal> {
        let locations = Locations::new(settings, downloads)?;
        let minor = settings.kubernetes_minor;
        let (catalogs, (groups, searches)) = (Locations::of_catalogs(settings, downloads), Default::default());
        let mut catalog = Self { groups, locations, catalogs, searches, minor, lacks_download: false };
        for place in &settings.crds {
            let objects =
                supplied(place, settings, downloads).map_err(|reason| Fatal(format!("cannot use --crds {reason}")))?;
            catalog.lacks_download |= objects.is_none();
            for object in objects.into_iter().flatten() {
                catalog.entry(object);
            }
        }
        Ok(catalog)
    }

    fn entry(&mut self, object: Object) -> Option<&mut KnownDefinition> {
        let definition = Definition::new(object, self.minor)?;
        let kinds = self.groups.entry(definition.group().into()).or_default();
        let entries = kinds.entry(definition.kind().into()).or_default();
        let position = entries.iter().position(|entry| entry.definition.is_copy_of(&definition)).unwrap_or_else(|| {
            entries.push(KnownDefinition { definition, targets: FxHashSet::default(), scopes: FxHashSet::default() });
            entries.len() - 1
        });
        entries.get_mut(position)
    }

    /// Adds a rendered CustomResourceDefinition. They come in the order of their targets.
    pub fn add(&mut self, definition: Object, target: &Target) {
        let Some(entry) = self.entry(definition) else { return };
        entry.targets.insert(target.id);
        entry.scopes.insert(target.scope.clone());
    }

    /// The distinct definitions of a kind, nearest first.
    pub fn definitions(&self, group: &str, kind: &str, target: &Target) -> Vec<(Distance, &Definition)> {
        let entries = self.groups.get(group).and_then(|kinds| kinds.get(kind)).into_iter().flatten();
        let mut found: Vec<_> = entries.map(|entry| (entry.distance(target), &entry.definition)).collect();
        found.sort_by_key(|(distance, _)| *distance);
        found
    }

    pub fn kinds_in(&self, group: &str) -> impl Iterator<Item = &str> {
        let defined = self.groups.get(group).into_iter().flat_map(|kinds| kinds.keys().map(|kind| &**kind));
        defined.chain(controllers::kinds_in(group) as Vec<&str>)
    }

    /// `None` for a custom resource whose CRD is not at hand; a JSON Schema does not say.
    pub fn is_namespaced(&self, group: &str, kind: &str, target: &Target) -> Option<bool> {
        if builtin::is_builtin_group(group) {
            return builtin::is_namespaced(group, kind);
        }
        let defined = self.definitions(group, kind, target).first().map(|(_, definition)| definition.is_namespaced());
        defined.or_else(|| controllers::kinds_in(group).contains(&kind).then_some(true))
    }

    /// For a type that no CRD defines. It is looked for once.
    pub fn other_schema(&self, api_version: &str, kind: &str) -> Arc<Search> {
        self.searches.get(format!("{api_version} {kind}"), || Arc::new(self.search(api_version, kind)))
    }

    fn search(&self, api_version: &str, kind: &str) -> Search {
        let of_json = |document: Document, provenance| FoundSchema {
            tree: Tree::of_json_schema(document.root(), self.minor),
            document,
            provenance,
        };
        let obstacle = match self.locations.look(api_version, kind) {
            Ok(document) => return Ok(of_json(document, Provenance::Location)),
            Err(obstacle) => obstacle,
        };
        if let Some(document) = controllers::schema(api_version, kind).and_then(|text| yaml::parse_str(&text).ok()) {
            let tree = Tree::of_resource(document.root(), self.minor);
            return Ok(FoundSchema { tree, document, provenance: Provenance::BuiltIn });
        }
        let document = self.catalogs.look(api_version, kind).map_err(|other| obstacle.or(other))?;
        Ok(of_json(document, Provenance::Catalog))
    }

    pub fn lacks_download(&self) -> bool {
        self.lacks_download
    }
}
