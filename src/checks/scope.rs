//! The objects that are deployed together.

use std::collections::BTreeMap;

use super::store::Store;
use crate::common::model::{ObjectId, ScopeKey};

pub struct Scope<'a> {
    pub store: &'a Store<'a>,
    pub key: &'a ScopeKey,
    /// Positions in the store.
    pub targets: Vec<usize>,
    /// Sorted, and never empty.
    pub ids: Vec<ObjectId>,
    /// All of it was rendered, so an absent object is not merely out of sight.
    pub is_complete: bool,
}

impl<'a> Scope<'a> {
    pub fn is_cluster(&self) -> bool {
        matches!(self.key, ScopeKey::Cluster(_))
    }

    /// The objects of several scopes, under the key of the first.
    pub fn union(scopes: &[Self]) -> Option<Self> {
        let mut ids: Vec<_> = scopes.iter().flat_map(|scope| &scope.ids).copied().collect();
        ids.sort_unstable();
        Some(Self { targets: Vec::new(), ids, is_complete: false, ..*scopes.first()? })
    }

    pub fn all_in(store: &'a Store<'a>) -> Vec<Self> {
        let mut scopes = BTreeMap::new();
        for (position, objects) in store.targets.iter().enumerate() {
            let key = &objects.target.scope;
            let scope = scopes.entry(key).or_insert(Self {
                store,
                key,
                targets: Vec::new(),
                ids: Vec::new(),
                is_complete: true,
            });
            scope.targets.push(position);
            scope.ids.extend(store.ids_of(position));
            scope.is_complete &= objects.is_whole();
        }
        scopes.into_values().filter(|scope| !scope.ids.is_empty()).collect()
    }
}
