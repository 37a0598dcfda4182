//! `--shard`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::common::model::{ScopeKey, Target};

/// Scopes are dealt out in turn. With more shards than clusters, several share a cluster and deal out its targets.
#[derive(Default)]
pub struct Shard {
    /// Whether it reads the scope, and whether it is the first to.
    scopes: BTreeMap<ScopeKey, (bool, bool)>,
    /// For the targets of shared clusters, by name: whether it reports them.
    shared: BTreeMap<String, bool>,
    is_first: bool,
}

impl Shard {
    pub fn new(shard: Option<(usize, usize)>, targets: &[Arc<Target>]) -> Self {
        let Some((number, count)) = shard else { return Self { is_first: true, ..Self::default() } };
        let (mut shard, own) = (Self { is_first: number == 1, ..Self::default() }, number - 1);
        let scopes = targets.iter().map(|target| &target.scope);
        let clusters: BTreeSet<_> = scopes.filter(|scope| matches!(scope, ScopeKey::Cluster(_))).collect();
        if clusters.len() < count {
            for (first, &cluster) in clusters.iter().enumerate() {
                shard.scopes.insert(cluster.clone(), (own % clusters.len() == first, own == first));
                let sharers = (count - first).div_ceil(clusters.len());
                for (turn, target) in targets.iter().filter(|target| target.scope == *cluster).enumerate() {
                    shard.shared.insert(target.name.clone(), first + turn % sharers * clusters.len() == own);
                }
            }
        }
        for target in targets {
            let is_own = shard.scopes.len() % count == own;
            shard.scopes.entry(target.scope.clone()).or_insert((is_own, is_own));
        }
        shard
    }

    /// A scope that a change has deleted goes to the first shard.
    pub fn holds(&self, scope: &ScopeKey) -> bool {
        self.scopes.get(scope).map_or(self.is_first, |(is_held, _)| *is_held)
    }

    /// Whether a target of a scope that it holds is left to another shard.
    pub fn leaves(&self, target: &Target) -> bool {
        let is_first = || self.scopes.get(&target.scope).is_none_or(|(_, is_first)| *is_first);
        !self.shared.get(&target.name).copied().unwrap_or_else(is_first)
    }
}
