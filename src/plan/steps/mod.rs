//! Makes targets of what pipelines, scripts, helmfiles and Skaffold deploy. They replace what the search found there.

mod siblings;
mod targets;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::deployers::{Deployment, READERS, Survey};
use super::discover::{self, Discovered, Excludes};
use crate::common::config::Settings;
use crate::common::files::Repository;
use crate::common::model::{Place, Recipe, Standing, Target, TargetKind, Wait};
use crate::render::Renderer;

/// What the steps say of the targets that they do not deploy.
#[derive(Default)]
pub struct Steps {
    /// Some step deploys files of the repository, or may.
    pub any: bool,
    /// The charts that they install.
    pub charts: FxHashSet<PathBuf>,
    /// A step that installs a chart, and is not understood.
    pub unread_release: Option<Place>,
    pub waits: Vec<Wait>,
}

/// A repository with its files, and all that its steps deploy.
pub struct Surveyed {
    repository: Repository,
    files: Vec<PathBuf>,
    deployments: Vec<Deployment>,
}

/// Reads the repositories that hold the folders among `paths`.
pub fn read(paths: &[PathBuf], excludes: &Excludes, renderer: &Renderer) -> Vec<Surveyed> {
    let (settings, mut all) = (renderer.settings(), Vec::<Surveyed>::new());
    let entries = paths.iter().filter(|path| *path != Path::new("-")).flat_map(|path| settings.files.look_up(path));
    for folder in entries.filter(|entry| entry.is_dir) {
        let repository = discover::repository_of(&folder.real, settings);
        if all.iter().all(|known| known.repository != repository) {
            let files = discover::survey_files(&repository, excludes);
            let survey = Survey { repository: &repository, renderer, files };
            let deployments = READERS.par_iter().flat_map_iter(|read| read(&survey)).collect();
            all.push(Surveyed { files: survey.files, repository, deployments });
        }
    }
    all
}

pub fn follow(surveyed: Vec<Surveyed>, found: &mut Discovered, excludes: &Excludes, renderer: &Renderer) -> Steps {
    let (settings, mut steps) = (renderer.settings(), Steps::default());
    for Surveyed { repository, files, mut deployments } in surveyed {
        for deployment in &deployments {
            match &deployment.recipe {
                Recipe::Helm(release) if release.chart.starts_with(repository.root()) => {
                    steps.charts.insert(release.chart.clone());
                }
                Recipe::Nothing(TargetKind::Helm) if !deployment.is_remote() => {
                    steps.unread_release.get_or_insert(deployment.step.place.clone());
                }
                _ => {}
            }
        }
        steps.any |= !deployments.is_empty();
        for deployment in &mut deployments {
            if let Recipe::Files(files) = &mut deployment.recipe {
                files.retain(|file| is_wanted(file, &found.searched, excludes, settings));
            }
        }
        deployments.retain(|deployment| is_asked_for(deployment, &repository, &found.searched, excludes, settings));
        let mut siblings = siblings::of(&deployments, &found.targets, &files, &repository);
        siblings.retain(|sibling| match &sibling.recipe {
            Recipe::Files(files) => is_wanted(&files[0], &found.searched, excludes, settings),
            _ => true,
        });
        // Flux and Argo CD name the values files that they use.
        if found.gitops_files.is_empty() {
            let releases = siblings::beside_charts(&deployments, &found.targets, &repository).into_iter();
            siblings.extend(releases.filter(|it| is_asked_for(it, &repository, &found.searched, excludes, settings)));
        }
        let (new, mut waits) = targets::make(deployments, siblings, &repository, settings);
        steps.waits.append(&mut waits);
        replace(found, new, renderer);
    }
    steps
}

/// Whether a path is in the run, and `kubevet.yaml` does not say itself how that is deployed.
fn is_wanted(path: &Path, searched: &[PathBuf], excludes: &Excludes, settings: &Settings) -> bool {
    searched.iter().any(|folder| path.starts_with(folder))
        && !excludes.covers(path, settings.files.is_dir(path))
        && !settings.targets.iter().any(|declared| path.starts_with(&declared.path))
}

fn is_asked_for(
    deployment: &Deployment,
    repository: &Repository,
    searched: &[PathBuf],
    excludes: &Excludes,
    settings: &Settings,
) -> bool {
    let is_wanted = |path: &Path| is_wanted(path, searched, excludes, settings);
    let is_step_wanted = deployment.step.place.path.as_deref().is_some_and(is_wanted);
    match &deployment.recipe {
        Recipe::Files(files) => !files.is_empty(),
        // Whoever passes `--values` has chosen how the charts are installed.
        Recipe::Helm(_) if settings.chart.has_documents() => false,
        Recipe::Helm(release) if release.values_files().any(|file| excludes.covers(file, false)) => false,
        Recipe::Helm(release) if !release.chart.starts_with(repository.root()) => {
            is_step_wanted || release.values_files().any(|file| is_wanted(file))
        }
        recipe => recipe.location().map_or(is_step_wanted, is_wanted),
    }
}

/// Drops the found targets that the new ones stand for.
fn replace(found: &mut Discovered, new: Vec<Target>, renderer: &Renderer) {
    if new.is_empty() {
        return;
    }
    let inputs: Vec<_> = new.par_iter().map(|target| renderer.inputs(target)).collect();
    let read: FxHashSet<&Path> = inputs.iter().flat_map(|inputs| inputs.iter()).map(PathBuf::as_path).collect();
    let located: FxHashSet<_> = new.iter().filter_map(|it| Some((it.recipe.kind(), it.recipe.location()?))).collect();
    let is_replaced = |target: &Target| {
        let Some(place) = target.recipe.location() else { return false };
        let is_declared = renderer.settings().targets.iter().any(|declared| place.starts_with(&declared.path));
        let is_deployed = located.contains(&(target.recipe.kind(), place));
        !is_declared
            && match &target.recipe {
                Recipe::Helm(release) if let Some(file) = release.values_files().last() => {
                    is_deployed && read.contains(file.as_path())
                }
                // A chart with values for its tests is published too, so its defaults have users.
                Recipe::Helm(release) => {
                    is_deployed && !release.variants.iter().any(|it| it.starts_with(place.join("ci")))
                }
                Recipe::Kustomize(_) => is_deployed,
                // A file may be a template of a chart whose `Chart.yaml` the step writes.
                _ => {
                    read.contains(place) || place.ancestors().any(|above| located.contains(&(TargetKind::Helm, above)))
                }
            }
    };
    found.targets.retain(|target| !is_replaced(target));
    let mut names: BTreeSet<_> = found.targets.iter().map(|target| target.name.clone()).collect();
    found.skipped.retain(|(path, _)| !located.iter().any(|(_, place)| place == path));
    // The search has passed over hidden folders, and files of other extensions.
    let plain =
        new.iter().filter(|target| target.standing == Standing::Deployed && target.recipe.kind() == TargetKind::Plain);
    found.gitops_files.extend(plain.filter_map(|target| target.recipe.location()).map(PathBuf::from));
    found.gitops_files.sort();
    found.gitops_files.dedup();
    for mut target in new {
        targets::make_unique(&mut target, &mut names);
        found.targets.push(target);
    }
    found.targets.sort_by(|a, b| a.name.cmp(&b.name));
}
