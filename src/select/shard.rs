//! `--shard`.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{ScopeKey, Target};

/// Scopes are dealt out in turn, and whole, so that checks across objects see all of one.
pub struct Shard {
    is_held: BTreeMap<ScopeKey, bool>,
    is_first: bool,
}

impl Shard {
    pub fn new(shard: Option<(usize, usize)>, targets: &[Arc<Target>]) -> Self {
        let mut is_held = BTreeMap::new();
        let Some((number, count)) = shard else { return Self { is_held, is_first: true } };
        for target in targets {
            let turn = is_held.len() % count + 1;
            is_held.entry(target.scope.clone()).or_insert(turn == number);
        }
        Self { is_held, is_first: number == 1 }
    }

    /// A scope that a change has deleted goes to the first shard.
    pub fn holds(&self, scope: &ScopeKey) -> bool {
        self.is_held.get(scope).copied().unwrap_or(self.is_first)
    }
}
