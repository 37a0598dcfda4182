//! `--shard`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::common::model::{Fatal, Plan, ScopeKey, Target, TargetKind};
use crate::plan::{self, Skipping};
use crate::render::Renderer;
use crate::run::request::Targets;

/// A target that needs kustomize or helm takes about as long as this many plain files.
const WEIGHT_OF_A_RENDER: usize = 20;

/// The plan, and the part of it that `--shard` asks for. It may lack HelmReleases that only other shards report.
pub fn plan(options: &Targets, renderer: &Renderer) -> Result<(Plan, Shard), Fatal> {
    let (paths, settings) = (&options.inputs.paths, renderer.settings());
    if let Some(shard) = options.shard {
        renderer.toolbox.cache.share(shard);
    }
    // A change, a baseline and the settings of a cluster may each be about any target.
    let may_skip = options.shard.is_some()
        && options.changed_since.is_none()
        && settings.baseline.is_none()
        && settings.fleet.is_empty()
        && !settings.cluster.is_some()
        && settings.sources.is_empty()
        && renderer.toolbox.downloads.are_none();
    let is_skipped = |_: &ScopeKey| may_skip;
    let skipping = Skipping::new(&is_skipped);
    let mut plan = plan::make_without(paths, renderer, &skipping)?;
    if skipping.has_skipped() {
        // Those HelmReleases have no part in how the scopes are dealt out.
        let shard = Shard::new(options.shard, plan.targets());
        plan = plan::make_without(paths, renderer, &Skipping::new(&|scope| !shard.holds(scope)))?;
    }
    let shard = Shard::new(options.shard, plan.targets());
    Ok((plan, shard))
}

/// All shards must get the same weights, whatever each has downloaded or skipped. So only a target counts that comes
/// from the repository's own files, and not through a HelmRelease.
fn weight(target: &Target) -> usize {
    let is_local = |holder: &Target| holder.recipe.location().is_none_or(|it| it.starts_with(holder.repository.root()));
    let mut owners = std::iter::successors(target.owner.as_ref(), |owner| owner.target.owner.as_ref());
    if owners.any(|owner| owner.object.kind() == "HelmRelease" || !is_local(&owner.target)) {
        0
    } else if target.owner.is_none() && target.recipe.kind() == TargetKind::Plain {
        1
    } else {
        WEIGHT_OF_A_RENDER
    }
}

/// Scopes are dealt out from the largest on, each to the shard that has least. With more shards than clusters, several
/// share a cluster and deal out its targets.
#[derive(Default)]
pub struct Shard {
    /// Whether it reads the scope, and whether it is the first to.
    scopes: BTreeMap<ScopeKey, (bool, bool)>,
    /// For the targets of shared clusters, by name: whether it reports them.
    shared: BTreeMap<String, bool>,
    is_first: bool,
}

impl Shard {
    fn new(shard: Option<(usize, usize)>, targets: &[Arc<Target>]) -> Self {
        let Some((number, count)) = shard else { return Self { is_first: true, ..Self::default() } };
        let (mut shard, own) = (Self { is_first: number == 1, ..Self::default() }, number - 1);
        let mut scopes = BTreeMap::<_, usize>::new();
        for target in targets {
            *scopes.entry(&target.scope).or_default() += weight(target);
        }
        let clusters: Vec<_> = scopes.keys().copied().filter(|scope| matches!(scope, ScopeKey::Cluster(_))).collect();
        let mut loads = vec![0; count.min(scopes.len())];
        if clusters.len() < count {
            for (first, &cluster) in clusters.iter().enumerate() {
                shard.scopes.insert(cluster.clone(), (own % clusters.len() == first, own == first));
                loads.iter_mut().skip(first).step_by(clusters.len()).for_each(|load| *load += scopes[cluster]);
                let sharers = (count - first).div_ceil(clusters.len());
                for (turn, target) in targets.iter().filter(|target| target.scope == *cluster).enumerate() {
                    shard.shared.insert(target.name.clone(), first + turn % sharers * clusters.len() == own);
                }
            }
        }
        let mut rest: Vec<_> = scopes.into_iter().filter(|(scope, _)| !shard.scopes.contains_key(scope)).collect();
        rest.sort_by_key(|&(scope, weight)| (Reverse(weight), scope));
        for (scope, weight) in rest {
            let least = (0..loads.len()).min_by_key(|&number| loads[number]).unwrap_or(0);
            loads[least] += weight.max(1);
            shard.scopes.insert(scope.clone(), (least == own, least == own));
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
