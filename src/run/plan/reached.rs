//! `--changed-since`: selects what a change reaches, through files, definitions, policies and scopes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::mentions::{DEFINITION, POLICY, mentions};
use super::shard::Shard;
use super::{Part, Role};
use crate::change::{Change, Comparison, Edit, Pair};
use crate::model::{Bundle, Fatal, Place, Problem, Recipe, ScopeKey, Subject, Target};
use crate::render::Renderer;
use crate::{discover, repository};

pub fn select(
    targets: Vec<Arc<Target>>,
    change: &Change,
    shard: &Shard,
    renderer: &Renderer<'_>,
) -> Result<Vec<Part>, Fatal> {
    let earlier = Renderer::new(&change.earlier_settings);
    let may_hold = |pair: &Pair, kind| {
        let mut sides = [(&pair.before, &earlier), (&pair.after, renderer)].into_iter();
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
            None => deleted.push(Part { update_problems, ..Part::new(true, emptied(pair.target())) }),
        }
    }

    let is_selected = |target: &Target| {
        reached.contains_key(target.name.as_str())
            || shard.holds(&target.scope) && (changes_policies || mentions(target, &redefined, renderer))
    };
    let mut parts: Vec<_> = targets.into_par_iter().map(|target| Part::new(is_selected(&target), target)).collect();
    touched.extend(parts.iter().filter(|part| part.role == Role::Selected).map(|part| part.target.scope.clone()));
    for part in &mut parts {
        part.update_problems = reached.remove(part.target.name.as_str()).unwrap_or_default();
        if part.role == Role::Bystander && touched.contains(&part.target.scope) {
            part.role = Role::Neighbour;
        }
    }
    parts.extend(deleted);
    Ok(parts)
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
    let faults =
        comparison.objects.iter().flat_map(|change| change.faults.iter().map(move |fault| (change, fault.clone())));
    let problems = faults.map(|(change, fault)| match change.edit {
        Edit::Removed => Problem { fault, subject: Subject::Place(Place::file(main_file(pair.target()))) },
        _ => Problem { fault, subject: Subject::Object(change.object.clone()) },
    });
    problems.collect()
}

/// Where a finding goes whose object is no longer written anywhere.
fn main_file(target: &Target) -> String {
    let file = match &target.recipe {
        Recipe::Files(files) => files.first().cloned(),
        Recipe::Kustomize(build) => discover::kustomization_in(&build.folder),
        Recipe::Helm(release) => Some(release.chart.join("Chart.yaml")),
        Recipe::Stdin => None,
    };
    file.map_or_else(|| target.name.clone(), |file| repository::display(&file))
}

/// Stands in the report for a target that the change deletes.
fn emptied(target: &Target) -> Arc<Target> {
    let bundle = Bundle { notes: vec!["the change deletes this target".into()], ..Bundle::default() };
    Arc::new(Target { owner: None, rendered: Arc::new(bundle).into(), ..target.clone() })
}
