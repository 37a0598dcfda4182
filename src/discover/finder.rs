//! Gathers targets, each once and under a name of its own.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::excludes::Excludes;
use super::roots::Root;
use crate::config::{ChartOptions, Settings};
use crate::helm::{CHART_FILE, Metadata};
use crate::kustomize::{Kustomizations, kustomization_in};
use crate::memo::Memo;
use crate::model::{Fatal, Helm, Kustomize, Recipe, Target, Values};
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
    repositories: Memo<PathBuf, Repository>,
    /// Positions in `found.targets`.
    names: FxHashMap<String, usize>,
}

impl<'a> Finder<'a> {
    pub fn new(kustomizations: &'a Kustomizations) -> Result<Self, Fatal> {
        let settings = &kustomizations.toolbox.settings;
        let (found, repositories, names) = Default::default();
        Ok(Self { settings, excludes: Excludes::new(settings)?, kustomizations, found, repositories, names })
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
            let name = target.name.clone().unwrap_or_else(|| match &target.chart.values[..] {
                _ if declared.len() == 1 => repository::display(path),
                [.., last] if declared.iter().filter(|other| other.chart.values.last() == Some(last)).count() == 1 => {
                    variant_name(path, last)
                }
                _ => format!("{}[{}]", repository::display(path), index + 1),
            });
            let recipe = if kustomization_in(path).is_some() && target.chart.values.is_empty() {
                Recipe::Kustomize(Kustomize { folder: path.to_owned(), ..Kustomize::default() })
            } else if path.join(CHART_FILE).exists() {
                Recipe::Helm(release(path, &[&target.chart, &self.settings.chart]))
            } else {
                Recipe::Files(self.manifests_at(path, repository))
            };
            self.add(name, "declared in kubevet.yaml", recipe, repository);
        }
        !declared.is_empty()
    }

    pub fn add_kustomization(&mut self, Root { folder, reason, fragment }: Root, repository: &Repository) {
        if self.add_declared(&folder, repository) {
            return;
        }
        let name = repository::display(&folder);
        let target =
            self.add(name, &reason, Recipe::Kustomize(Kustomize { folder, ..Kustomize::default() }), repository);
        if let (Some(target), Some(vars)) = (target, fragment) {
            target.completeness.is_fragment = true;
            target.completeness.unknown_variables = vars;
        }
    }

    /// The defaults and each variant; or only one variant, if `changed` is its values file.
    pub fn add_chart(&mut self, folder: &Path, changed: Option<&Path>, repository: &Repository) {
        if self.add_declared(folder, repository) {
            return;
        }
        if Metadata::read(&|name| repository.read(&folder.join(name)).ok()).is_library() {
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
            let recipe = Recipe::Helm(Helm { variants: variants.clone(), ..release(folder, &[options]) });
            let reason = if options.values.is_empty() { "a chart's defaults" } else { "a chart with --values" };
            self.add(name, reason, recipe, repository);
        }
        for variant in variants {
            let name = variant_name(folder, &variant);
            let own = ChartOptions { values: vec![variant], ..ChartOptions::default() };
            self.add(name, "a chart with a values file", Recipe::Helm(release(folder, &[&own, options])), repository);
        }
    }

    /// `ci/*.yaml` and `values-*.yaml`. Whoever passes `--values` has chosen the variant.
    fn variants(&self, chart: &Path, repository: &Repository) -> Vec<PathBuf> {
        if !self.settings.chart.values.is_empty() {
            return Vec::new();
        }
        let mut files = Vec::new();
        let examples = chart.join("ci");
        repository.walk(chart, Skip::IgnoredAndHidden, |path, _| {
            let is_variant = path.starts_with(&examples) || repository::relative(path, chart).starts_with("values-");
            let is_values = is_variant && has_extension(path, &["yaml", "yml"]) && !path.is_dir();
            if is_values && !self.excludes.covers(path, false) {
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
    let files = layers.iter().flat_map(|layer| &layer.values).cloned().map(Values::File);
    let set = |assignment: &String| Values::Set { assignment: assignment.clone(), as_string: false, written: None };
    Helm {
        chart: chart.to_owned(),
        release_name: layers.iter().rev().find_map(|layer| layer.release_name.clone()),
        namespace: layers.iter().rev().find_map(|layer| layer.namespace.clone()),
        values: files.chain(layers.iter().flat_map(|layer| &layer.set).map(set)).collect(),
        ..Helm::default()
    }
}
