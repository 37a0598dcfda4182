//! From deployments to targets: each once, and under a name that stays the same from commit to commit.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::common::config::Settings;
use crate::common::files::Repository;
use crate::common::model::{Naming, Recipe, ScopeKey, Standing, Target, Wait};
use crate::plan::deployers::Deployment;
use crate::plan::discover::variant_suffix;

pub fn make(
    deployments: Vec<Deployment>,
    siblings: Vec<Deployment>,
    repository: &Repository,
    settings: &Settings,
) -> (Vec<Target>, Vec<Wait>) {
    let deployed = deployments.into_iter().flat_map(by_file).map(|it| (it, Standing::Deployed));
    let all = distinct(deployed.chain(siblings.into_iter().map(|it| (it, Standing::Sibling))));
    let mut uses = FxHashMap::<String, usize>::default();
    for (deployment, _) in &all {
        *uses.entry(short_name(deployment, repository).0).or_default() += 1;
    }
    let (mut targets, mut placed_files) = (Vec::new(), FxHashSet::default());
    for (deployment, standing) in &all {
        let mut target = target_of(deployment.clone(), *standing, repository, settings);
        let told_by = if deployment.label.is_empty() {
            deployment.namespace.as_deref().unwrap_or_default()
        } else {
            &deployment.label
        };
        if uses[&target.name] > 1 && !told_by.is_empty() && !matches!(target.naming, Naming::Given) {
            target.extend_name(&format!(" ({told_by})"));
        }
        target.scope = match (&deployment.cluster, &deployment.recipe) {
            (Some(cluster), _) => ScopeKey::Cluster(cluster.clone()),
            // A file that goes to several places would be its own duplicate in its folder.
            (None, Recipe::Files(files)) if placed_files.insert(&files[0]) => {
                ScopeKey::Folder(files[0].with_file_name("").components().collect())
            }
            (None, _) => ScopeKey::Target(target.name.clone()),
        };
        targets.push(target);
    }
    let mut by_label = FxHashMap::<_, Vec<_>>::default();
    for ((deployment, _), target) in all.iter().zip(&targets) {
        by_label.entry((&deployment.cluster, &deployment.label)).or_default().push(target.id);
    }
    let mut waits = Vec::new();
    for ((deployment, _), target) in all.iter().zip(&targets) {
        let awaited = deployment.after.iter().filter_map(|label| by_label.get(&(&deployment.cluster, label))).flatten();
        waits.extend(awaited.map(|&awaited| Wait { waiter: target.id, awaited }));
    }
    (targets, waits)
}

/// Each manifest is a target of its own, as it is when a search finds it.
fn by_file(deployment: Deployment) -> Vec<Deployment> {
    let Recipe::Files(files) = &deployment.recipe else { return vec![deployment] };
    let mut all = Vec::new();
    for (position, file) in files.iter().enumerate() {
        let mut own = Deployment { recipe: Recipe::Files(vec![file.clone()]), ..deployment.clone() };
        own.prepared.retain(|path, _| path == file);
        if position > 0 {
            own.remarks = Default::default();
        }
        all.push(own);
    }
    all
}

/// Several steps often deploy the same thing. The first names the target, and all are its inputs.
fn distinct(all: impl Iterator<Item = (Deployment, Standing)>) -> Vec<(Deployment, Standing)> {
    let (mut kept, mut by_recipe) = (Vec::<(Deployment, Standing)>::new(), FxHashMap::<u64, Vec<usize>>::default());
    for (deployment, standing) in all {
        let candidates = by_recipe
            .entry(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, &deployment.recipe))
            .or_default();
        match candidates.iter().find(|&&position| kept[position].0.deploys_the_same_as(&deployment)) {
            Some(&position) => kept[position].0.step.inputs.extend(deployment.step.inputs),
            None => {
                candidates.push(kept.len());
                kept.push((deployment, standing));
            }
        }
    }
    kept
}

/// The name that a search would give the same files. What is in no file of the repository is named after its step.
fn short_name(deployment: &Deployment, repository: &Repository) -> (String, Naming) {
    let Some(location) = deployment.recipe.location().filter(|place| place.starts_with(repository.root())) else {
        let Deployment { step, label, .. } = deployment;
        let name = if label.is_empty() { step.place.file.clone() } else { format!("{}: {label}", step.place.file) };
        return (name, Naming::Given);
    };
    let mut suffix = String::new();
    if let Recipe::Helm(release) = &deployment.recipe
        && let Some(file) = release.values_files().filter(|file| **file != release.chart.join("values.yaml")).last()
    {
        suffix = variant_suffix(&release.chart, deployment.prepared.get(file).map_or(file, |it| &it.origin));
    }
    (repository.files.display(location) + &suffix, Naming::AfterLocation { suffix })
}

fn target_of(deployment: Deployment, standing: Standing, repository: &Repository, settings: &Settings) -> Target {
    let (name, naming) = short_name(&deployment, repository);
    let Deployment { step, mut recipe, namespace, applier, prepared, rewrites, doubts, secrets, remarks, .. } =
        deployment;
    if let Recipe::Helm(release) = &mut recipe {
        release.values.extend_from_slice(&settings.chart.values);
        release.release_name = settings.chart.release_name.clone().or(release.release_name.take());
        release.namespace = settings.chart.namespace.clone().or(release.namespace.take());
    }
    let mut repository = repository.clone();
    if !prepared.is_empty() {
        repository.files = repository.files.with_written(prepared.iter().map(|(path, it)| (path, &it.content)));
    }
    let what = if standing == Standing::Sibling { "beside what " } else { "" };
    let it = if standing == Standing::Sibling { "" } else { " it" };
    let reason = format!("{what}{} deploys{it}, at {}:{}", step.tool, step.place.file, step.place.line);
    log::debug!("{name}: found: {reason}");
    let mut target = Target::new(name, reason, recipe, &repository);
    target.doubts.extend(doubts);
    Target { naming, step: Some(step), prepared, rewrites, standing, namespace, applier, secrets, remarks, ..target }
}

pub fn make_unique(target: &mut Target, names: &mut BTreeSet<String>) {
    if names.contains(&target.name) {
        let mut ends = (2..).map(|count| format!(" ({count})"));
        let end = ends.find(|end| !names.contains(&format!("{}{end}", target.name)));
        target.extend_name(&end.expect("there is no end of numbers"));
        if let ScopeKey::Target(name) = &mut target.scope {
            name.clone_from(&target.name);
        }
    }
    names.insert(target.name.clone());
}
