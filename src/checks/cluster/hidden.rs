//! The parts of a scope that were not rendered, and what each may bring.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::checks::{Scope, TargetObjects};
use crate::common::model::{Identity, Lack, Object, ObjectId, TargetKind, Unknown};
use crate::text::syntax::likeness::shares_word;
use crate::text::yaml::Node;

/// The fields of a HelmRelease or an Application after which a chart names its objects.
const NAMING_FIELDS: &[&str] = &["releaseName", "chart", "fullnameOverride", "nameOverride"];

/// How far an unrendered part explains an absent object. From the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cover {
    None,
    /// The object is named after the release whose values ask for it.
    OwnRelease,
    /// A part may hold objects of any name there.
    Anything,
    /// The object is named after a release.
    Release,
}

#[derive(Clone)]
struct Part<'a> {
    target: usize,
    owner: Option<&'a Object>,
    /// Those of its release, its chart and its owner.
    names: Vec<&'a str>,
    /// It is no single chart, so its names say little of what it holds.
    is_opaque: bool,
}

pub struct HiddenParts<'a> {
    /// The namespace is `None` where it is not known.
    by_namespace: FxHashMap<Option<&'a str>, Vec<Part<'a>>>,
    /// The namespace of each release; `None` if it is not known, or releases of that name are in several.
    releases: FxHashMap<&'a str, Option<&'a str>>,
    lacks_neighbours: bool,
}

impl<'a> HiddenParts<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        let mut hidden =
            Self { by_namespace: FxHashMap::default(), releases: FxHashMap::default(), lacks_neighbours: false };
        for &target in &scope.targets {
            let objects = &scope.store.targets[target];
            hidden.lacks_neighbours |= objects.render.lacks_neighbours;
            if !lacks_objects(objects) {
                continue;
            }
            let owner = objects.target.owner.as_ref().map(|owner| &owner.object);
            let mut names = Vec::from_iter(owner.map(Object::name));
            if let Some(spec) = owner.and_then(|owner| owner.root().get("spec")) {
                add_names(spec, &mut names);
            }
            let is_release = objects.target.recipe.kind() == TargetKind::Helm && objects.identities().next().is_none();
            let namespace = objects.target.namespace.as_deref();
            if is_release && let Some(owner) = owner {
                let known = hidden.releases.entry(owner.name()).or_insert(namespace);
                if *known != namespace {
                    *known = None;
                }
            }
            let part = Part { target, owner, names, is_opaque: owner.is_none() || !is_release };
            for namespace in namespaces_of(objects) {
                hidden.by_namespace.entry(namespace).or_default().push(part.clone());
            }
        }
        hidden
    }

    /// The namespace is empty for a kind that has none.
    pub fn cover(&self, (needer, identity): (ObjectId, &Identity), namespace: &str, name: &str) -> Cover {
        let mut cover = if self.lacks_neighbours { Cover::Anything } else { Cover::None };
        let places = if namespace.is_empty() {
            self.by_namespace.keys().copied().collect()
        } else {
            vec![None, Some(namespace)]
        };
        for place in &places {
            for part in self.by_namespace.get(place).into_iter().flatten() {
                if part.names.iter().any(|own| *own == name || shares_word(own, name)) {
                    let is_own = part.owner.is_some_and(|owner| owner.identity() == *identity);
                    cover = cover.max(if is_own { Cover::OwnRelease } else { Cover::Release });
                }
                if part.is_opaque && (part.target == needer.target as usize || *place == Some(namespace)) {
                    cover = cover.max(Cover::Anything);
                }
            }
        }
        cover
    }

    /// The one namespace with a release that a Service seems to be named after, as `loki` and `loki-gateway` are.
    pub fn namespace_of_release(&self, service: &str) -> Option<&'a str> {
        let ends = service.match_indices('-').map(|(at, _)| at).chain([service.len()]);
        ends.rev().find_map(|end| self.releases.get(&service[..end])).copied().flatten()
    }

    /// Whether a part is deployed to the namespace that is more than one chart, or is not known to go elsewhere.
    pub fn may_hold_anything_in(&self, namespace: &str) -> bool {
        let mut parts = [None, Some(namespace)].into_iter().filter_map(|place| self.by_namespace.get(&place)).flatten();
        self.lacks_neighbours || parts.any(|part| part.is_opaque)
    }

    /// Whether a part, in any namespace, has one of these words in a name.
    pub fn has_any_named(&self, words: &[&str]) -> bool {
        let mut names = self.by_namespace.values().flatten().flat_map(|part| &part.names);
        self.lacks_neighbours || names.any(|name| words.iter().any(|word| name.contains(word)))
    }

    /// The HelmReleases and Applications of the parts in a namespace.
    pub fn owners_in<'s>(&'s self, namespace: &'s str) -> impl Iterator<Item = &'s Object> {
        self.by_namespace.get(&Some(namespace)).into_iter().flatten().filter_map(|part| part.owner)
    }
}

/// Where the objects that a target lacks may be. A base or a chart that was left out goes where its other objects go.
pub fn namespaces_of<'a>(objects: &'a TargetObjects<'_>) -> BTreeSet<Option<&'a str>> {
    let mut namespaces = BTreeSet::from([objects.target.namespace.as_deref()]);
    if objects.render.doubts.has(&Unknown::Bases) {
        let of_objects =
            objects.identities().map(|it| if it.kind() == "Namespace" { it.name() } else { it.namespace() });
        namespaces.extend(of_objects.filter(|namespace| !namespace.is_empty()).map(Some));
    }
    namespaces
}

/// A target with an encrypted value or an unknown variable is not whole either, but it has all its objects.
fn lacks_objects(objects: &TargetObjects<'_>) -> bool {
    let render = &objects.render;
    !objects.is_whole()
        && (objects.identities().next().is_none()
            || render.doubts.may_add()
            || render.doubts.has(&Unknown::Bases)
            || render.has_errors()
            || !objects.text_faults.is_empty()
            || objects.target.owner.is_none()
            || objects.target.recipe.kind() == TargetKind::Helm
            || render.remarks.gaps.iter().any(|gap| matches!(gap.lack, Lack::Download | Lack::FailedDownload)))
}

fn add_names<'a>(node: Node<'a>, names: &mut Vec<&'a str>) {
    node.items().for_each(|item| add_names(item, names));
    for (key, child) in node.entries() {
        match child.as_str() {
            Some(name) if NAMING_FIELDS.contains(&key) => names.extend(name.rsplit('/').next()),
            _ => add_names(child, names),
        }
    }
}
