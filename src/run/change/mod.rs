//! What has changed since a commit or a released package: the targets that it reaches, and what it does to their objects.

mod compare;
mod consequences;
mod earlier;
mod package;
mod pair;
mod places;
mod prune;
mod redirected;
mod still_used;

pub use compare::{Comparison, Edit, ObjectChange};
pub use consequences::Consequences;
pub use pair::Pair;
pub use prune::Fate;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::common::config::{SETTINGS_FILES, Settings};
use crate::common::files::{Files, PathSet, Repository};
use crate::common::git::{Before, Git};
use crate::common::model::{Fatal, Plan, Recipe, Target};
use crate::plan;
use crate::render::Renderer;
use crate::render::helm;
use places::Places;
use prune::Pruning;

pub struct Change {
    pub pairs: Vec<Pair>,
    /// Renders the earlier targets.
    pub earlier: Renderer,
    pub earlier_plan: Plan,
    /// The files that are not what they were, and whether each is new.
    files: Vec<(PathBuf, bool)>,
}

impl Change {
    /// `plan` is all that `paths` holds today.
    pub fn since(reference: &str, paths: &[PathBuf], plan: &Plan, renderer: &Renderer) -> Result<Self, Fatal> {
        let (settings, targets) = (renderer.settings(), plan.targets());
        let without_files = |pairs: Vec<Pair>, earlier| {
            let earlier_plan =
                Plan::new(pairs.iter().filter_map(|pair| pair.before.clone()).collect(), &[], Vec::new());
            Self { pairs, earlier, earlier_plan, files: Vec::new() }
        };
        if helm::is_package(reference.as_ref(), &settings.files) {
            let (pairs, earlier) = package::pairs(reference.as_ref(), targets, renderer)?;
            return Ok(without_files(pairs, earlier));
        }
        let repository = only_repository(paths, targets, &settings.files)?;
        let root = repository.root();
        let git = Git::new(root, settings)?;
        let changed = git.changed_paths(&git.fork_point(reference)?)?;
        if changed.is_empty() {
            return Ok(without_files(Vec::new(), renderer.for_settings(settings.clone())));
        }
        let inputs: Vec<_> = targets.par_iter().map(|target| renderer.inputs(target)).collect();
        let earlier_files = earlier::files(&git, &repository, &changed)?;
        let files: Vec<_> =
            changed.iter().map(|it| (root.join(&it.path), matches!(it.before, Before::Absent))).collect();
        let changed: PathSet = files.iter().map(|(path, _)| path.clone()).collect();
        let is_touched: Vec<_> =
            inputs.par_iter().map(|inputs| inputs.iter().any(|input| changed.touches(input))).collect();

        let earlier = renderer.for_settings(earlier::settings(settings, &earlier_files));
        let earlier_plan = earlier_plan(paths, &earlier)?;
        let mut unpaired: BTreeMap<_, _> = earlier_plan.targets().iter().map(|it| (&it.name, it.clone())).collect();

        let is_gone_settings =
            |path: &PathBuf| SETTINGS_FILES.iter().any(|name| path.ends_with(name)) && !settings.files.exists(path);
        let reaches_all = shared_inputs(settings).any(|path| changed.touches(&path))
            || files.iter().any(|(path, _)| is_gone_settings(path));
        let mut pairs = Vec::new();
        for (target, is_touched) in targets.iter().zip(is_touched) {
            let before = unpaired.remove(&target.name);
            // Another file can change how a target is built, or make a base a root, without being its input.
            if reaches_all || is_touched || !before.as_ref().is_some_and(|before| is_planned_alike(before, target)) {
                pairs.push(Pair { before, after: Some(target.clone()), scope: target.scope.clone() });
            }
        }
        for deleted in unpaired.into_values() {
            pairs.push(Pair { scope: deleted.scope.clone(), before: Some(deleted), after: None });
        }
        Ok(Self { pairs, earlier, earlier_plan, files })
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
        let places = Places { files: &self.files, today: renderer.settings(), earlier: &self.earlier };
        Consequences::of(pairs, comparisons, &places, plan, renderer)
    }
}

fn only_repository(paths: &[PathBuf], targets: &[Arc<Target>], files: &Files) -> Result<Repository, Fatal> {
    if targets.iter().any(|target| matches!(target.recipe, Recipe::Stream(_))) {
        return Err(Fatal("a pipe or standard input has no earlier commit to be compared with".into()));
    }
    let Some(first) = targets.first() else {
        let folder = paths.first().and_then(|path| files.canonical(path).ok()).unwrap_or_default();
        return Ok(files.repository_around(&folder));
    };
    if targets.iter().any(|target| target.repository != first.repository) {
        return Err(Fatal("the paths lie in several repositories; compare one at a time".into()));
    }
    Ok(first.repository.clone())
}

fn earlier_plan(paths: &[PathBuf], renderer: &Renderer) -> Result<Plan, Fatal> {
    let files = &renderer.settings().files;
    let paths = paths.iter().filter_map(|path| files.on_disk().canonical(path).ok());
    let paths: Vec<_> = paths.filter(|path| files.exists(path)).collect();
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
    all.map(|path| settings.files.canonical(&path).unwrap_or_else(|_| settings.files.working_directory().join(path)))
}

/// Whether planning decided the same for both.
fn is_planned_alike(before: &Target, after: &Target) -> bool {
    fn decisions(target: &Target) -> impl PartialEq {
        let Target { owner, namespace, project, substitution, remarks, completeness, .. } = target;
        let problems: Vec<_> = remarks.problems.iter().map(|problem| &problem.fault.message).collect();
        // The reason names the version of a chart that is not at hand.
        let owner = owner.as_ref().map(|owner| (owner.object.root(), &target.reason));
        let project = project.as_ref().map(|project| (project.object.root(), project.severity));
        (owner, namespace, project, substitution, completeness, problems, &remarks.gaps, &remarks.notes)
    }
    before.recipe == after.recipe && before.scope == after.scope && decisions(before) == decisions(after)
}
