//! What has changed since a commit or a released package: the targets that it reaches, and what it does to their objects.

mod compare;
mod comparison;
mod consequences;
mod decrypted;
mod earlier;
mod loss;
mod not_reloaded;
mod package;
mod pair;
mod places;
mod prune;
mod redirected;
mod removal;
mod settings;
mod still_used;
mod unchecked;

pub use comparison::{Comparison, Edit, ObjectChange, namespace_of};
pub use consequences::Consequences;
pub use loss::Fate;
pub use pair::Pair;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::request::{Checks, Inputs};
use super::settings::Setup;
use crate::common::config::Settings;
use crate::common::files::{Files, PathSet, Replacement, Repository};
use crate::common::git::Git;
use crate::common::model::{Fatal, Plan, Recipe, Target};
use crate::plan;
use crate::render::Renderer;
use crate::render::helm;
use places::Places;
use prune::Pruning;
use removal::Accepted;
use settings::SettingsChange;

pub struct Change {
    pub pairs: Vec<Pair>,
    /// Renders the earlier targets.
    pub earlier: Renderer,
    pub earlier_plan: Plan,
    /// `None` where the earlier commit's own settings cannot be used, so that no run could be made on it.
    pub earlier_setup: Option<Setup>,
    pub settings: SettingsChange,
    accepted: Accepted,
    /// The files that are not what they were, and whether each is new.
    files: Vec<(PathBuf, bool)>,
}

impl Change {
    /// `plan` is all that the paths of `inputs` hold today.
    pub fn since(
        reference: &str,
        inputs: &Inputs,
        checks: &Checks,
        plan: &Plan,
        renderer: &Renderer,
    ) -> Result<Self, Fatal> {
        let (today, targets) = (renderer.settings(), plan.targets());
        let without_files = |pairs: Vec<Pair>, earlier| Self {
            earlier_plan: Plan::new(pairs.iter().filter_map(|pair| pair.before.clone()).collect(), &[], Vec::new()),
            earlier_setup: if pairs.is_empty() {
                None
            } else {
                earlier::setup(inputs, checks, today, &today.files).ok()
            },
            settings: SettingsChange::default(),
            accepted: Accepted::new(&checks.accept, ""),
            files: Vec::new(),
            pairs,
            earlier,
        };
        if helm::is_package(reference.as_ref(), &today.files) {
            let (pairs, earlier) = package::pairs(reference.as_ref(), targets, renderer)?;
            return Ok(without_files(pairs, earlier));
        }
        let repository = only_repository(&inputs.paths, targets, &today.files)?;
        let git = Git::new(repository.root(), today)?;
        let commit = git.fork_point(reference)?;
        let (forms, messages) = rayon::join(
            || earlier::forms(&git, &commit, repository.root(), &repository),
            || git.messages_since(&commit),
        );
        let forms = forms?;
        if forms.is_empty() {
            return Ok(without_files(Vec::new(), renderer.for_settings(today.clone())));
        }
        let files = forms.iter().map(|(path, form)| (path.clone(), matches!(form, Replacement::Absent))).collect();
        let earlier_files = earlier::files(forms, &repository);
        let earlier_setup = earlier::setup(inputs, checks, today, &earlier_files).ok();
        let earlier = renderer.for_settings(match &earlier_setup {
            Some(setup) => setup.settings.clone(),
            None => earlier::substitute_settings(today, &earlier_files),
        });
        let mut change = Self {
            pairs: Vec::new(),
            earlier_plan: earlier_plan(&inputs.paths, &earlier)?,
            settings: SettingsChange::new([earlier.settings(), today]),
            accepted: Accepted::new(&checks.accept, &messages?),
            earlier,
            earlier_setup,
            files,
        };
        change.pairs = change.reached_pairs(plan, renderer)?;
        Ok(change)
    }

    fn reached_pairs(&self, plan: &Plan, renderer: &Renderer) -> Result<Vec<Pair>, Fatal> {
        let changed: PathSet = self.files.iter().map(|(path, _)| path.clone()).collect();
        let is_touched = |target: &Target, renderer: &Renderer| {
            renderer.inputs(target).iter().chain(&pair::values_files(target)).any(|input| changed.touches(input))
        };
        let mut unpaired: BTreeMap<_, _> =
            self.earlier_plan.targets().iter().map(|it| (&it.name, it.clone())).collect();
        let mut sides: Vec<_> = plan.targets().iter().map(|it| (unpaired.remove(&it.name), Some(it.clone()))).collect();
        sides.extend(unpaired.into_values().map(|deleted| (Some(deleted), None)));
        let pair = |(before, after): (Option<Arc<Target>>, Option<Arc<Target>>)| {
            let is_edited = match (&before, &after) {
                // Another file can change how a target is built without being its input.
                (Some(before), Some(after)) => is_touched(after, renderer) || !pair::is_planned_alike(before, after),
                (Some(before), None) => before.owner.is_some() || is_touched(before, &self.earlier),
                (None, Some(after)) => after.owner.is_some() || is_touched(after, renderer),
                (None, None) => false,
            };
            Pair::new(before, after, is_edited)
        };
        let mut pairs: Vec<_> = sides.into_par_iter().map(pair).collect();
        unchecked::mark_edited_values(&mut pairs, [&self.earlier, renderer])?;
        let mut shared = [&self.earlier, renderer].into_iter().flat_map(|side| shared_inputs(side.settings()));
        if !shared.any(|path| changed.touches(&path)) {
            pairs.retain(|pair| pair.is_edited || pair.is_one_sided());
        }
        Ok(pairs)
    }

    /// One comparison for each of `pairs`, which are some of this change's own.
    pub fn compare(&self, pairs: &[&Pair], plan: &Plan, renderer: &Renderer) -> Result<Vec<Comparison>, Fatal> {
        let pruning = Pruning::new([&self.earlier_plan, plan], &self.pairs, &self.settings, renderer);
        let mut comparisons = compare::compare(pairs, &pruning, &self.earlier, renderer)?;
        removal::judge(&mut comparisons, &self.accepted, &self.earlier_plan, &self.earlier)?;
        not_reloaded::judge(&mut comparisons, plan, renderer)?;
        for comparison in &mut comparisons {
            comparison.objects.retain(ObjectChange::has_effect);
        }
        Ok(comparisons)
    }

    pub fn consequences(
        &self,
        comparisons: &[Comparison],
        plan: &Plan,
        renderer: &Renderer,
    ) -> Result<Consequences, Fatal> {
        Consequences::of(comparisons, &Places::new(&self.files, renderer.settings(), &self.earlier), plan, renderer)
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
        .chain(settings.file_schemas.iter().filter_map(|it| it.schema.source().path().map(Into::into)))
        .chain(settings.policies.iter().chain(&settings.file).chain(&settings.baseline).cloned());
    all.map(|path| settings.files.canonical(&path).unwrap_or_else(|_| settings.files.working_directory().join(path)))
}
