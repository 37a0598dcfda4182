//! The objects of a scope, by kind, namespace and name.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::Scope;
use super::facts::{Fact, Facts, Hash, hash};
use super::links::{self, Kind};
use crate::common::model::{DEFAULT_RELEASE_NAME, Fault, Identity, ObjectId};
use crate::text::path::FieldPath;

/// The objects of one kind in one namespace, as the API lists them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Collection(Hash);

impl Collection {
    pub fn of(kind: Kind, namespace: Hash) -> Self {
        Self::named(kind.name(), if kind.is_namespaced() { namespace } else { hash("") })
    }

    /// What is made in every namespace.
    pub fn everywhere(kind: Kind) -> Self {
        Self::named(kind.name(), hash("*"))
    }

    pub fn named(kind: &str, namespace: Hash) -> Self {
        Self::hashed(hash(kind), namespace)
    }

    pub fn hashed(kind: Hash, namespace: Hash) -> Self {
        Self(hash((kind, namespace)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub collection: Collection,
    pub name: Hash,
    /// The row is for what a controller makes from the object: a Secret, or pods.
    pub is_derived: bool,
    pub object: ObjectId,
}

impl Row {
    pub fn is_of(&self, kind: Kind, namespace: &str) -> bool {
        self.collection == Collection::of(kind, hash(namespace))
    }
}

pub struct Index<'a> {
    pub scope: &'a Scope<'a>,
    /// Sorted.
    pub rows: Vec<Row>,
    unsettled: OnceLock<Vec<Row>>,
}

impl<'a> Index<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        let mut rows = Vec::with_capacity(scope.ids.len() * 3 / 2);
        let settings = scope.store.around(scope.ids[0]).settings;
        let cluster_scoped: Vec<_> = links::rows(settings).filter_map(|row| row.cluster_scoped_kind()).collect();
        for &object in &scope.ids {
            let stored = &scope.store[object];
            let (kind, namespace, name) =
                (stored.identity.kind(), hash(namespace_of(scope, object)), hash(stored.identity.name()));
            // kustomize and helm give a namespace to any custom resource.
            let collection = Collection::named(kind, if cluster_scoped.contains(&kind) { hash("") } else { namespace });
            let row = Row { collection, name, is_derived: false, object };
            rows.push(row);
            rows.extend(stored.facts.iter().filter_map(|fact| match fact {
                Fact::Creates(kind, name) => {
                    Some(Row { collection: Collection::of(kind, namespace), name, is_derived: true, ..row })
                }
                Fact::CreatesEverywhere(kind, name) => {
                    Some(Row { collection: Collection::everywhere(kind), name, is_derived: true, object })
                }
                Fact::Selectable(Kind::Pod) if kind != "Pod" => {
                    Some(Row { collection: Collection::of(Kind::Pod, namespace), is_derived: true, ..row })
                }
                _ => None,
            }));
        }
        rows.par_sort_unstable();
        Self { scope, rows, unsettled: OnceLock::new() }
    }

    pub fn identity(&self, object: ObjectId) -> &'a Identity {
        &self.scope.store[object].identity
    }

    pub fn facts(&self, object: ObjectId) -> &'a Facts {
        &self.scope.store[object].facts
    }

    pub fn namespace(&self, object: ObjectId) -> &'a str {
        namespace_of(self.scope, object)
    }

    /// Gives a fault another object's name as a related place.
    pub fn point_at(&self, other: ObjectId, fault: Fault) -> Fault {
        fault.related(format!("{} is here", self.identity(other)), Some(other), FieldPath::of(&["metadata", "name"]))
    }

    /// The collection that an object means with a kind and, unless it is its own, a namespace.
    pub fn collection_for(&self, object: ObjectId, kind: Kind, namespace: Option<Hash>) -> Collection {
        Collection::of(kind, namespace.unwrap_or_else(|| hash(self.namespace(object))))
    }

    pub fn rows_in(&self, collection: Collection) -> &[Row] {
        run_of(&self.rows, |row| row.collection, collection)
    }

    pub fn named(&self, collection: Collection, name: Hash) -> &[Row] {
        run_of(&self.rows, |row| (row.collection, row.name), (collection, name))
    }

    /// The objects of that name, and those for which it is made.
    pub fn find(&self, kind: Kind, namespace: Hash, name: Hash) -> impl Iterator<Item = &Row> + Clone {
        let copies = if matches!(kind, Kind::Secret | Kind::ConfigMap) {
            self.named(Collection::everywhere(kind), name)
        } else {
            &[]
        };
        self.named(Collection::of(kind, namespace), name).iter().chain(copies)
    }

    /// The objects whose name may be another in the cluster: it is encrypted, or has a variable or a release's name.
    pub fn unsettled_in(&self, collection: Collection) -> &[Row] {
        let is_unsettled = |row: &Row| {
            let name = self.identity(row.object).name();
            name.contains('$') || name.starts_with("ENC[") || name.contains(DEFAULT_RELEASE_NAME)
        };
        let rows = self.unsettled.get_or_init(|| self.rows.iter().copied().filter(is_unsettled).collect());
        run_of(rows, |row| row.collection, collection)
    }
}

/// The items of a sorted slice that have a key.
pub fn run_of<T, K: Ord>(sorted: &[T], key_of: impl Fn(&T) -> K, key: K) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| key_of(item) < key)..];
    match rest.first() {
        Some(first) if key_of(first) == key => &rest[..rest.partition_point(|item| key_of(item) == key)],
        _ => &[],
    }
}

fn namespace_of<'a>(scope: &Scope<'a>, object: ObjectId) -> &'a str {
    scope.store.namespace(object).unwrap_or("default")
}
