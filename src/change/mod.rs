//! What has changed since a commit or a released package: the targets that it reaches, and what it does to their objects.

mod compare;
mod consequences;
mod package;
mod pair;
mod paths;
mod places;
mod prune;
mod redirected;
mod snapshot;
mod still_used;

pub use compare::{Comparison, Edit, ObjectChange};
pub use consequences::Consequences;
pub use pair::Pair;
pub use prune::Fate;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::config::{SETTINGS_FILES, Settings};
use crate::git::{Before, Git};
use crate::model::{Fatal, Plan, Recipe, ScopeKey, Target};
use crate::render::Renderer;
use crate::repository::{self, Repository};
use crate::{helm, plan};
use paths::PathSet;
use places::Places;
use prune::Pruning;
use snapshot::Snapshot;

pub struct Change {
    pub pairs: Vec<Pair>,
    /// Renders the earlier targets.
    pub earlier: Renderer,
    pub earlier_plan: Plan,
    /// The files that are not what they were, and whether each is new.
    files: Vec<(PathBuf, bool)>,
    /// Holds the files of the earlier targets.
    snapshot: Option<Snapshot>,
}

impl Change {
    /// `plan` is all that `paths` holds today.
    pub fn since(reference: &str, paths: &[PathBuf], plan: &Plan, renderer: &Renderer) -> Result<Self, Fatal> {
        let (settings, targets) = (renderer.settings(), plan.targets());
        let without_files = |pairs: Vec<Pair>, earlier| {
            let earlier_plan =
                Plan::new(pairs.iter().filter_map(|pair| pair.before.clone()).collect(), &[], Vec::new());
            Self { pairs, earlier, earlier_plan, files: Vec::new(), snapshot: None }
        };
        if helm::is_package(reference.as_ref()) {
            let (pairs, earlier) = package::pairs(reference.as_ref(), targets, renderer)?;
            return Ok(without_files(pairs, earlier));
        }
        let root = only_root(paths, targets)?;
        let git = Git::new(&root, settings)?;
        let changed = git.changed_paths(&git.fork_point(reference)?)?;
        if changed.is_empty() {
            return Ok(without_files(Vec::new(), renderer.for_settings(settings.clone())));
        }
        let inputs: Vec<_> = targets.par_iter().map(|target| renderer.inputs(target)).collect();
        let snapshot = Snapshot::take(&git, &root, &changed)?;
        let files: Vec<_> =
            changed.iter().map(|it| (root.join(&it.path), matches!(it.before, Before::Absent))).collect();
        let changed: PathSet = files.iter().map(|(path, _)| path.clone()).collect();
        let is_touched: Vec<_> =
            inputs.par_iter().map(|inputs| inputs.iter().any(|input| changed.touches(input))).collect();

        let earlier = renderer.for_settings(snapshot.settings(settings));
        let earlier_plan = earlier_plan(paths, &snapshot, &earlier)?;
        let mut unpaired: BTreeMap<_, _> = earlier_plan.targets().iter().map(|it| (&it.name, it.clone())).collect();

        let is_gone_settings =
            |path: &PathBuf| SETTINGS_FILES.iter().any(|name| path.ends_with(name)) && !repository::exists(path);
        let reaches_all = shared_inputs(settings).any(|path| changed.touches(&path))
            || files.iter().any(|(path, _)| is_gone_settings(path));
        let mut pairs = Vec::new();
        for (target, is_touched) in targets.iter().zip(is_touched) {
            let before = unpaired.remove(&target.name);
            // Another file can change how a target is built, or make a base a root, without being its input.
            if reaches_all
                || is_touched
                || !before.as_ref().is_some_and(|before| is_planned_alike(before, target, &snapshot))
            {
                pairs.push(Pair { before, after: Some(target.clone()), scope: target.scope.clone() });
            }
        }
        for deleted in unpaired.into_values() {
            pairs.push(Pair { scope: scope_today(&deleted, &snapshot), before: Some(deleted), after: None });
        }
        Ok(Self { pairs, earlier, earlier_plan, files, snapshot: Some(snapshot) })
    }

    /// One comparison for each of `pairs`, which are some of this change's own.
    pub fn compare(&self, pairs: &[&Pair], plan: &Plan, renderer: &Renderer) -> Result<Vec<Comparison>, Fatal> {
        let pruning = Pruning::new(&self.earlier_plan, plan, renderer);
        compare::compare(pairs, &pruning, &self.earlier, renderer)
    }

    /// `comparisons` are those of `pairs`.
    pub fn consequences(
        &self,
        pairs: &[&Pair],
        comparisons: &[Comparison],
        plan: &Plan,
        renderer: &Renderer,
    ) -> Result<Consequences, Fatal> {
        let places = Places { files: &self.files, snapshot: self.snapshot.as_ref(), earlier: &self.earlier };
        Consequences::of(pairs, comparisons, &places, plan, renderer)
    }
}

fn recipe_today(before: &Target, snapshot: &Snapshot) -> Recipe {
    let mut recipe = before.recipe.clone();
    for path in recipe.paths_mut() {
        *path = snapshot.original_of(path);
    }
    recipe
}

fn only_root(paths: &[PathBuf], targets: &[Arc<Target>]) -> Result<PathBuf, Fatal> {
    if targets.iter().any(|target| matches!(target.recipe, Recipe::Stream(_))) {
        return Err(Fatal("a pipe or standard input has no earlier commit to be compared with".into()));
    }
    let Some(first) = targets.first() else {
        let folder = paths.first().and_then(|path| dunce::canonicalize(path).ok()).unwrap_or_default();
        return Ok(Repository::around(&folder).root().into());
    };
    if targets.iter().any(|target| target.repository != first.repository) {
        return Err(Fatal("the paths lie in several repositories; compare one at a time".into()));
    }
    Ok(first.repository.root().into())
}

fn earlier_plan(paths: &[PathBuf], snapshot: &Snapshot, renderer: &Renderer) -> Result<Plan, Fatal> {
    let paths = paths.iter().filter_map(|path| dunce::canonicalize(path).ok());
    let paths: Vec<_> = paths.map(|path| snapshot.counterpart(&path)).filter(|path| repository::exists(path)).collect();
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
    let all = schemas
        .chain(cluster_files)
        .chain(settings.policies.iter().chain(&settings.file).chain(&settings.baseline).cloned());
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
        // The reason names the version of a chart that is not at hand.
        let owner = owner.as_ref().map(|owner| (owner.object.root(), &target.reason));
        let project = project.as_ref().map(|project| (project.object.root(), project.severity));
        (owner, namespace, project, substitution, completeness, problems, &remarks.gaps, &remarks.notes)
    }
    recipe_today(before, snapshot) == after.recipe
        && scope_today(before, snapshot) == after.scope
        && decisions(before) == decisions(after)
}
