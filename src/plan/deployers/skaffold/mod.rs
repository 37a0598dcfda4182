//! Skaffold as a deployer: what a `skaffold.yaml` deploys without a profile, and with each one.
//!
//! The schemas before `v3` have the manifests under `deploy`, and the later ones under `manifests`. Both are read.

mod config;
mod fields;
mod helm;

use std::path::{Path, PathBuf};

use config::{Config, Loader};
use fields::Fields;

use super::deployment::{Deployment, Survey};
use super::evaluation::{self, Evaluated, Evaluation, Tool, text_of};
use crate::common::files::{Skip, has_extension};
use crate::common::model::{Applier, Gap, Kustomize, Recipe, TargetKind};
use crate::text::trace::{Text, Value};

const SKAFFOLD: Tool = Tool { name: "Skaffold", step: "Skaffold" };

/// Skaffold reads this variable in place of `--profile`.
const PROFILE: &str = "SKAFFOLD_PROFILE";

pub fn read(survey: &Survey<'_>) -> Vec<Deployment> {
    let roots = survey.files.iter().filter(|file| is_config(file, survey)).cloned().collect();
    evaluation::read_all(survey, &SKAFFOLD, roots, evaluate, |runs| runs)
}

fn is_config(file: &Path, survey: &Survey<'_>) -> bool {
    let is_telling = |line: &str| line.starts_with("apiVersion:") && line.contains("skaffold/");
    file.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.contains("skaffold"))
        && has_extension(file, &["yaml", "yml"])
        && survey.repository.read_input(file).is_ok_and(|source| source.text().lines().any(is_telling))
}

fn evaluate(evaluation: &Evaluation<'_>) -> Vec<Deployment> {
    let profile = evaluation.known(PROFILE);
    let loader = Loader::load(&evaluation.root, profile.unwrap_or_default(), evaluation);
    if profile.is_none() {
        evaluation.choose(PROFILE, [vec![String::new()], loader.profiles].concat());
        return Vec::new();
    }
    let artifacts = loader.configs.iter().flatten().flat_map(|config| config.spec.dig(&["build", "artifacts"]).items());
    let images: Vec<_> = artifacts.map(|it| text_of(&it.get("image").unwrap_or_else(|| it.at("imageName")))).collect();
    let mut deployments = Vec::new();
    for config in &loader.configs {
        match config {
            Ok(config) => deployments.extend(deployments_of(&Fields { evaluation, config, images: &images })),
            Err((file, stop)) => deployments.push(evaluation.stopped(file, stop.clone())),
        }
    }
    deployments
}

/// The entries of a list that stands at any of these paths, which differ between versions of the schema.
fn entries(config: &Config, paths: &[&str]) -> Vec<Value> {
    let found = paths.iter().map(|path| config.spec.dig(&Vec::from_iter(path.split('.')))).filter(Value::is_true);
    let entries = found.flat_map(|value| if value.is_list() { value.items() } else { vec![value] });
    // The first schema has lists of `paths` where the others have paths.
    entries.flat_map(|entry| entry.get("paths").map_or(vec![entry], |paths| paths.items())).collect()
}

fn deployments_of(fields: &Fields<'_>) -> Vec<Deployment> {
    let (evaluation, config) = (fields.evaluation, fields.config);
    let (manifests, deploy) = (config.spec.at("manifests"), config.spec.at("deploy"));
    if ["cloudrun", "docker"].iter().any(|other| deploy.at(other).is_map()) {
        return Vec::new();
    }
    let mut deployments = Vec::new();
    let installed = entries(config, &["deploy.helm.releases"]);
    for release in entries(config, &["manifests.helm.releases"]) {
        if installed.iter().all(|other| other.at("name") != release.at("name")) {
            deployments.push(helm::deployment(&release, deploy.at("helm").is_map(), fields));
        }
    }
    deployments.extend(installed.iter().map(|release| helm::deployment(release, true, fields)));

    let paths = [
        "manifests.kustomize.paths",
        "deploy.kustomize.paths",
        "deploy.kustomize.path",
        "deploy.kustomize.kustomizePath",
    ];
    let mut folders = entries(config, &paths);
    let kustomize = [manifests.at("kustomize"), deploy.at("kustomize")].into_iter().find(Value::is_map);
    if let Some(kustomize) = kustomize.filter(|_| folders.is_empty()) {
        folders.push(Text::new(".", kustomize.origin).into());
    }
    for written in folders {
        deployments.push(applied(&written, fields, |_| {
            let (start, written) = fields.path(&written)?;
            Ok(Recipe::Kustomize(Kustomize {
                folder: evaluation.local_path(&start, &written)?,
                ..Kustomize::default()
            }))
        }));
    }

    let patterns = entries(config, &["manifests.rawYaml", "deploy.kubectl.manifests"]);
    if let Some(first) = patterns.first() {
        deployments.push(applied(first, fields, |out| raw_yaml(&patterns, fields, out)));
    }
    for folder in entries(config, &["manifests.kpt", "deploy.kpt.dir"]) {
        let gap = Gap::new("Skaffold renders a folder with kpt", "pipe `skaffold render` to `kubevet -`");
        deployments.push(applied(&folder, fields, |_| Err(gap.into())));
    }
    if deployments.is_empty() && !deploy.at("helm").is_map() {
        let files = evaluation.matches(config.file.parent().unwrap_or(&config.file), "k8s/*.yaml");
        if !files.is_empty() {
            deployments.push(applied(&config.spec.at("apiVersion"), fields, |_| Ok(Recipe::Files(files))));
        }
    }
    deployments
}

/// A deployment that kubectl applies.
fn applied(
    entry: &Value,
    fields: &Fields<'_>,
    describe: impl FnOnce(&mut Deployment) -> Evaluated<Recipe>,
) -> Deployment {
    let mut out = fields.deployment(&entry.whole(), "", |out| {
        out.applier = fields.kubectl_applier();
        for deployer in ["kubectl", "kustomize"] {
            out.namespace = out.namespace.take().or(fields.text(&fields.config.spec.dig(&[
                "deploy",
                deployer,
                "defaultNamespace",
            ]))?);
        }
        describe(out)
    });
    if let Recipe::Nothing(kind) = &mut out.recipe {
        (*kind, out.applier) = (TargetKind::Plain, Applier::Unknown);
    }
    out
}

fn raw_yaml(patterns: &[Value], fields: &Fields<'_>, out: &mut Deployment) -> Evaluated<Recipe> {
    let (evaluation, mut files) = (fields.evaluation, Vec::<PathBuf>::new());
    for pattern in patterns {
        let (start, written) = fields.path(pattern)?;
        let (whole, found) = (start.join(written.as_str()), evaluation.matches(&start, written.as_str()));
        let is_elsewhere = written.as_str().contains("://") || evaluation.is_supplied_later(&whole);
        if is_elsewhere || evaluation.is_unknown_path(&start, written.as_str()) {
            let reason = "Skaffold applies a manifest that is not in the repository";
            out.remarks.gaps.push(Gap::new(reason, "pipe `skaffold render` to `kubevet -`"));
            continue;
        }
        if found.is_empty() {
            // Skaffold goes on without it.
            evaluation.missing(&whole, &written.origin()).uncertain().add_to(&mut out.remarks);
        }
        for path in found {
            let is_named = evaluation.repository.files.is_file(&whole);
            let below = evaluation.repository.descendants(&path, Skip::Ignored).into_iter().map(|(file, _)| file);
            for file in [path].into_iter().chain(below).filter(|file| evaluation.repository.files.is_file(file)) {
                evaluation.spend(1 + files.len() / 8)?;
                if (is_named || has_extension(&file, &["yaml", "yml", "json"])) && !files.contains(&file) {
                    files.push(file);
                }
            }
        }
    }
    Ok(if files.is_empty() { Recipe::Nothing(TargetKind::Plain) } else { Recipe::Files(files) })
}
