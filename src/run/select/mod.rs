//! The part of a plan that a run is asked about: all of it, a shard, or what a change reaches.

mod far;
mod mentions;
mod reached;
mod readers;
mod role;
mod shard;
pub mod upgrade;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;
pub use role::{Role, RunTarget};

use super::request::{Checks, Targets};
use crate::common::model::{Fatal, Plan, ScopeKey, Target};
use crate::render::Renderer;
use crate::run::change::{Change, Comparison};
use mentions::{DEFINITION, Mentions, WEBHOOKS};

pub struct Selection {
    pub plan: Plan,
    /// Every target of the plan, and then those that a change deletes.
    pub targets: Vec<RunTarget>,
    /// With the comparisons of the targets that it reaches.
    pub change: Option<(Change, Vec<Comparison>)>,
    pub time: Duration,
}

impl Selection {
    /// For a command that has no flags for checks.
    pub fn new(options: &Targets, renderer: &Renderer) -> Result<Self, Fatal> {
        Self::for_checks(options, &Checks::default(), renderer)
    }

    /// It may select nothing, but finding no target at all is `Fatal`.
    pub fn for_checks(options: &Targets, checks: &Checks, renderer: &Renderer) -> Result<Self, Fatal> {
        let started = Instant::now();
        let (plan, shard) = shard::plan(options, renderer)?;
        if let Some(files) = &options.readers_of {
            let targets = readers::select(&plan, files, renderer);
            return Ok(Self { plan, targets, change: None, time: started.elapsed() });
        }
        if plan.targets().is_empty() {
            return Err(Fatal("nothing to check: found no kustomization, chart or manifest".into()));
        }
        let mut compared = None;
        let mut targets = if let Some(reference) = &options.changed_since {
            let change = Change::since(reference, &options.inputs, checks, &plan, renderer)?;
            let (targets, comparisons) = reached::select(&plan, &change, &shard, renderer)?;
            compared = Some((change, comparisons));
            targets
        } else {
            let role_of = |target: &Target| if shard.holds(&target.scope) { Role::Selected } else { Role::Unselected };
            let mut targets: Vec<_> =
                plan.targets().iter().map(|target| RunTarget::new(target, role_of(target))).collect();
            role::leave_charts_to_first(&mut targets);
            targets
        };
        for other in targets.iter_mut().filter(|it| it.role != Role::Unselected && shard.leaves(&it.target)) {
            other.role = Role::OtherShard;
        }
        for unselected in targets.iter().filter(|it| it.role == Role::Unselected) {
            log::debug!("{}: passed over by --shard or --changed-since", unselected.target.name);
        }
        Ok(Self { plan, targets, change: compared, time: started.elapsed() })
    }

    /// The targets of these names, with what is deployed together with them. A name may be that of an upgrade.
    pub fn of_names(plan: &Plan, names: &BTreeSet<&str>, renderer: &Renderer) -> Self {
        let mut targets = role::with_neighbours(plan, renderer.settings(), |target| names.contains(&*target.name));
        let upgraded = plan.targets().iter().filter(|target| names.contains(&*upgrade::name_of(target)));
        targets.extend(upgraded.filter_map(|it| Some(RunTarget::new(&upgrade::of(it, renderer)?, Role::Selected))));
        Self { plan: plan.clone(), targets, change: None, time: Duration::ZERO }
    }

    /// One target that is deployed alone.
    pub fn of_one(target: Arc<Target>) -> Self {
        let targets = vec![RunTarget::new(&target, Role::Selected)];
        Self { plan: Plan::new(vec![target], &[], Vec::new()), targets, change: None, time: Duration::ZERO }
    }

    pub fn all(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().map(|it| &*it.target)
    }

    pub fn selected(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().filter(|it| it.role == Role::Selected).map(|it| &*it.target)
    }

    /// The positions of the unselected targets that may define one of these groups and kinds, have a webhook for
    /// one of `groups`, or be deployed with a policy.
    pub fn needed_for(&self, kinds: BTreeSet<(&str, &str)>, groups: BTreeSet<&str>, renderer: &Renderer) -> Vec<usize> {
        let definitions = kinds.into_iter().map(|(group, kind)| vec![DEFINITION, group, kind]);
        let definitions =
            Mentions::new(definitions.chain(groups.into_iter().map(|group| vec![WEBHOOKS, group])).collect());
        let policies = Mentions::of_policies();
        let unselected = || self.targets.par_iter().enumerate().filter(|(_, it)| it.role == Role::Unselected);
        // A cluster's policies stay within it.
        let outside_clusters = unselected().filter(|(_, it)| !matches!(it.target.scope, ScopeKey::Cluster(_)));
        let with_policies = outside_clusters.filter(|(_, it)| policies.are_in(&it.target, renderer));
        let scopes: BTreeSet<_> = with_policies.map(|(_, it)| &it.target.scope).collect();
        // Where all of a cluster is known, an object is absent only if no other target has it.
        let wants_all = self.selected().any(|target| renderer.settings().of(target).cluster.is_some());
        let is_needed =
            |target: &Target| wants_all || scopes.contains(&target.scope) || definitions.are_in(target, renderer);
        let needed = unselected().filter(|(_, it)| is_needed(&it.target));
        let log = |(_, it): &(usize, &RunTarget)| {
            log::debug!("{}: read for what it may give to the selected targets", it.target.name)
        };
        needed.inspect(log).map(|(position, _)| position).collect()
    }
}
