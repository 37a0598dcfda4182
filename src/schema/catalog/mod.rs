//! Where the schema of a custom resource comes from.

mod download;
pub mod files;
mod locations;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::crd::Definition;
use crate::config::{Settings, is_url};
use crate::model::{Fatal, Object, ScopeKey};
use download::Downloader;
use locations::Locations;
pub use locations::Search;

const DEFINITION: &str = "CustomResourceDefinition";

/// Where in a run an object stands, for preferring the nearest definition.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The target's position in the run.
    pub target: usize,
    pub scope: &'a ScopeKey,
}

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
struct Entry {
    definition: Definition,
    /// The positions of those targets, in order.
    targets: Vec<usize>,
    scopes: Vec<ScopeKey>,
}

impl Entry {
    fn distance(&self, site: Site<'_>) -> Distance {
        if self.targets.binary_search(&site.target).is_ok() {
            Distance::SameTarget
        } else if self.scopes.binary_search(site.scope).is_ok() {
            Distance::SameScope
        } else if self.targets.is_empty() {
            Distance::Supplied
        } else {
            Distance::OtherTarget
        }
    }
}

pub struct Catalog {
    /// By group, then by kind.
    groups: FxHashMap<Box<str>, FxHashMap<Box<str>, Vec<Entry>>>,
    locations: Locations,
    minor: u8,
    /// A URL of `--crds` was neither in the cache nor allowed to be fetched.
    lacks_download: bool,
}

impl Catalog {
    /// Reads `--crds` and prepares `--schema-location`.
    pub fn new(settings: &Settings) -> Result<Self, Fatal> {
        let locations = Locations::new(settings)?;
        let minor = settings.kubernetes_minor;
        let mut catalog = Self { groups: FxHashMap::default(), locations, minor, lacks_download: false };
        for place in &settings.crds {
            let objects = if is_url(place) {
                match Downloader::new(settings).get(place) {
                    Ok(source) => files::objects_in(&source, &download::shown(place), Some(DEFINITION)),
                    Err(download::Error::NotAllowed) => {
                        catalog.lacks_download = true;
                        continue;
                    }
                    Err(error) => Err(format!("{}: {error}", download::shown(place))),
                }
            } else {
                files::read(place.as_ref(), Some(DEFINITION), files::Broken::Skipped)
            };
            for object in objects.map_err(|reason| Fatal(format!("cannot use --crds {reason}")))? {
                catalog.entry(object);
            }
        }
        Ok(catalog)
    }

    fn entry(&mut self, object: Object) -> Option<&mut Entry> {
        let definition = Definition::new(object, self.minor)?;
        let kinds = self.groups.entry(definition.group().into()).or_default();
        let entries = kinds.entry(definition.kind().into()).or_default();
        let position = entries.iter().position(|entry| entry.definition.is_copy_of(&definition)).unwrap_or_else(|| {
            entries.push(Entry { definition, targets: Vec::new(), scopes: Vec::new() });
            entries.len() - 1
        });
        entries.get_mut(position)
    }

    /// Adds a rendered CustomResourceDefinition. They come in the order of their targets.
    pub fn add(&mut self, definition: Object, site: Site<'_>) {
        let Some(entry) = self.entry(definition) else { return };
        entry.targets.push(site.target);
        if let Err(position) = entry.scopes.binary_search(site.scope) {
            entry.scopes.insert(position, site.scope.clone());
        }
    }

    /// The distinct definitions of a kind, nearest first.
    pub fn definitions(&self, group: &str, kind: &str, site: Site<'_>) -> Vec<(Distance, &Definition)> {
        let entries = self.groups.get(group).and_then(|kinds| kinds.get(kind)).into_iter().flatten();
        let mut found: Vec<_> = entries.map(|entry| (entry.distance(site), &entry.definition)).collect();
        found.sort_by_key(|(distance, _)| *distance);
        found
    }

    pub fn kinds_in(&self, group: &str) -> impl Iterator<Item = &str> {
        self.groups.get(group).into_iter().flat_map(|kinds| kinds.keys().map(|kind| &**kind))
    }

    /// Looks through `--schema-location`, once for each type.
    pub fn json_schema(&self, api_version: &str, kind: &str) -> Arc<Search> {
        self.locations.search(api_version, kind)
    }

    pub fn lacks_download(&self) -> bool {
        self.lacks_download
    }
}
