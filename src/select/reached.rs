//! `--changed-since`: selects what a change reaches, through files, definitions, policies and scopes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::mentions::{DEFINITION, POLICY, mentions};
use super::role::{Role, RunTarget};
use super::shard::Shard;
use crate::change::{Change, Comparison, Edit, Pair};
use crate::locate::main_file;
use crate::model::{Fatal, Place, Plan, Problem, Recipe, Remarks, ScopeKey, Subject, Target};
use crate::render::Renderer;

pub fn select(plan: &Plan, change: &Change, shard: &Shard, renderer: &Renderer) -> Result<Vec<RunTarget>, Fatal> {
    let may_hold = |pair: &Pair, kind| {
        let mut sides = [(&pair.before, &change.earlier), (&pair.after, renderer)].into_iter();
        sides.any(|(side, renderer)| side.as_ref().is_some_and(|target| mentions(target, &[vec![kind]], renderer)))
    };
    // What moves between added and deleted targets, definitions and policies concern every shard.
    let is_needed = |pair: &&Pair| {
        shard.holds(&pair.scope) || pair.is_one_sided() || may_hold(pair, DEFINITION) || may_hold(pair, POLICY)
    };
    let pairs: Vec<_> = change.pairs.par_iter().filter(is_needed).collect();
    let comparisons = change.compare(&pairs, renderer)?;
    let compared = || pairs.iter().copied().zip(&comparisons);

    let redefined = redefined_kinds(&comparisons);
    // A cluster's policies stay within it, where its neighbours meet them.
    let changes_policies = compared().any(|(pair, comparison)| {
        !comparison.objects.is_empty() && !matches!(pair.scope, ScopeKey::Cluster(_)) && may_hold(pair, POLICY)
    });

    let (mut reached, mut deleted, mut touched) = (BTreeMap::new(), Vec::new(), BTreeSet::new());
    for (pair, comparison) in compared().filter(|(pair, _)| shard.holds(&pair.scope)) {
        let update_problems = update_problems(pair, comparison);
        touched.insert(pair.scope.clone());
        match &pair.after {
            Some(target) => drop(reached.insert(target.name.as_str(), update_problems)),
            None if update_problems.is_empty() => {}
            None => deleted.push(RunTarget { target: emptied(pair.target()), role: Role::Selected, update_problems }),
        }
    }

    let role_of = |target: &Target| {
        let is_reached = reached.contains_key(target.name.as_str())
            || shard.holds(&target.scope) && (changes_policies || mentions(target, &redefined, renderer));
        if is_reached { Role::Selected } else { Role::Unselected }
    };
    let mut targets: Vec<_> = plan.targets().par_iter().map(|target| RunTarget::new(target, role_of(target))).collect();
    touched.extend(targets.iter().filter(|it| it.role == Role::Selected).map(|it| it.target.scope.clone()));
    for RunTarget { target, role, update_problems } in &mut targets {
        *update_problems = reached.remove(target.name.as_str()).unwrap_or_default();
        if *role == Role::Unselected && touched.contains(&target.scope) {
            *role = Role::Neighbour;
        }
    }
    targets.extend(deleted);
    Ok(targets)
}

/// The group and kind of each definition that the change adds, edits or removes.
fn redefined_kinds(comparisons: &[Comparison]) -> Vec<Vec<&str>> {
    let mut kinds = BTreeSet::new();
    for change in comparisons.iter().flat_map(|comparison| &comparison.objects) {
        kinds.extend(change.object.defined_kind());
        if let Edit::Changed { before, .. } = &change.edit {
            kinds.extend(before.defined_kind());
        }
    }
    kinds.into_iter().map(|(group, kind)| vec![group, kind]).collect()
}

fn update_problems(pair: &Pair, comparison: &Comparison) -> Vec<Problem> {
    let mut problems = Vec::new();
    for change in &comparison.objects {
        let subject = || match change.edit {
            // The object is no longer written anywhere.
            Edit::Removed => {
                Subject::Place(main_file(pair.target()).unwrap_or(Place::file(pair.target().name.clone())))
            }
            _ => Subject::Object(change.object.clone()),
        };
        problems.extend(change.faults.iter().map(|fault| fault.clone().about(subject())));
    }
    problems
}

/// Stands in the report for a target that the change deletes.
fn emptied(target: &Target) -> Arc<Target> {
    let remarks = Remarks { notes: vec!["the change deletes this target".into()], ..Remarks::default() };
    Arc::new(Target { recipe: Recipe::Nothing(target.recipe.kind()), owner: None, remarks, ..target.clone() })
}
