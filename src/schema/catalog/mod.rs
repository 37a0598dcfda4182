//! Where the schema of a custom resource comes from.

pub mod files;
mod locations;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::crd::Definition;
use crate::config::{Settings, is_url};
use crate::downloads::{DownloadError, Downloads};
use crate::model::{Fatal, Object, ScopeKey, Target, TargetId};
use crate::show::text::shown_url;
use locations::Locations;
pub use locations::Search;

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

pub struct Catalog {
    /// By group, then by kind.
    groups: FxHashMap<Box<str>, FxHashMap<Box<str>, Vec<KnownDefinition>>>,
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
                match Downloads::new(settings).file(place) {
                    Ok(source) => files::objects_in(&source, &shown_url(place), Some(DEFINITION)),
                    Err(DownloadError::NotAllowed) => {
                        catalog.lacks_download = true;
                        continue;
                    }
                    Err(error) => Err(format!("{}: {error}", shown_url(place))),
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
