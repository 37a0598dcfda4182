//! The objects of a scope, by kind, namespace and name.

use rustc_hash::FxHashMap;

use super::facts::{Fact, Facts, Hash, hash};
use super::links::Kind;
use crate::checks::Scope;
use crate::model::{Identity, Recipe};
use crate::schema::builtin;

/// Looking for a near miss reads a whole shelf, so it is given up on larger ones.
const MAX_BROWSED: usize = 512;

/// The objects of one kind in one namespace.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shelf(Hash);

impl Shelf {
    pub fn of(kind: Kind, namespace: Hash) -> Self {
        Self::named(kind.name(), if kind == Kind::ClusterRole { hash("") } else { namespace })
    }

    fn named(kind: &str, namespace: Hash) -> Self {
        Self(hash((kind, namespace)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub shelf: Shelf,
    pub name: Hash,
    /// The row is for what a controller makes from the object: a Secret, or pods.
    pub is_derived: bool,
    object: u32,
}

impl Row {
    pub fn object(&self) -> usize {
        self.object as usize
    }
}

pub struct Index<'a> {
    pub scope: &'a dyn Scope,
    pub is_complete: bool,
    /// Sorted.
    pub rows: Vec<Row>,
    /// The ServiceAccount that has a name, unless several do.
    pub lone_accounts: FxHashMap<Hash, Option<u32>>,
}

impl<'a> Index<'a> {
    pub fn new(scope: &'a dyn Scope) -> Self {
        let mut rows = Vec::with_capacity(scope.entries().len() * 3 / 2);
        let mut lone_accounts = FxHashMap::default();
        for (number, entry) in scope.entries().iter().enumerate() {
            let (kind, namespace, name) =
                (entry.identity.kind(), hash(namespace_of(scope, number)), hash(entry.identity.name()));
            let row = Row { shelf: Shelf::named(kind, namespace), name, is_derived: false, object: number as u32 };
            rows.push(row);
            rows.extend(entry.facts.iter().filter_map(|fact| match fact {
                Fact::Creates(kind, name) => {
                    Some(Row { shelf: Shelf::of(kind, namespace), name, is_derived: true, ..row })
                }
                Fact::Selectable(Kind::Pod) if kind != "Pod" => {
                    Some(Row { shelf: Shelf::of(Kind::Pod, namespace), is_derived: true, ..row })
                }
                _ => None,
            }));
            if kind == "ServiceAccount" {
                lone_accounts.entry(name).and_modify(|account| *account = None).or_insert(Some(row.object));
            }
        }
        rows.sort_unstable();
        Self { scope, is_complete: scope.is_complete(), rows, lone_accounts }
    }

    pub fn identity(&self, object: usize) -> &'a Identity {
        &self.scope.entries()[object].identity
    }

    pub fn facts(&self, object: usize) -> &'a Facts {
        &self.scope.entries()[object].facts
    }

    pub fn namespace(&self, object: usize) -> &'a str {
        namespace_of(self.scope, object)
    }

    /// The shelf that an object means with a kind and, unless it is its own, a namespace.
    pub fn shelf_for(&self, object: usize, kind: Kind, namespace: Option<Hash>) -> Shelf {
        Shelf::of(kind, namespace.unwrap_or_else(|| hash(self.namespace(object))))
    }

    pub fn on(&self, shelf: Shelf) -> &[Row] {
        run_of(&self.rows, |row| row.shelf, shelf)
    }

    pub fn named(&self, shelf: Shelf, name: Hash) -> &[Row] {
        run_of(&self.rows, |row| (row.shelf, row.name), (shelf, name))
    }

    /// The rows among which to look for a near miss.
    pub fn browse(&self, shelf: Shelf) -> &[Row] {
        Some(self.on(shelf)).filter(|rows| rows.len() <= MAX_BROWSED).unwrap_or_default()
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

/// Where an object is known to land; `None` if that is up to whoever applies it.
pub fn known_namespace(scope: &dyn Scope, object: usize) -> Option<&str> {
    let identity = &scope.entries()[object].identity;
    if builtin::is_namespaced(identity.group(), identity.kind()) == Some(false) {
        return Some("");
    }
    Some(identity.namespace()).filter(|written| !written.is_empty()).or_else(|| {
        let target = scope.target_of(object);
        let of_release = if let Recipe::Helm(helm) = &target.recipe { helm.namespace.as_deref() } else { None };
        target.planned.as_ref().and_then(|planned| planned.namespace.as_deref()).or(of_release)
    })
}

fn namespace_of(scope: &dyn Scope, object: usize) -> &str {
    known_namespace(scope, object).unwrap_or("default")
}
