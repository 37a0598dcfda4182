//! The targets below a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::finder::Finder;
use super::roots::Graph;
use super::signs::Sign;
use super::sniff::{self, Look};
use super::unlisted;
use crate::common::files::{FileKind, Repository, has_extension};
use crate::common::model::{Apart, Doubt, PassedOver, Place, Problem, Recipe, ScopeKey, Standing, TargetKind, Unknown};
use crate::render::helm::CHART_FILE;
use crate::render::kustomize::FILE_NAMES;

impl Finder<'_> {
    pub fn search(&mut self, folder: &Path, repository: &Repository) {
        let first = self.found.targets.len();
        let known = self.add_below(folder, self.list(folder, repository), repository);
        // Whoever names a folder within a repository says that it is deployed.
        let is_named = folder != repository.root() && folder != repository.files.working_directory();
        for target in &mut self.found.targets[first..] {
            let Some(place) = target.recipe.location() else { continue };
            if self.settings.targets.iter().any(|declared| place.starts_with(&declared.path)) {
                continue;
            }
            let is_chart = target.recipe.kind() == TargetKind::Helm;
            target.standing = match (self.signs.of(place, folder, repository), known.get(place)) {
                (Some(Sign::TestData), _) => Standing::Apart(Apart::TestData),
                (_, Some(&apart)) => Standing::Apart(apart),
                (Some(Sign::Aside(cause)), None) => {
                    target.doubts.add(Doubt::new(Unknown::LaterSteps, cause));
                    Standing::Leftover
                }
                (None, None) if is_named && (!is_chart || place == folder) => Standing::Named,
                (None, None) => Standing::Found,
            };
        }
    }

    /// Also gives the files that are set apart by their content, or by the kustomization above them.
    fn add_below(&mut self, folder: &Path, listing: Listing, repository: &Repository) -> BTreeMap<PathBuf, Apart> {
        let Listing { mut kustomizations, charts, files, skipped, unreadable } = listing;
        self.found.skipped.extend(skipped);
        for path in unreadable {
            self.add(self.name_at(&path, ""), "it may hold manifests", Recipe::Files(vec![path]), repository);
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

        for chart in &charts {
            if chart.parent().is_some_and(|parent| is_within(parent, &charts)) {
                self.skip(chart, PassedOver::InnerChart);
            } else if taken.contains(chart.as_path()) {
                self.skip(chart, PassedOver::ChartOfKustomization);
            } else {
                self.add_chart(chart, None, repository);
            }
        }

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
            if let Some(doubt) = sniff.doubt {
                self.found.doubts.add(doubt.at(Place::file(repository.files.name(&file))));
            }
            if is_input || is_within(&file, &declared) {
                log::trace!("{}: a part of another target", repository.files.display(&file));
                continue;
            }
            let misnamed = unlisted::misnamed(&file, repository);
            if sniff.look == Look::Other && misnamed.is_none() {
                continue;
            }
            let (apart, problem) = match sniff.look {
                _ if misnamed.is_some() => (Some(Apart::Unlisted), misnamed),
                Look::Other | Look::Settings => {
                    self.skip(&file, PassedOver::Settings);
                    continue;
                }
                Look::ToolFile => (Some(Apart::ToolFile), None),
                _ if is_within(&file, &kustomizations) => match unlisted::list_above(&file, repository) {
                    Some(list) if unlisted::is_switched_off(&file, &list, repository) => {
                        self.skip(&file, PassedOver::Unlisted);
                        continue;
                    }
                    Some(list) if sniff.look == Look::Manifest && self.is_among_examples(&list, folder, repository) => {
                        (None, None)
                    }
                    _ => (Some(Apart::Unlisted), unlisted::forgotten(&file, &graph, repository)),
                },
                Look::Doubtful => (Some(Apart::PartOfObject), None),
                Look::Manifest => (None, None),
            };
            known.extend(apart.map(|apart| (file.clone(), apart)));
            self.add_manifest(file, problem, repository);
        }
        known
    }

    /// Whether a kustomization stands in a folder such as `examples`, whose files are applied one by one.
    fn is_among_examples(&self, list: &Path, searched: &Path, repository: &Repository) -> bool {
        let folder = list.parent().filter(|folder| *folder != searched);
        folder.is_some_and(|folder| self.signs.of(folder, folder.parent().unwrap_or(folder), repository).is_some())
    }

    /// Adds the roots among `folders`.
    pub fn add_kustomizations(&mut self, folders: &BTreeSet<PathBuf>, named: &Path, repository: &Repository) -> Graph {
        let graph = Graph::new(folders, self.kustomizations, repository);
        let roots =
            graph.roots(folders, named, |folder| self.signs.of(folder, named, repository) == Some(Sign::TestData));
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
            if !kind.is_dir() && !has_extension(path, &["yaml", "yml", "json"]) && !path.ends_with("Kustomization") {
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
    pub skipped: Vec<(PathBuf, PassedOver)>,
    /// What may hold manifests, but cannot be read.
    pub unreadable: Vec<PathBuf>,
}

/// The manifests in Go's and npm's libraries are test data. Any other `vendor` folder may well be deployed.
pub fn holds_libraries(folder: &Path, repository: &Repository) -> bool {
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
