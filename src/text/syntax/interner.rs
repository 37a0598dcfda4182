//! One shared value for each distinct text, so that what many schemas repeat is compiled once.

use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) struct Interner<T>(RwLock<FxHashMap<Box<str>, Arc<T>>>);

impl<T> Interner<T> {
    pub(crate) const fn new() -> Self {
        Self(RwLock::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    /// The value for `text`. `make` runs under the lock, so it should leave real work for later.
    pub(crate) fn get(&self, text: &str, make: impl FnOnce() -> T) -> Arc<T> {
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(text) {
            return Arc::clone(known);
        }
        let mut values = self.0.write().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(values.entry(text.into()).or_insert_with(|| Arc::new(make())))
    }
}
