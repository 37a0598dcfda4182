//! What a run needs a target for.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::checks::update::Edits;
use crate::common::config::Settings;
use crate::common::model::{Plan, Problem, Recipe, Target};

pub struct RunTarget {
    pub target: Arc<Target>,
    pub role: Role,
    /// What the cluster will refuse or lose in the update.
    pub update_problems: Vec<Problem>,
    pub edits: Edits,
    /// What is wrong with its chart as a whole is reported on an earlier target, which may be in another shard.
    pub leaves_chart: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Selected,
    /// Deployed together with a selected target: only what holds between their objects is reported.
    Neighbour,
    /// Of a cluster that several shards share. It is read for the checks across objects, and another shard reports it.
    OtherShard,
    /// Rendered only if it may hold CRDs or policies for others.
    Unselected,
}

impl RunTarget {
    pub fn new(target: &Arc<Target>, role: Role) -> Self {
        Self { target: target.clone(), role, update_problems: Vec::new(), edits: Edits::default(), leaves_chart: false }
    }
}

/// Selects the targets that `is_chosen` accepts. What is deployed together with them is a neighbour.
pub fn with_neighbours(plan: &Plan, settings: &Settings, is_chosen: impl Fn(&Target) -> bool) -> Vec<RunTarget> {
    let role_of = |target: &Target| if is_chosen(target) { Role::Selected } else { Role::Unselected };
    let mut targets: Vec<_> = plan.targets().iter().map(|target| RunTarget::new(target, role_of(target))).collect();
    select_whole_charts(&mut targets, settings, |_| true);
    let selected = targets.iter().filter(|it| it.role == Role::Selected);
    let scopes: BTreeSet<_> = selected.map(|it| it.target.scope.clone()).collect();
    for other in targets.iter_mut().filter(|it| it.role == Role::Unselected && scopes.contains(&it.target.scope)) {
        other.role = Role::Neighbour;
    }
    targets
}

/// For a run in which some shard selects each target.
pub fn leave_charts_to_first(targets: &mut [RunTarget]) {
    let mut charts = BTreeSet::new();
    for RunTarget { target, leaves_chart, .. } in targets {
        *leaves_chart = matches!(&target.recipe, Recipe::Helm(release) if !charts.insert(&release.chart));
    }
}

/// Exploring starts from the first target of a chart, and leaves out what its other targets show. So it needs them all.
pub fn select_whole_charts(targets: &mut [RunTarget], settings: &Settings, is_held: impl Fn(&Target) -> bool) {
    let chart_of = |it: &RunTarget| match &it.target.recipe {
        Recipe::Helm(release) if settings.explores && it.target.owner.is_none() => Some(release.chart.clone()),
        _ => None,
    };
    let charts: BTreeSet<_> = targets.iter().filter(|it| it.role == Role::Selected).filter_map(chart_of).collect();
    for other in targets.iter_mut().filter(|it| chart_of(it).is_some_and(|chart| charts.contains(&chart))) {
        if is_held(&other.target) {
            other.role = Role::Selected;
        }
    }
}
