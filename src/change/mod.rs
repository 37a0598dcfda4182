//! What has changed since a commit or a released package: the targets that it reaches, and what it does to their objects.

mod compare;
mod package;
mod paths;
mod snapshot;

pub use compare::Pair;
pub use compare::{Comparison, Edit, ObjectChange};

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::config::Settings;
use crate::git::Git;
use crate::model::{Fatal, Plan, Recipe, ScopeKey, Target};
use crate::render::Renderer;
use crate::{helm, plan, repository};
use paths::PathSet;
use snapshot::Snapshot;

pub struct Change {
    pub pairs: Vec<Pair>,
    /// Renders the earlier targets.
    pub earlier: Renderer,
    /// Holds the files of the earlier targets.
    _snapshot: Option<Snapshot>,
}

impl Change {
    /// `plan` is all that `paths` holds today.
    pub fn since(reference: &str, paths: &[PathBuf], plan: &Plan, renderer: &Renderer) -> Result<Self, Fatal> {
        let (settings, targets) = (renderer.settings(), plan.targets());
        if helm::is_package(reference.as_ref()) {
            let (pairs, earlier) = package::pairs(reference.as_ref(), targets, renderer)?;
            return Ok(Self { pairs, earlier, _snapshot: None });
        }
        let root = only_root(paths, targets)?;
        let git = Git::new(&root, settings)?;
        let changed = git.changed_paths(&git.fork_point(reference)?)?;
        if changed.is_empty() {
            return Ok(Self { pairs: Vec::new(), earlier: renderer.for_settings(settings.clone()), _snapshot: None });
        }
        let inputs: Vec<_> = targets.par_iter().map(|target| renderer.inputs(target)).collect();
        let snapshot = Snapshot::take(&git, &root, &changed, &inputs.iter().flatten().cloned().collect())?;
        let earlier = renderer.for_settings(snapshot.settings(settings));
        let earlier_plan = earlier_plan(paths, &snapshot, &earlier)?;
        let mut unpaired: BTreeMap<_, _> = earlier_plan.targets().iter().map(|it| (&it.name, it.clone())).collect();

        let changed: PathSet = changed.iter().map(|change| root.join(&change.path)).collect();
        let reaches_all = shared_inputs(settings).any(|path| changed.touches(&path));
        let mut pairs = Vec::new();
        for (target, inputs) in targets.iter().zip(&inputs) {
            let before = unpaired.remove(&target.name);
            // Another file can change how a target is built, or make a base a root, without being its input.
            if reaches_all
                || inputs.iter().any(|input| changed.touches(input))
                || !before.as_ref().is_some_and(|before| is_planned_alike(before, target, &snapshot))
            {
                pairs.push(Pair { before, after: Some(target.clone()), scope: target.scope.clone() });
            }
        }
        for deleted in unpaired.into_values() {
            pairs.push(Pair { scope: scope_today(&deleted, &snapshot), before: Some(deleted), after: None });
        }
        Ok(Self { pairs, earlier, _snapshot: Some(snapshot) })
    }

    /// One comparison for each of `pairs`, which are some of this change's own.
    pub fn compare(&self, pairs: &[&Pair], renderer: &Renderer) -> Result<Vec<Comparison>, Fatal> {
        compare::compare(pairs, &self.earlier, renderer)
    }
}

fn only_root(paths: &[PathBuf], targets: &[Arc<Target>]) -> Result<PathBuf, Fatal> {
    if targets.iter().any(|target| matches!(target.recipe, Recipe::Stream(_))) {
        return Err(Fatal("a pipe or standard input has no earlier commit to be compared with".into()));
    }
    let Some(first) = targets.first() else {
        let folder = paths.first().and_then(|path| dunce::canonicalize(path).ok()).unwrap_or_default();
        return Ok(repository::Repository::around(&folder).root().into());
    };
    if targets.iter().any(|target| target.repository != first.repository) {
        return Err(Fatal("the paths lie in several repositories; compare one at a time".into()));
    }
    Ok(first.repository.root().into())
}

fn earlier_plan(paths: &[PathBuf], snapshot: &Snapshot, renderer: &Renderer) -> Result<Plan, Fatal> {
    let paths = paths.iter().filter_map(|path| dunce::canonicalize(path).ok());
    let paths: Vec<_> = paths.map(|path| snapshot.counterpart(&path)).filter(|path| path.exists()).collect();
    log::debug!("planning the earlier commit");
    if paths.is_empty() { Ok(Plan::default()) } else { plan::make(&paths, renderer) }
}

/// What every target is checked with.
fn shared_inputs(settings: &Settings) -> impl Iterator<Item = PathBuf> {
    // Of a template, the folder before its first variable.
    let folder = |template: &String| match template.split_once("{{") {
        Some((start, _)) => Path::new(&format!("{start}_")).parent().map(PathBuf::from),
        None => Some(template.into()),
    };
    let schemas = settings.crds.iter().chain(&settings.schema_locations).chain(&settings.catalogs).filter_map(folder);
    let cluster_files = settings.with_fleet().filter_map(|it| Some(it.cluster.file()?.path.clone()));
    let all = schemas.chain(cluster_files).chain(settings.policies.iter().chain(&settings.file).cloned());
    all.filter_map(|path| dunce::canonicalize(&path).or_else(|_| std::path::absolute(&path)).ok())
}

fn scope_today(before: &Target, snapshot: &Snapshot) -> ScopeKey {
    match &before.scope {
        ScopeKey::Folder(folder) => ScopeKey::Folder(snapshot.original_of(folder)),
        scope => scope.clone(),
    }
}

/// Whether planning decided the same for both, but for the place of the repository.
fn is_planned_alike(before: &Target, after: &Target, snapshot: &Snapshot) -> bool {
    fn decisions(target: &Target) -> impl PartialEq {
        let Target { owner, namespace, project, substitution, remarks, completeness, .. } = target;
        let problems: Vec<_> = remarks.problems.iter().map(|problem| &problem.fault.message).collect();
        let owner = owner.as_ref().map(|owner| owner.object.root());
        let project = project.as_ref().map(|project| (project.object.root(), project.severity));
        (owner, namespace, project, substitution, completeness, problems, &remarks.gaps, &remarks.notes)
    }
    let mut recipe = before.recipe.clone();
    for path in recipe.paths_mut() {
        *path = snapshot.original_of(path);
    }
    recipe == after.recipe && scope_today(before, snapshot) == after.scope && decisions(before) == decisions(after)
}
