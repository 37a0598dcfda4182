//! What no step is known to deploy, but is most likely deployed as something else is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::common::files::{Repository, has_extension};
use crate::common::model::{Doubt, Helm, Kustomize, Recipe, Standing, Target, TargetKind, Unknown, Values};
use crate::plan::deployers::Deployment;
use crate::plan::discover::sniff::{self, Look};
use crate::plan::discover::values::{has_known_keys, top_keys};

pub fn of(deployments: &[Deployment], found: &[Target], files: &[PathBuf], repository: &Repository) -> Vec<Deployment> {
    let mut siblings = overlays(deployments, found, repository);
    siblings.extend(values_files(deployments, repository));
    siblings.extend(templates(deployments, files, repository));
    siblings
}

fn unread_step(deployments: &[Deployment]) -> Option<&Deployment> {
    deployments.iter().find(|it| it.recipe == Recipe::Nothing(TargetKind::Plain) && !it.remarks.gaps.is_empty())
}

/// A step that is not understood most likely installs a chart with the values files that lie beside its folder.
pub fn beside_charts(deployments: &[Deployment], found: &[Target], repository: &Repository) -> Vec<Deployment> {
    let Some(model) = unread_step(deployments) else { return Vec::new() };
    let mut used = FxHashSet::default();
    for deployment in deployments {
        if let Recipe::Helm(release) = &deployment.recipe {
            used.extend(release.values_files().chain([&release.chart]).chain(&deployment.step.inputs));
        }
    }
    let mut charts_by_folder = BTreeMap::<_, Vec<_>>::new();
    for target in found.iter().filter(|target| target.repository == *repository) {
        if let Recipe::Helm(release) = &target.recipe
            && release.values_files().next().is_none()
            && release.chart != repository.root()
        {
            charts_by_folder.entry(release.chart.with_file_name("")).or_default().push((release, target.standing));
        }
    }
    let mut siblings = Vec::new();
    for (folder, charts) in charts_by_folder {
        // Beside several charts, nothing tells which one a file is for.
        let [(release, Standing::Found)] = charts[..] else { continue };
        if used.contains(&release.chart) {
            continue;
        }
        let known = top_keys(&release.chart.join("values.yaml"), repository);
        for (file, kind) in repository.entries(folder.components().as_path()).unwrap_or_default() {
            let is_yaml = kind.is_file() && has_extension(&file, &["yaml", "yml"]);
            if is_yaml && !used.contains(&file) && has_known_keys(&file, &known, repository) {
                let helm = Helm { chart: release.chart.clone(), values: vec![Values::File(file)], ..Helm::default() };
                let mut sibling = Deployment::new(model.step.clone(), Recipe::Helm(helm));
                sibling.doubts.push(Doubt::of_unread_release().at(model.step.place.clone()));
                siblings.push(sibling);
            }
        }
    }
    siblings
}

/// A step that is not understood most likely fills in the manifests that are named as templates, and applies them.
fn templates(deployments: &[Deployment], files: &[PathBuf], repository: &Repository) -> Vec<Deployment> {
    let Some(model) = unread_step(deployments) else { return Vec::new() };
    let mut used = FxHashSet::default();
    for deployment in deployments {
        used.extend(deployment.prepared.values().map(|prepared| &prepared.origin));
        if let Recipe::Files(files) = &deployment.recipe {
            used.extend(files);
        }
    }
    let mut siblings = Vec::new();
    for file in files.iter().filter(|file| has_extension(file, &["tmpl", "tpl", "template"]) && !used.contains(file)) {
        // Go's templates are for helm or for a program.
        let is_manifest = |text: &str| !text.contains("{{") && sniff::look(text) == Look::Manifest;
        if repository.read(file).is_ok_and(|source| is_manifest(source.text())) {
            let mut sibling = Deployment::new(model.step.clone(), Recipe::Files(vec![file.clone()]));
            sibling.doubts.push(Doubt::not_deployed(Unknown::LaterSteps));
            siblings.push(sibling);
        }
    }
    siblings
}

fn overlays(deployments: &[Deployment], found: &[Target], repository: &Repository) -> Vec<Deployment> {
    let (mut models, mut deployed) = (FxHashMap::default(), FxHashSet::default());
    for deployment in deployments {
        if let Recipe::Kustomize(build) = &deployment.recipe {
            deployed.insert(&build.folder);
            // The folders at the root of a repository have nothing in common.
            let parent = build.folder.parent().filter(|parent| *parent != repository.root());
            models.entry(parent).or_insert((deployment, &build.folder));
        }
    }
    let mut siblings = Vec::new();
    for target in found.iter().filter(|target| target.standing == Standing::Found) {
        let Recipe::Kustomize(Kustomize { folder, .. }) = &target.recipe else { continue };
        let Some((model, model_folder)) = folder.parent().and_then(|parent| models.get(&Some(parent))) else {
            continue;
        };
        if deployed.contains(folder) {
            continue;
        }
        let mut sibling = like(model, target.recipe.clone());
        sibling.doubts.extend(target.doubts.iter().cloned());
        if sibling.prepared.extract_if(.., |path, _| path.starts_with(model_folder)).count() > 0 {
            let cause = "the step that edits the overlay beside it does not deploy it";
            sibling.doubts.push(Doubt::new(Unknown::LaterSteps, cause).at(model.step.place.clone()));
        }
        siblings.push(sibling);
    }
    siblings
}

fn values_files(deployments: &[Deployment], repository: &Repository) -> Vec<Deployment> {
    let releases = || {
        deployments
            .iter()
            .filter_map(|it| if let Recipe::Helm(release) = &it.recipe { Some((it, release)) } else { None })
    };
    let mut used: FxHashSet<PathBuf> = releases().flat_map(|(_, release)| release.values_files()).cloned().collect();
    used.extend(deployments.iter().flat_map(|it| it.prepared.values()).map(|prepared| prepared.origin.clone()));
    // A release whose chart is not downloaded has no recipe, but its values files are its own.
    let unrendered = deployments.iter().filter(|it| matches!(it.recipe, Recipe::Nothing(_)));
    used.extend(unrendered.flat_map(|it| it.step.inputs.iter().cloned()));
    let mut charts_by_folder = FxHashMap::<_, FxHashSet<_>>::default();
    for (_, release) in releases() {
        for file in release.values_files() {
            charts_by_folder.entry(file.parent()).or_default().insert(&release.chart);
        }
    }
    let mut siblings = Vec::new();
    for (model, release) in releases() {
        let Some(last) = release.values_files().filter(|file| !model.prepared.contains_key(*file)).last() else {
            continue;
        };
        // In a folder with the values of several charts, nothing tells which one a file is for.
        let Some(folder) = last.parent().filter(|_| charts_by_folder[&last.parent()].len() == 1) else { continue };
        let mut known = top_keys(last, repository);
        known.extend(top_keys(&release.chart.join("values.yaml"), repository));
        for (file, kind) in repository.entries(folder).unwrap_or_default() {
            if !kind.is_file()
                || !has_extension(&file, &["yaml", "yml"])
                || used.contains(&file)
                || !is_named_alike(&file, last)
                || !has_known_keys(&file, &known, repository)
            {
                continue;
            }
            let replace =
                |values: &Values| if values.file() == Some(last) { Values::File(file.clone()) } else { values.clone() };
            let values = release.values.iter().map(replace).collect();
            // It may be meant to be laid over another file.
            siblings.push(like(model, Recipe::Helm(Helm { values, takes_samples: true, ..release.clone() })));
            used.insert(file);
        }
    }
    siblings
}

fn like(model: &Deployment, recipe: Recipe) -> Deployment {
    Deployment {
        recipe,
        label: String::new(),
        cluster: None,
        after: Vec::new(),
        remarks: Default::default(),
        ..model.clone()
    }
}

/// `values-dev` and `values-prod`, `dev-values` and `prod-values`, or `dev` and `prod`.
fn is_named_alike(one: &Path, other: &Path) -> bool {
    let words = |path: &Path| -> Vec<String> {
        path.file_stem().unwrap_or_default().to_string_lossy().split(['-', '_', '.']).map(String::from).collect()
    };
    let (one, other) = (words(one), words(other));
    let is_defaults = |words: &[String]| words == ["values"];
    !is_defaults(&one)
        && !is_defaults(&other)
        && ((one.len() == 1 && other.len() == 1) || one.first() == other.first() || one.last() == other.last())
}
