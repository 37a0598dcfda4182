//! Gathers targets, each once and under a name of its own.

use std::fs::FileType;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::excludes::Excludes;
use super::purpose::Purposes;
use super::roots::Root;
use crate::config::{ChartOptions, Settings};
use crate::git::Git;
use crate::helm::{CHART_FILE, Metadata, is_package};
use crate::kustomize::{Kustomizations, kustomization_in};
use crate::memo::Memo;
use crate::model::{Fatal, Helm, Kustomize, Object, Recipe, Target, Values};
use crate::repository::{self, Repository, Skip, has_extension};

#[derive(Debug, Default)]
pub struct Discovered {
    /// In a stable order.
    pub targets: Vec<Target>,
    /// What `kubevet list` shows as passed over, with the reason.
    pub skipped: Vec<(PathBuf, String)>,
    /// YAML files, targets or not, that mention a Flux or Argo CD API group: where `gitops` starts.
    pub gitops_files: Vec<PathBuf>,
    /// The canonical folders that were named.
    pub searched: Vec<PathBuf>,
}

pub struct Finder<'a> {
    pub settings: &'a Settings,
    pub excludes: Excludes,
    pub kustomizations: &'a Kustomizations,
    pub found: Discovered,
    pub purposes: Purposes,
    repositories: Memo<PathBuf, Repository>,
    /// Positions in `found.targets`.
    names: FxHashMap<String, usize>,
}

impl<'a> Finder<'a> {
    pub fn new(kustomizations: &'a Kustomizations) -> Result<Self, Fatal> {
        let settings = &kustomizations.toolbox.settings;
        let (found, purposes, repositories, names) = Default::default();
        Ok(Self { settings, excludes: Excludes::new(settings)?, kustomizations, found, purposes, repositories, names })
    }

    pub fn finish(mut self) -> Discovered {
        self.found.targets.sort_by(|a, b| a.name.cmp(&b.name));
        self.found.skipped.sort();
        self.found.skipped.dedup();
        for (path, reason) in &self.found.skipped {
            log::debug!("{}: passed over: {reason}", repository::display(path));
        }
        self.found.gitops_files.sort();
        self.found.gitops_files.dedup();
        self.found
    }

    pub fn repository(&self, folder: &Path) -> Repository {
        self.repositories.get(folder.to_owned(), || match &self.settings.root {
            Some(root) if folder.starts_with(root) => Repository::new(root),
            _ => Repository::around(folder),
        })
    }

    /// As [`Repository::walk`], over what is not hidden and a clone would have.
    pub fn walk(
        &self,
        folder: &Path,
        repository: &Repository,
        mut visit: impl FnMut(&Path, FileType) -> bool + Send,
    ) -> Vec<PathBuf> {
        let (forced, unreadable) = rayon::join(
            || Git::tracked_though_ignored(repository.root(), self.settings),
            || repository.walk(folder, Skip::IgnoredAndHidden, &mut visit),
        );
        for inner in forced.iter().filter_map(|file| file.strip_prefix(folder).ok()) {
            let mut path = folder.to_owned();
            for step in inner.iter().take_while(|step| !step.as_encoded_bytes().starts_with(b".")) {
                path.push(step);
                if !repository::file_type(&path).is_ok_and(|kind| visit(&path, kind) && kind.is_dir()) {
                    break;
                }
            }
        }
        unreadable
    }

    pub fn skip(&mut self, path: &Path, reason: &str) {
        self.found.skipped.push((path.to_owned(), reason.into()));
    }

    /// A target that is deployed alone. `None` if it is there already; another one of its name gets a mark.
    pub fn add(
        &mut self,
        mut name: String,
        reason: &str,
        recipe: Recipe,
        repository: &Repository,
    ) -> Option<&mut Target> {
        while let Some(&namesake) = self.names.get(&name) {
            if self.found.targets[namesake].recipe == recipe {
                return None;
            }
            name.push('+');
        }
        self.names.insert(name.clone(), self.found.targets.len());
        log::debug!("{name}: found: {reason}");
        self.found.targets.push(Target::new(name, reason.into(), recipe, repository));
        self.found.targets.last_mut()
    }

    /// Adds what `kubevet.yaml` declares at a path; false if that is nothing.
    pub fn add_declared(&mut self, path: &Path, repository: &Repository) -> bool {
        let declared: Vec<_> = self.settings.targets.iter().filter(|target| target.path == path).collect();
        for (index, target) in declared.iter().enumerate() {
            let last = target.chart.files().next_back();
            let is_telling = declared.iter().filter(|other| other.chart.files().next_back() == last).count() == 1;
            let name = target.name.clone().unwrap_or_else(|| match last {
                _ if declared.len() == 1 => repository::display(path),
                Some(last) if is_telling => variant_name(path, last),
                _ => format!("{}[{}]", repository::display(path), index + 1),
            });
            let recipe = if kustomization_in(path).is_some() && last.is_none() {
                Recipe::Kustomize(Kustomize { folder: path.to_owned(), ..Kustomize::default() })
            } else if repository::exists(&path.join(CHART_FILE)) || is_package(path) {
                Recipe::Helm(release(path, &[&target.chart, &self.settings.chart]))
            } else {
                Recipe::Files(self.manifests_at(path, repository))
            };
            self.add(name, "declared in kubevet.yaml", recipe, repository);
        }
        !declared.is_empty()
    }

    pub fn add_kustomization(
        &mut self,
        Root { folder, reason, fragment, is_bundle_source }: Root,
        repository: &Repository,
    ) {
        if self.add_declared(&folder, repository) {
            return;
        }
        let name = repository::display(&folder);
        let target =
            self.add(name, &reason, Recipe::Kustomize(Kustomize { folder, ..Kustomize::default() }), repository);
        let Some(target) = target else { return };
        if is_bundle_source {
            target.completeness.lacks_values = true;
            target.remarks.notes.push("operator-sdk makes a bundle of it, so its faults are warnings".into());
        }
        if let Some(vars) = fragment {
            target.completeness.is_fragment = true;
            target.completeness.unknown_variables = vars;
        }
    }

    /// The defaults and each variant; or only one variant, if `changed` is its values file.
    pub fn add_chart(&mut self, folder: &Path, changed: Option<&Path>, repository: &Repository) {
        if self.add_declared(folder, repository) {
            return;
        }
        if Metadata::of(folder, repository).is_library() {
            return self.skip(folder, "a library chart renders nothing by itself");
        }
        let options = &self.settings.chart;
        let mut variants = self.variants(folder, repository);
        if let Some(variant) = changed.filter(|&file| variants.iter().any(|variant| variant == file)) {
            variants = vec![variant.to_owned()];
        } else {
            let mut name = repository::display(folder);
            if kustomization_in(folder).is_some() {
                name = variant_name(folder, &folder.join("values.yaml"));
            }
            let has_bare_defaults = variants.is_empty() && options.values.is_empty();
            let recipe =
                Recipe::Helm(Helm { variants: variants.clone(), has_bare_defaults, ..release(folder, &[options]) });
            let reason = if options.has_documents() { "a chart with --values" } else { "a chart's defaults" };
            self.add(name, reason, recipe, repository);
        }
        for variant in variants {
            let name = variant_name(folder, &variant);
            let own = ChartOptions { values: vec![Values::File(variant)], ..ChartOptions::default() };
            self.add(name, "a chart with a values file", Recipe::Helm(release(folder, &[&own, options])), repository);
        }
    }

    /// `ci/*.yaml` and `values-*.yaml`. Whoever passes `--values` has chosen the variant.
    fn variants(&self, chart: &Path, repository: &Repository) -> Vec<PathBuf> {
        if self.settings.chart.has_documents() || is_package(chart) {
            return Vec::new();
        }
        let mut files = Vec::new();
        let examples = chart.join("ci");
        self.walk(chart, repository, |path, _| {
            let is_variant = path.starts_with(&examples) || repository::relative(path, chart).starts_with("values-");
            let is_values = is_variant && has_extension(path, &["yaml", "yml"]) && !repository::is_dir(path);
            // A `ci` folder may also hold the objects and the settings that a test needs.
            let has_head = |object: &Object| !object.kind().is_empty() && !object.api_version().is_empty();
            let is_manifest = || repository.read_input(path).is_ok_and(|it| Object::read_all(&it).iter().any(has_head));
            if is_values && !self.excludes.covers(path, false) && !(path.starts_with(&examples) && is_manifest()) {
                files.push(path.to_owned());
            }
            path == examples
        });
        files
    }
}

fn variant_name(chart: &Path, values: &Path) -> String {
    format!("{}[{}]", repository::display(chart), repository::relative(values, chart))
}

/// Later options win.
fn release(chart: &Path, layers: &[&ChartOptions]) -> Helm {
    let mut values: Vec<_> = layers.iter().flat_map(|layer| layer.values.clone()).collect();
    // As helm orders them: files, then `--set`, then `--set-string`.
    values.sort_by_key(|values| if let Values::Set { as_string, .. } = values { Some(*as_string) } else { None });
    Helm {
        chart: chart.to_owned(),
        release_name: layers.iter().rev().find_map(|layer| layer.release_name.clone()),
        namespace: layers.iter().rev().find_map(|layer| layer.namespace.clone()),
        values,
        ..Helm::default()
    }
}
