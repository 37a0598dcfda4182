//! Adds to the findings of each release what only a chart has, and corrects their places.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::located::{locate, settle_in};
use super::{failures, flaws, mounts, places};
use crate::checks::Store;
use crate::common::guard::guarded;
use crate::common::model::{Finding, Recipe, ScopeKey, TargetReport};
use crate::render::Renderer;
use crate::run::select::{Role, RunTarget};

/// The findings stay in the order of their targets.
pub fn amend(
    store: &Store<'_>,
    run_targets: &[&RunTarget],
    (targets, findings): (&[TargetReport], &mut Vec<Finding>),
    renderer: &Renderer,
    is_trial: bool,
) {
    let mut releases = FxHashMap::default();
    let mut charts = FxHashSet::default();
    for (objects, run_target) in store.targets.iter().zip(run_targets) {
        if let (Recipe::Helm(recipe), Role::Selected) = (&objects.target.recipe, run_target.role) {
            let repository = &objects.target.repository;
            let is_editable = repository.resolve(&recipe.chart).is_ok() && repository.files.is_dir(&recipe.chart);
            let stands_for_chart = !is_trial && is_editable && !run_target.leaves_chart && charts.insert(&recipe.chart);
            releases.insert(&objects.target.name, (objects.target, recipe, &objects.render, stands_for_chart));
        }
    }
    if releases.is_empty() {
        return;
    }
    let mut by_target = BTreeMap::from_iter((0..targets.len()).map(|position| (position, Vec::new())));
    for finding in findings.drain(..) {
        by_target.entry(finding.occurrences[0].target).or_default().push(finding);
    }
    by_target.par_iter_mut().for_each(|(&position, findings)| {
        let Some(&(target, recipe, render, stands_for_chart)) = releases.get(&targets[position].name) else { return };
        let find = || {
            let mut more =
                if stands_for_chart { flaws::findings(target, recipe, render, renderer) } else { Vec::new() };
            if target.owner.is_none() && matches!(target.scope, ScopeKey::Target(_)) {
                more.extend(locate(mounts::idle_claims(render), target, render, renderer));
            }
            more
        };
        let more = guarded(find).unwrap_or_default();
        findings.extend(more.into_iter().map(|finding| settle_in(finding, position, target, renderer)));
        failures::complete(findings, (target, recipe, render), renderer, is_trial);
        places::point_at_templates(findings, &target.repository);
    });
    findings.extend(by_target.into_values().flatten());
}
