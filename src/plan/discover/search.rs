//! The targets below a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::embedded::Embedded;
use super::finder::Finder;
use super::helmfile;
use super::roots::Graph;
use super::sniff::{self, Look};
use super::unlisted;
use crate::common::files::{FileKind, Repository, Scripts, has_extension};
use crate::common::model::{Gap, Naming, PassedOver, Problem, Purpose, Recipe, ScopeKey, TargetKind, Undeployed};
use crate::render::helm::CHART_FILE;
use crate::render::kustomize::FILE_NAMES;

impl Finder<'_> {
    pub fn search(&mut self, folder: &Path, repository: &Repository) {
        let first = self.found.targets.len();
        let mut listing = self.list(folder, repository);
        let embedded = std::mem::take(&mut listing.embedded);
        let known = self.add_below(folder, listing, repository);
        let scripts = Arc::new(Scripts::new(repository));
        // Whoever names a folder within a repository says that it is deployed.
        let is_named = folder != repository.root() && folder != repository.files.working_directory();
        for target in &mut self.found.targets[first..] {
            let Some(place) = target.recipe.location() else { continue };
            let kind = target.recipe.kind();
            // Moving a folder into an archive breaks the paths in it. What names no path is as right as it was.
            let names_paths = || kind == TargetKind::Kustomize || self.found.gitops_files.iter().any(|it| it == place);
            let purpose = match (self.purposes.of(place, folder, repository), known.get(place)) {
                (Purpose::TestData, _) => Purpose::TestData,
                (Purpose::Archive, _) if names_paths() => Purpose::Archive,
                (_, Some(&shown)) => shown,
                (Purpose::Archive, None) => Purpose::Unknown,
                (Purpose::Unknown, None)
                    if !is_named && kind != TargetKind::Helm && embedded.has(place, repository) =>
                {
                    Purpose::Scaffold
                }
                (by_place, None) => by_place,
            };
            let is_declared = self.settings.targets.iter().any(|declared| declared.path == place);
            if !is_declared && (!is_named || purpose != Purpose::Unknown) {
                target.undeployed = Some(Undeployed { purpose, scripts: scripts.clone() });
            }
        }
    }

    /// Also gives the files whose purpose shows without a look at their folders.
    fn add_below(&mut self, folder: &Path, listing: Listing, repository: &Repository) -> BTreeMap<PathBuf, Purpose> {
        let Listing { mut kustomizations, charts, files, helmfiles, skipped, unreadable, .. } = listing;
        self.found.skipped.extend(skipped);
        for path in unreadable {
            self.add(self.name_at(&path, ""), "it may hold manifests", Recipe::Files(vec![path]), repository);
        }

        for path in &helmfiles {
            let (name, recipe) = (repository.files.display(path), Recipe::Nothing(TargetKind::Plain));
            let remedy = format!("run `helmfile --file {name} template | kubevet -`");
            if let Some(target) = self.add((name, Naming::Given), "a helmfile", recipe, repository) {
                target.remarks.gaps.push(Gap::new("a helmfile is not rendered, since it can run programs", remedy));
            }
        }

        let mut declared = BTreeSet::new();
        for path in self.settings.targets.iter().map(|target| &target.path).filter(|path| path.starts_with(folder)) {
            if !self.excludes.covers(path, repository.files.is_dir(path)) && declared.insert(path.clone()) {
                self.add_declared(path, repository);
            }
        }

        let templates = charts.iter().map(|chart| chart.join("templates")).collect();
        kustomizations.retain(|folder| !is_within(folder, &templates));
        let graph = self.add_kustomizations(&kustomizations, folder, repository);
        let taken = graph.taken();

        let first_chart = self.found.targets.len();
        for chart in &charts {
            if chart.parent().is_some_and(|parent| is_within(parent, &charts)) {
                self.skip(chart, PassedOver::InnerChart);
            } else if taken.contains(chart.as_path()) {
                self.skip(chart, PassedOver::ChartOfKustomization);
            } else {
                self.add_chart(chart, None, repository);
            }
        }
        helmfile::mark_charts(&helmfiles, &mut self.found.targets[first_chart..], repository);

        let examine = |file: &PathBuf| {
            if taken.contains(file.as_path()) || is_within(file, &charts) {
                (true, sniff::of_input(repository.read_input(file)))
            } else {
                (false, sniff::sniff(repository.read(file)))
            }
        };
        let sniffs: Vec<_> = files.par_iter().with_max_len(64).map(examine).collect();
        let mut known = BTreeMap::new();
        for (file, (is_input, sniff)) in files.into_iter().zip(sniffs) {
            if sniff.mentions_gitops {
                self.found.gitops_files.push(file.clone());
            }
            if is_input || is_within(&file, &declared) {
                log::trace!("{}: a part of another target", repository.files.display(&file));
                continue;
            }
            let misnamed = unlisted::misnamed(&file, repository);
            if sniff.look == Look::Other && misnamed.is_none() {
                continue;
            }
            let (purpose, problem) = match sniff.look {
                _ if misnamed.is_some() => (Purpose::Unlisted, misnamed),
                Look::Other | Look::Settings => {
                    self.skip(&file, PassedOver::Settings);
                    continue;
                }
                Look::ToolFile => (Purpose::ToolFile, None),
                _ if is_within(&file, &kustomizations) => match unlisted::list_above(&file, repository) {
                    Some(list) if unlisted::is_switched_off(&file, &list, repository) => {
                        self.skip(&file, PassedOver::Unlisted);
                        continue;
                    }
                    Some(list) if sniff.look == Look::Manifest && unlisted::is_among_examples(&list, repository) => {
                        (Purpose::Scaffold, None)
                    }
                    _ => (Purpose::Unlisted, unlisted::forgotten(&file, &graph, repository)),
                },
                Look::Doubtful => (Purpose::Doubtful, None),
                Look::Manifest if is_named_as_patch(&file, folder) => (Purpose::Scaffold, None),
                Look::Manifest => (Purpose::Unknown, None),
            };
            if purpose != Purpose::Unknown {
                known.insert(file.clone(), purpose);
            }
            self.add_manifest(file, problem, repository);
        }
        known
    }

    /// Adds the roots among `folders`.
    pub fn add_kustomizations(&mut self, folders: &BTreeSet<PathBuf>, named: &Path, repository: &Repository) -> Graph {
        let graph = Graph::new(folders, self.kustomizations, repository);
        let roots =
            graph.roots(folders, named, |folder| self.purposes.of(folder, named, repository) == Purpose::TestData);
        let built = graph.below(roots.iter().map(|root| root.folder.as_path()));
        for folder in folders.iter().filter(|folder| !built.contains(folder.as_path())) {
            self.skip(folder, PassedOver::UnusedComponent);
        }
        roots.into_iter().for_each(|root| self.add_kustomization(root, repository));
        graph
    }

    fn add_manifest(&mut self, file: PathBuf, problem: Option<Problem>, repository: &Repository) {
        let scope = ScopeKey::Folder(file.parent().unwrap_or(&file).to_owned());
        let name = self.name_at(&file, "");
        let reason = "a manifest outside any kustomization or chart";
        if let Some(target) = self.add(name, reason, Recipe::Files(vec![file]), repository) {
            target.scope = scope;
            target.remarks.problems.extend(problem);
        }
    }

    /// The path itself, or the manifests below it.
    pub fn manifests_at(&self, path: &Path, repository: &Repository) -> Vec<PathBuf> {
        if !repository.files.is_dir(path) {
            return vec![path.to_owned()];
        }
        let Listing { files, unreadable, .. } = self.list(path, repository);
        let manifests = files.into_iter().filter(|file| sniff::sniff(repository.read(file)).look == Look::Manifest);
        manifests.chain(unreadable).collect()
    }

    /// The kustomizations, charts and YAML or JSON files below a folder.
    fn list(&self, folder: &Path, repository: &Repository) -> Listing {
        let (mut listing, excludes) = (Listing::default(), &self.excludes);
        // A folder that is named is searched, even if a pattern covers it.
        let minds_excludes = !excludes.covers(folder, true);
        let mut unlisted = self.walk(folder, repository, |path, kind| {
            if helmfile::is_helmfile(path) && !excludes.covers(path, kind.is_dir()) {
                listing.helmfiles.push(path.to_owned());
            }
            if !kind.is_dir() && !has_extension(path, &["yaml", "yml", "json"]) && !path.ends_with("Kustomization") {
                listing.embedded.add(path);
                return false;
            }
            if minds_excludes && excludes.covers(path, kind.is_dir()) {
                listing.skipped.push((path.to_owned(), PassedOver::Excluded));
            } else if !kind.is_dir() {
                listing.add(path, kind, repository);
            } else if holds_libraries(path, repository) {
                listing.skipped.push((path.to_owned(), PassedOver::Libraries));
            } else {
                return true;
            }
            false
        });
        listing.unreadable.append(&mut unlisted);
        listing.files.sort_unstable();
        listing.files.dedup();
        listing
    }
}

fn is_within(path: &Path, folders: &BTreeSet<PathBuf>) -> bool {
    !folders.is_empty() && path.ancestors().any(|above| folders.contains(above))
}

#[derive(Default)]
struct Listing {
    /// Folders.
    pub kustomizations: BTreeSet<PathBuf>,
    pub charts: BTreeSet<PathBuf>,
    /// Canonical and sorted.
    pub files: Vec<PathBuf>,
    /// Files, and folders of them.
    pub helmfiles: Vec<PathBuf>,
    pub skipped: Vec<(PathBuf, PassedOver)>,
    /// What may hold manifests, but cannot be read.
    pub unreadable: Vec<PathBuf>,
    pub embedded: Embedded,
}

/// The manifests in Go's and npm's libraries are test data. Any other `vendor` folder may well be deployed.
fn holds_libraries(folder: &Path, repository: &Repository) -> bool {
    folder.ends_with("node_modules")
        || (folder.ends_with("vendor") && repository.files.is_file(&folder.join("modules.txt")))
}

impl Listing {
    fn add(&mut self, file: &Path, kind: FileKind, repository: &Repository) {
        if FILE_NAMES.iter().any(|name| file.ends_with(name)) {
            self.kustomizations.extend(file.parent().map(Path::to_owned));
        } else if file.ends_with(CHART_FILE) {
            self.charts.extend(file.parent().map(Path::to_owned));
        } else if kind.is_file() {
            self.files.push(file.to_owned());
        } else {
            match repository.resolve(file) {
                Ok(real) if repository.files.is_file(&real) => self.files.push(real),
                Ok(_) => self.skipped.push((file.to_owned(), PassedOver::NoRegularFile)),
                Err(_) => self.unreadable.push(file.to_owned()),
            }
        }
    }
}

/// Whether the name of the file, or of its folder unless that was searched, ends with the word `patch`.
fn is_named_as_patch(file: &Path, searched: &Path) -> bool {
    let names = file.ancestors().take(2).take_while(|it| *it != searched).filter_map(|it| it.file_stem()?.to_str());
    names.filter_map(|name| name.rsplit(['-', '_', '.']).next()).any(|word| matches!(word, "patch" | "patches"))
}
