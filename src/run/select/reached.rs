//! `--changed-since`: selects what a change reaches, through files, definitions, policies and scopes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::far::Suspects;
use super::role::{self, Role, RunTarget};
use super::shard::Shard;
use super::upgrade;
use crate::checks::update::Edits;
use crate::common::model::{Fatal, Plan, Recipe, Remarks, Target, TargetKind};
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::render::Renderer;
use crate::run::change::{Change, Comparison, Consequences, Edit, Pair};

/// Also gives the comparisons of the shard's pairs.
pub fn select(
    plan: &Plan,
    change: &Change,
    shard: &Shard,
    renderer: &Renderer,
) -> Result<(Vec<RunTarget>, Vec<Comparison>), Fatal> {
    let suspects = Suspects::new(change, renderer);
    // What moves between added and deleted targets concerns every shard too.
    let is_needed = |pair: &&Pair| shard.holds(&pair.scope) || pair.is_one_sided() || suspects.include(pair);
    let pairs: Vec<_> = change.pairs.par_iter().filter(is_needed).collect();
    let mut comparisons = change.compare(&pairs, plan, renderer)?;
    let far = suspects.reach(&comparisons);

    let Consequences { mut problems, of_files } = change.consequences(&comparisons, plan, renderer)?;
    let (mut reached, mut extras, mut touched) = (BTreeMap::new(), Vec::new(), BTreeSet::new());
    for comparison @ Comparison { pair, .. } in &comparisons {
        let scopes = [&pair.before, &pair.after].into_iter().flatten().map(|side| side.scope.clone());
        touched.extend(scopes.filter(|scope| shard.holds(scope)));
        match &pair.after {
            _ if !shard.holds(&pair.scope) => {}
            Some(target) => {
                reached.insert(target.name.as_str(), edits(comparison));
                extras.extend(if pair.before.is_some() { upgrade::of(target, renderer) } else { None });
            }
            None if problems.contains_key(&pair.target().name) => extras.push(emptied(pair.target())),
            None => {}
        }
    }
    for (file, problem) in of_files {
        let name = renderer.settings().files.display(&file);
        if let Some(counted) = plan.targets().iter().find(|target| target.name == name) {
            if shard.holds(&counted.scope) {
                reached.entry(&counted.name).or_default();
                problems.entry(name).or_default().push(problem);
            }
            continue;
        }
        let repository =
            plan.targets().first().map_or_else(|| renderer.settings().files.only(&file), |it| it.repository.clone());
        let target = Target::new(name.clone(), String::new(), Recipe::Nothing(TargetKind::Plain), &repository);
        if shard.holds(&target.scope) {
            problems.entry(name).or_default().push(problem);
            extras.push(Arc::new(target));
        }
    }

    let role_of = |target: &Target| {
        let is_reached =
            reached.contains_key(target.name.as_str()) || shard.holds(&target.scope) && far.holds(target, renderer);
        if is_reached { Role::Selected } else { Role::Unselected }
    };
    let mut targets: Vec<_> = plan.targets().par_iter().map(|target| RunTarget::new(target, role_of(target))).collect();
    role::select_whole_charts(&mut targets, renderer.settings(), |target| shard.holds(&target.scope));
    touched.extend(targets.iter().filter(|it| it.role == Role::Selected).map(|it| it.target.scope.clone()));
    targets.extend(extras.iter().map(|target| RunTarget::new(target, Role::Selected)));
    for RunTarget { target, role, update_problems, edits, .. } in &mut targets {
        *update_problems = problems.remove(&target.name).unwrap_or_default();
        *edits = reached.remove(target.name.as_str()).unwrap_or_default();
        let is_neighbour = touched.contains(&target.scope) || (far.shares_cluster && shard.holds(&target.scope));
        if *role == Role::Unselected && is_neighbour {
            *role = Role::Neighbour;
        }
    }
    comparisons.retain(|comparison| shard.holds(&comparison.pair.scope));
    Ok((targets, comparisons))
}

fn edits(comparison: &Comparison) -> Edits {
    let mut edits = Edits { was_deployed: comparison.pair.before.is_some(), ..Edits::default() };
    edits.has_policy = comparison.edits_policy();
    for change in &comparison.objects {
        match &change.edit {
            Edit::Added => edits.added.push(change.object.identity()),
            Edit::Changed { before, .. } if !is_builtin_group(before.group()) => edits.earlier.push(before.clone()),
            _ => {}
        }
    }
    edits
}

/// Stands in the report for a target that the change deletes.
fn emptied(target: &Target) -> Arc<Target> {
    let remarks = Remarks { notes: vec!["the change deletes this target".into()], ..Remarks::default() };
    Arc::new(Target {
        recipe: Recipe::Nothing(target.recipe.kind()),
        owner: None,
        application: None,
        remarks,
        ..target.clone()
    })
}
