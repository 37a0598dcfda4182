//! `--changed-since`: selects what a change reaches, through files, definitions, policies and scopes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::mentions::{DEFINITION, Mentions};
use super::role::{Role, RunTarget};
use super::shard::Shard;
use crate::checks::update::Edits;
use crate::common::model::{Complaint, Fatal, Helm, Plan, Recipe, Remarks, ScopeKey, Target, TargetKind};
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
    let (definitions, policies) = (Mentions::new(vec![vec![DEFINITION]]), Mentions::of_policies());
    let may_hold = |pair: &Pair, mentions: &Mentions<'_>| {
        let mut sides = [(&pair.before, &change.earlier), (&pair.after, renderer)].into_iter();
        sides.any(|(side, renderer)| side.as_ref().is_some_and(|target| mentions.are_in(target, renderer)))
    };
    // What moves between added and deleted targets, definitions and policies concern every shard.
    let is_needed = |pair: &&Pair| {
        shard.holds(&pair.scope) || pair.is_one_sided() || may_hold(pair, &definitions) || may_hold(pair, &policies)
    };
    let pairs: Vec<_> = change.pairs.par_iter().filter(is_needed).collect();
    let comparisons = change.compare(&pairs, plan, renderer)?;
    let compared = || pairs.iter().copied().zip(&comparisons);

    let redefined = Mentions::new(redefined_groups(&comparisons));
    // A cluster's policies stay within it, where its neighbours meet them.
    let changes_policies = compared().any(|(pair, comparison)| {
        !comparison.objects.is_empty() && !matches!(pair.scope, ScopeKey::Cluster(_)) && may_hold(pair, &policies)
    });

    let Consequences { mut problems, unlisted } = change.consequences(&pairs, &comparisons, plan, renderer)?;
    let (mut reached, mut extras, mut touched) = (BTreeMap::new(), Vec::new(), BTreeSet::new());
    for (pair, comparison) in compared().filter(|(pair, _)| shard.holds(&pair.scope)) {
        touched.insert(pair.scope.clone());
        match &pair.after {
            Some(target) => drop(reached.insert(target.name.as_str(), edits(pair, comparison))),
            None if problems.contains_key(&pair.target().name) => extras.push(emptied(pair.target())),
            None => {}
        }
        extras.extend(upgrade(pair, renderer));
    }
    for (file, problem) in unlisted {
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
        let is_reached = reached.contains_key(target.name.as_str())
            || shard.holds(&target.scope) && (changes_policies || redefined.are_in(target, renderer));
        if is_reached { Role::Selected } else { Role::Unselected }
    };
    let mut targets: Vec<_> = plan.targets().par_iter().map(|target| RunTarget::new(target, role_of(target))).collect();
    touched.extend(targets.iter().filter(|it| it.role == Role::Selected).map(|it| it.target.scope.clone()));
    targets.extend(extras.iter().map(|target| RunTarget::new(target, Role::Selected)));
    for RunTarget { target, role, update_problems, edits } in &mut targets {
        *update_problems = problems.remove(&target.name).unwrap_or_default();
        *edits = reached.remove(target.name.as_str()).unwrap_or_default();
        if *role == Role::Unselected && touched.contains(&target.scope) {
            *role = Role::Neighbour;
        }
    }
    let own = pairs.iter().zip(comparisons).filter(|(pair, _)| shard.holds(&pair.scope));
    Ok((targets, own.map(|(_, comparison)| comparison).collect()))
}

/// The group of each definition that the change adds, edits or removes. A template may compute the kind.
fn redefined_groups(comparisons: &[Comparison]) -> Vec<Vec<&str>> {
    let mut kinds = BTreeSet::new();
    for change in comparisons.iter().flat_map(|comparison| &comparison.objects) {
        kinds.extend(change.object.defined_kind());
        if let Edit::Changed { before, .. } = &change.edit {
            kinds.extend(before.defined_kind());
        }
    }
    BTreeSet::from_iter(kinds.into_iter().map(|(group, _)| vec![group])).into_iter().collect()
}

fn edits(pair: &Pair, comparison: &Comparison) -> Edits {
    let mut edits = Edits { was_deployed: pair.before.is_some(), ..Edits::default() };
    for change in &comparison.objects {
        match &change.edit {
            Edit::Added => edits.added.push(change.object.identity()),
            Edit::Changed { before, .. } if !is_builtin_group(before.group()) => edits.earlier.push(before.clone()),
            _ => {}
        }
    }
    edits
}

/// A release that is there already is upgraded, and its chart may then render otherwise. Argo CD always says install.
fn upgrade(pair: &Pair, renderer: &Renderer) -> Option<Arc<Target>> {
    let target = pair.before.as_ref().and(pair.after.as_ref()).filter(|target| !target.is_synced_by_argo())?;
    let Recipe::Helm(release) = &target.recipe else { return None };
    renderer.charts.tells_upgrades_apart(&release.chart, &target.repository).then_some(())?;
    let alone = target.with_release(Helm { is_upgrade: true, ..release.clone() });
    let mut upgraded = Target { id: alone.id, recipe: alone.recipe, ..Target::clone(target) };
    upgraded.extend_name(" (upgrade)");
    upgraded.scope = ScopeKey::Target(upgraded.name.clone());
    (upgraded.remarks, upgraded.completeness.lacks_neighbours) = (Remarks::default(), true);
    // A chart that asks for its old passwords on an upgrade finds them in the cluster.
    let render = renderer.render(&upgraded).ok()?;
    let asks_for_values = render.remarks.problems.iter().any(|it| it.fault.complaint == Some(Complaint::Refusal));
    (!asks_for_values && (render.has_errors() || !render.sources.is_empty())).then(|| Arc::new(upgraded))
}

/// Stands in the report for a target that the change deletes.
fn emptied(target: &Target) -> Arc<Target> {
    let remarks = Remarks { notes: vec!["the change deletes this target".into()], ..Remarks::default() };
    Arc::new(Target { recipe: Recipe::Nothing(target.recipe.kind()), owner: None, remarks, ..target.clone() })
}
