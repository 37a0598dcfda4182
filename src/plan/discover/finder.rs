//! Gathers targets, each once and under a name of its own.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::excludes::Excludes;
use super::roots::Root;
use super::signs::Signs;
use super::values::{has_known_keys, top_keys};
use crate::common::config::{ChartOptions, Settings};
use crate::common::files::{self, FileKind, Repository, Skip, has_extension};
use crate::common::model::Doubts;
use crate::common::model::{Fatal, Helm, Kustomize, Naming, Object, PassedOver, Recipe, ScopeKey, Target, Values};
use crate::render::helm::{CHART_FILE, Metadata, is_package};
use crate::render::kustomize::{Kustomizations, kustomization_in};
use crate::text::memo::Memo;

#[derive(Debug, Default)]
pub struct Discovered {
    /// In a stable order.
    pub targets: Vec<Target>,
    /// What `kubevet list` shows as passed over, with the reason.
    pub skipped: Vec<(PathBuf, PassedOver)>,
    /// YAML files, targets or not, that mention a Flux or Argo CD API group: where `gitops` starts.
    pub gitops_files: Vec<PathBuf>,
    /// The canonical folders that were named.
    pub searched: Vec<PathBuf>,
    /// What the content of a file says of all targets in its repository.
    pub doubts: Doubts,
}

pub struct Finder<'a> {
    pub settings: &'a Settings,
    pub excludes: Excludes,
    pub kustomizations: &'a Kustomizations,
    pub found: Discovered,
    pub signs: Signs,
    repositories: Memo<PathBuf, Repository>,
    /// Positions in `found.targets`.
    names: FxHashMap<String, usize>,
}

impl<'a> Finder<'a> {
    pub fn new(kustomizations: &'a Kustomizations) -> Result<Self, Fatal> {
        let settings = &kustomizations.toolbox.settings;
        Ok(Self {
            settings,
            excludes: Excludes::new(settings)?,
            kustomizations,
            found: Discovered::default(),
            signs: Signs::default(),
            repositories: Memo::default(),
            names: FxHashMap::default(),
        })
    }

    pub fn finish(mut self) -> Discovered {
        self.found.targets.sort_by(|a, b| a.name.cmp(&b.name));
        self.found.skipped.sort();
        self.found.skipped.dedup();
        for (path, reason) in &self.found.skipped {
            log::debug!("{}: passed over: {}", self.settings.files.display(path), reason.reason());
        }
        self.found.gitops_files.sort();
        self.found.gitops_files.dedup();
        self.found
    }

    pub fn repository(&self, folder: &Path) -> Repository {
        self.repositories.get(folder.to_owned(), || repository_of(folder, self.settings))
    }

    /// As [`Repository::walk`], over what is not hidden and a clone would have.
    pub fn walk(
        &self,
        folder: &Path,
        repository: &Repository,
        mut visit: impl FnMut(&Path, FileKind) -> bool + Send,
    ) -> Vec<PathBuf> {
        let (forced, unreadable) = rayon::join(
            || self.kustomizations.toolbox.tracked_though_ignored(repository.root()),
            || repository.walk(folder, Skip::IgnoredAndHidden, &mut visit),
        );
        for inner in forced.iter().filter_map(|file| file.strip_prefix(folder).ok()) {
            let mut path = folder.to_owned();
            for step in inner.iter().take_while(|step| !step.as_encoded_bytes().starts_with(b".")) {
                path.push(step);
                if !repository.files.kind(&path).is_ok_and(|kind| visit(&path, kind) && kind.is_dir()) {
                    break;
                }
            }
        }
        unreadable
    }

    pub fn skip(&mut self, path: &Path, reason: PassedOver) {
        self.found.skipped.push((path.to_owned(), reason));
    }

    /// The name of a target at a path.
    pub fn name_at(&self, path: &Path, suffix: &str) -> (String, Naming) {
        (self.settings.files.display(path) + suffix, Naming::AfterLocation { suffix: suffix.into() })
    }

    /// A target that is deployed alone. `None` if it is there already; another one of its name gets a mark.
    pub fn add(
        &mut self,
        (name, naming): (String, Naming),
        reason: &str,
        recipe: Recipe,
        repository: &Repository,
    ) -> Option<&mut Target> {
        let mut target = Target { naming, ..Target::new(name, reason.into(), recipe, repository) };
        while let Some(&namesake) = self.names.get(&target.name) {
            if self.found.targets[namesake].recipe == target.recipe {
                return None;
            }
            target.extend_name("+");
            target.scope = ScopeKey::Target(target.name.clone());
        }
        self.names.insert(target.name.clone(), self.found.targets.len());
        log::debug!("{}: found: {reason}", target.name);
        self.found.targets.push(target);
        self.found.targets.last_mut()
    }

    /// Adds what `kubevet.yaml` declares at a path; false if that is nothing.
    pub fn add_declared(&mut self, path: &Path, repository: &Repository) -> bool {
        let declared: Vec<_> = self.settings.targets.iter().filter(|target| target.path == path).collect();
        for (index, target) in declared.iter().enumerate() {
            let last = target.chart.files().next_back();
            let is_telling = declared.iter().filter(|other| other.chart.files().next_back() == last).count() == 1;
            let suffix = match (&target.variant, last) {
                (Some(variant), _) => format!("[{variant}]"),
                _ if declared.len() == 1 || target.name.is_some() => String::new(),
                (None, Some(last)) if is_telling => variant_suffix(path, last),
                _ => format!("[{}]", index + 1),
            };
            let recipe = if kustomization_in(path, &repository.files).is_some() && last.is_none() {
                Recipe::Kustomize(Kustomize { folder: path.to_owned(), ..Kustomize::default() })
            } else if repository.files.exists(&path.join(CHART_FILE)) || is_package(path, &repository.files) {
                Recipe::Helm(release(path, &[&target.chart, &self.settings.chart]))
            } else {
                Recipe::Files(self.manifests_at(path, repository))
            };
            let name = match &target.name {
                Some(name) => (name.clone() + &suffix, Naming::Given),
                None if recipe.location() == Some(path) => self.name_at(path, &suffix),
                None => (self.name_at(path, &suffix).0, Naming::Given),
            };
            if let Some(added) = self.add(name, "declared in kubevet.yaml", recipe, repository) {
                added.doubts = target.doubts.clone();
            }
        }
        !declared.is_empty()
    }

    pub fn add_kustomization(&mut self, Root { folder, reason, doubts }: Root, repository: &Repository) {
        if self.add_declared(&folder, repository) {
            return;
        }
        let name = self.name_at(&folder, "");
        let target =
            self.add(name, &reason, Recipe::Kustomize(Kustomize { folder, ..Kustomize::default() }), repository);
        if let Some(target) = target {
            target.doubts = doubts;
        }
    }

    /// The defaults and each variant; or only one variant, if `changed` is its values file.
    pub fn add_chart(&mut self, folder: &Path, changed: Option<&Path>, repository: &Repository) {
        if self.add_declared(folder, repository) {
            return;
        }
        if Metadata::of(folder, repository).is_library() {
            return self.skip(folder, PassedOver::LibraryChart);
        }
        let options = &self.settings.chart;
        let mut variants = self.variants(folder, repository);
        if let Some(variant) = changed.filter(|&file| variants.iter().any(|variant| variant == file)) {
            variants = vec![variant.to_owned()];
        } else {
            let is_kustomization = kustomization_in(folder, &repository.files).is_some();
            let name = self.name_at(folder, if is_kustomization { "[values.yaml]" } else { "" });
            let takes_samples = options.values.is_empty();
            let recipe =
                Recipe::Helm(Helm { variants: variants.clone(), takes_samples, ..release(folder, &[options]) });
            let reason = if options.has_documents() { "a chart with --values" } else { "a chart's defaults" };
            self.add(name, reason, recipe, repository);
        }
        for variant in variants {
            let name = self.name_at(folder, &variant_suffix(folder, &variant));
            // chart-testing installs a file of `ci` as it is.
            let takes_samples = options.values.is_empty() && !variant.starts_with(folder.join("ci"));
            let own = ChartOptions { values: vec![Values::File(variant)], ..ChartOptions::default() };
            self.add(
                name,
                "a chart with a values file",
                Recipe::Helm(Helm { takes_samples, ..release(folder, &[&own, options]) }),
                repository,
            );
        }
    }

    /// `ci/*.yaml`, `values-*.yaml`, and other files with the keys of `values.yaml`.
    /// Whoever passes `--values` has chosen the variant.
    fn variants(&self, chart: &Path, repository: &Repository) -> Vec<PathBuf> {
        if self.settings.chart.has_documents() || is_package(chart, &repository.files) {
            return Vec::new();
        }
        let mut files = Vec::new();
        let (examples, defaults) = (chart.join("ci"), chart.join("values.yaml"));
        let known = LazyLock::new(|| top_keys(&defaults, repository));
        self.walk(chart, repository, |path, _| {
            let has_its_keys =
                || path != defaults && !path.ends_with(CHART_FILE) && has_known_keys(path, &known, repository);
            let is_values = has_extension(path, &["yaml", "yml"])
                && !repository.files.is_dir(path)
                && (path.starts_with(&examples)
                    || files::relative(path, chart).starts_with("values-")
                    || has_its_keys());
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

/// The repository that holds a canonical folder.
pub fn repository_of(folder: &Path, settings: &Settings) -> Repository {
    match &settings.root {
        Some(root) if folder.starts_with(root) => settings.files.repository(root),
        _ => settings.files.repository_around(folder),
    }
}

pub fn variant_suffix(chart: &Path, values: &Path) -> String {
    format!("[{}]", files::relative(values, chart))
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
