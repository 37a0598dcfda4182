//! Gathers targets, each once and under a name of its own.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::Discovered;
use super::chart::Chart;
use super::excludes::Excludes;
use super::memo::Memo;
use super::reach::Kustomizations;
use super::roots::Root;
use super::walk;
use crate::config::{ChartOptions, Settings};
use crate::model::{Fatal, Helm, Kustomize, Recipe, ScopeKey, Target, Values};
use crate::repository::{self, Repository, has_extension};

pub struct Finder<'a> {
    pub settings: &'a Settings,
    pub excludes: Excludes,
    pub kustomizations: Kustomizations<'a>,
    pub found: Discovered,
    repositories: Memo<PathBuf, Repository>,
    /// Positions in `found.targets`.
    names: FxHashMap<String, usize>,
}

impl<'a> Finder<'a> {
    pub fn new(settings: &'a Settings) -> Result<Self, Fatal> {
        Ok(Self {
            settings,
            excludes: Excludes::new(settings)?,
            kustomizations: Kustomizations::new(settings),
            found: Discovered::default(),
            repositories: Memo::default(),
            names: FxHashMap::default(),
        })
    }

    pub fn finish(mut self) -> Discovered {
        self.found.targets.sort_by(|a, b| a.name.cmp(&b.name));
        self.found.skipped.sort();
        self.found.skipped.dedup();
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
        self.found.targets.push(Target {
            scope: ScopeKey::Target(name.clone()),
            name,
            reason: reason.into(),
            repository: repository.clone(),
            recipe,
            owner: None,
            substitution: None,
            secrets: Vec::new(),
            planned: None,
            rendered: Default::default(),
        });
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
            let recipe = if super::kustomization_in(path).is_some() && target.chart.values.is_empty() {
                Recipe::Kustomize(Kustomize { folder: path.to_owned(), ..Kustomize::default() })
            } else if path.join(super::chart::FILE_NAME).exists() {
                Recipe::Helm(release(path, &[&target.chart, &self.settings.chart]))
            } else {
                Recipe::Files(self.manifests_at(path, repository))
            };
            self.add(name, "declared in kubevet.yaml", recipe, repository);
        }
        !declared.is_empty()
    }

    pub fn add_kustomization(&mut self, Root { folder, reason, fragment }: Root, repository: &Repository) {
        if !self.add_declared(&folder, repository) {
            let name = repository::display(&folder);
            self.add(
                name,
                &reason,
                Recipe::Kustomize(Kustomize { folder, fragment, ..Kustomize::default() }),
                repository,
            );
        }
    }

    /// The defaults and each variant; or only one variant, if `changed` is its values file.
    pub fn add_chart(&mut self, folder: &Path, changed: Option<&Path>, repository: &Repository) {
        if self.add_declared(folder, repository) {
            return;
        }
        if Chart::read(folder, repository).is_library() {
            return self.skip(folder, "a library chart renders nothing by itself");
        }
        let options = &self.settings.chart;
        let mut variants = self.variants(folder, repository);
        if let Some(variant) = changed.filter(|&file| variants.iter().any(|variant| variant == file)) {
            variants = vec![variant.to_owned()];
        } else {
            let mut name = repository::display(folder);
            if super::kustomization_in(folder).is_some() {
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
        let mut walk = walk::builder(chart, repository);
        walk.max_depth(Some(2)).filter_entry(|entry| {
            let name = entry.file_name();
            entry.depth() != 1
                || name == "ci"
                || (name.to_string_lossy().starts_with("values-") && !entry.path().is_dir())
        });
        let is_yaml = |file: &Path| has_extension(file, &["yaml", "yml"]);
        let files = walk.sort_by_file_path(Ord::cmp).build().flatten().skip(1).map(ignore::DirEntry::into_path);
        files.filter(|file| is_yaml(file) && !self.excludes.covers(file, false)).collect()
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
