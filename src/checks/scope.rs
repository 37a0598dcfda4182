//! The objects that are deployed together.

use std::collections::BTreeMap;

use super::store::Store;
use crate::model::{ObjectId, ScopeKey};

pub struct Scope<'a> {
    pub store: &'a Store<'a>,
    pub key: &'a ScopeKey,
    /// Sorted, and never empty.
    pub ids: Vec<ObjectId>,
    /// All of it was rendered, so an absent object is not merely out of sight.
    pub is_complete: bool,
}

impl<'a> Scope<'a> {
    pub fn all_in(store: &'a Store<'a>) -> Vec<Self> {
        let mut scopes = BTreeMap::new();
        for (position, objects) in store.targets.iter().enumerate() {
            let key = &objects.target.scope;
            let scope = scopes.entry(key).or_insert(Self { store, key, ids: Vec::new(), is_complete: true });
            scope.ids.extend(store.ids_of(position));
            scope.is_complete &= objects.render.is_whole() && objects.text_faults.is_empty();
        }
        scopes.into_values().filter(|scope| !scope.ids.is_empty()).collect()
    }
}
