//! Which targets a run has, and what it needs each of them for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::mentions::{DEFINITION, mentions};
use crate::change::{Change, Edit, Pair};
use crate::config::Settings;
use crate::model::{Bundle, Fatal, Place, Problem, Recipe, ScopeKey, Subject, Target};
use crate::render::Renderer;
use crate::{discover, gitops, repository};

/// The part of a repository that a run is asked about.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub changed_since: Option<String>,
    /// Its number, from 1, and the count of shards.
    pub shard: Option<(usize, usize)>,
}

pub struct Plan {
    /// The selected targets. Empty only through a selection: finding none at all is `Fatal`.
    pub targets: Vec<Arc<Target>>,
    /// What discovery passed over, with the reason.
    pub skipped: Vec<(PathBuf, String)>,
    /// Every target, selected or not.
    pub(super) parts: Vec<Part>,
    pub(super) time: Duration,
}

pub(super) struct Part {
    pub target: Arc<Target>,
    pub role: Role,
    /// What the cluster will refuse or lose in the update.
    pub update_problems: Vec<Problem>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Selected,
    /// Deployed together with a selected target: only what holds between their objects is reported.
    Neighbour,
    /// Rendered only if it may define the custom resources of others.
    Bystander,
}

pub fn plan(
    paths: &[PathBuf],
    selection: &Selection,
    renderer: &Renderer<'_>,
    settings: &Settings,
) -> Result<Plan, Fatal> {
    let started = Instant::now();
    let mut found = discover::discover(paths, settings)?;
    let skipped = std::mem::take(&mut found.skipped);
    let targets = gitops::plan(found, renderer, settings)?;
    if targets.is_empty() {
        return Err(Fatal("nothing to check: found no kustomization, chart or manifest".into()));
    }
    let shard = Shard::new(selection.shard, &targets);
    let parts = match &selection.changed_since {
        Some(reference) => {
            let change = Change::since(reference, paths, &targets, renderer, settings)?;
            select_reached(targets, &change, &shard, renderer, settings)?
        }
        None => targets.into_iter().map(|target| Part::new(shard.holds(&target.scope), target)).collect(),
    };
    let targets = parts.iter().filter(|part| part.role == Role::Selected).map(|part| part.target.clone()).collect();
    Ok(Plan { targets, skipped, parts, time: started.elapsed() })
}

impl Part {
    fn new(is_selected: bool, target: Arc<Target>) -> Self {
        Self { target, role: if is_selected { Role::Selected } else { Role::Bystander }, update_problems: Vec::new() }
    }
}

/// Scopes are dealt out in turn, and whole, so that checks across objects see all of one.
struct Shard {
    is_held: BTreeMap<ScopeKey, bool>,
    is_first: bool,
}

impl Shard {
    fn new(shard: Option<(usize, usize)>, targets: &[Arc<Target>]) -> Self {
        let mut is_held = BTreeMap::new();
        let Some((number, count)) = shard else { return Self { is_held, is_first: true } };
        for target in targets {
            let turn = is_held.len() % count + 1;
            is_held.entry(target.scope.clone()).or_insert(turn == number);
        }
        Self { is_held, is_first: number == 1 }
    }

    /// A scope that a change has deleted goes to the first shard.
    fn holds(&self, scope: &ScopeKey) -> bool {
        self.is_held.get(scope).copied().unwrap_or(self.is_first)
    }
}

fn select_reached(
    targets: Vec<Arc<Target>>,
    change: &Change,
    shard: &Shard,
    renderer: &Renderer<'_>,
    settings: &Settings,
) -> Result<Vec<Part>, Fatal> {
    // Objects move between added and deleted targets, and definitions reach across all, so every shard compares those.
    let earlier = Renderer::new(&change.earlier_settings);
    let is_needed = |pair: &&Pair| {
        let may_define = |side: &Option<Arc<Target>>, renderer| {
            side.as_ref().is_none_or(|target| mentions(target, &[vec![DEFINITION]], renderer))
        };
        shard.holds(&pair.scope) || may_define(&pair.after, renderer) || may_define(&pair.before, &earlier)
    };
    let pairs: Vec<_> = change.pairs.par_iter().filter(is_needed).collect();
    let comparisons = change.compare(&pairs, renderer, settings)?;

    let changed_objects =
        comparisons.iter().flat_map(|comparison| &comparison.objects).flat_map(|change| match &change.edit {
            Edit::Changed { before, .. } => vec![before, &change.object],
            _ => vec![&change.object],
        });
    let defined = changed_objects.filter_map(|object| object.defined_kind()).collect::<BTreeSet<_>>();
    let redefined: Vec<_> = defined.into_iter().map(|(group, kind)| vec![group, kind]).collect();

    let mut reached = BTreeMap::new();
    let mut deleted = Vec::new();
    for (pair, comparison) in pairs.iter().zip(&comparisons).filter(|(pair, _)| shard.holds(&pair.scope)) {
        let problems = comparison.objects.iter().flat_map(|change| {
            let subject = match change.edit {
                Edit::Removed => Subject::Place(Place::file(main_file(pair.target()))),
                _ => Subject::Object(change.object.clone()),
            };
            change.faults.iter().map(move |fault| Problem { fault: fault.clone(), subject: subject.clone() })
        });
        let update_problems: Vec<_> = problems.collect();
        match &pair.after {
            Some(target) => drop(reached.insert(target.name.as_str(), update_problems)),
            None if update_problems.is_empty() => {}
            None => deleted.push(Part { update_problems, ..Part::new(true, emptied(pair.target())) }),
        }
    }

    let is_selected = |target: &Target| {
        reached.contains_key(target.name.as_str())
            || shard.holds(&target.scope) && mentions(target, &redefined, renderer)
    };
    let mut parts: Vec<_> = targets.into_par_iter().map(|target| Part::new(is_selected(&target), target)).collect();
    let selected = parts.iter().filter(|part| part.role == Role::Selected).map(|part| &part.target.scope);
    let touched = pairs.iter().map(|pair| &pair.scope).filter(|scope| shard.holds(scope));
    let touched: BTreeSet<_> = touched.chain(selected).cloned().collect();
    for part in &mut parts {
        part.update_problems = reached.remove(part.target.name.as_str()).unwrap_or_default();
        if part.role == Role::Bystander && touched.contains(&part.target.scope) {
            part.role = Role::Neighbour;
        }
    }
    parts.extend(deleted);
    Ok(parts)
}

/// Where a finding goes whose object is no longer written anywhere.
fn main_file(target: &Target) -> String {
    let candidates = match &target.recipe {
        Recipe::Files(files) => files.clone(),
        Recipe::Kustomize(build) => {
            ["kustomization.yaml", "kustomization.yml"].map(|name| build.folder.join(name)).into()
        }
        Recipe::Helm(release) => vec![release.chart.join("Chart.yaml")],
        Recipe::Stdin => Vec::new(),
    };
    candidates.iter().find(|file| file.is_file()).map_or_else(|| target.name.clone(), |file| repository::display(file))
}

/// Stands in the report for a target that the change deletes.
fn emptied(target: &Target) -> Arc<Target> {
    let bundle = Bundle { notes: vec!["the change deletes this target".into()], ..Bundle::default() };
    Arc::new(Target { owner: None, rendered: Arc::new(bundle).into(), ..target.clone() })
}
