//! The targets below a folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::finder::Finder;
use super::roots::Graph;
use super::sniff::{self, Look};
use super::walk::{self, Listing};
use crate::model::{Recipe, ScopeKey};
use crate::repository::{self, Repository};

impl Finder<'_> {
    pub fn search(&mut self, folder: &Path, repository: &Repository) {
        let Listing { mut kustomizations, charts, files, skipped, unreadable } =
            walk::list(folder, repository, &self.excludes);
        self.found.skipped.extend(skipped);
        for path in unreadable {
            self.add(repository::display(&path), "it may hold manifests", Recipe::Files(vec![path]), repository);
        }

        let mut declared = BTreeSet::new();
        for path in self.settings.targets.iter().map(|target| &target.path).filter(|path| path.starts_with(folder)) {
            if !self.excludes.covers(path, path.is_dir()) && declared.insert(path.clone()) {
                self.add_declared(path, repository);
            }
        }

        let templates = charts.iter().map(|chart| chart.join("templates")).collect();
        kustomizations.retain(|folder| !is_within(folder, &templates));
        let graph = self.add_kustomizations(&kustomizations, folder, repository);
        let taken = graph.taken();

        for chart in &charts {
            if chart.parent().is_some_and(|parent| is_within(parent, &charts)) {
                self.skip(chart, "a chart inside another chart");
            } else if taken.contains(chart.as_path()) {
                self.skip(chart, "a chart that a kustomization renders");
            } else {
                self.add_chart(chart, None, repository);
            }
        }

        let sniffs: Vec<_> = files.par_iter().map(|file| sniff::sniff(file, repository)).collect();
        for (file, sniff) in files.into_iter().zip(sniffs) {
            if sniff.mentions_gitops {
                self.found.gitops_files.push(file.clone());
            }
            let is_claimed = taken.contains(file.as_path()) || is_within(&file, &charts) || is_within(&file, &declared);
            match sniff.look {
                Look::Other => {}
                _ if is_claimed => log::trace!("{}: a part of another target", repository::display(&file)),
                _ if is_within(&file, &kustomizations) => self.skip(&file, "no kustomization above it names it"),
                Look::Doubtful => self.skip(&file, "it looks like a tool's settings or a partial patch"),
                Look::Manifest => self.add_manifest(file, repository),
            }
        }
    }

    /// Adds the roots among `folders`.
    pub fn add_kustomizations(&mut self, folders: &BTreeSet<PathBuf>, named: &Path, repository: &Repository) -> Graph {
        let graph = Graph::new(folders, self.kustomizations, repository);
        let roots = graph.roots(folders, named, !self.settings.allow_network);
        let built = graph.below(roots.iter().map(|root| root.folder.as_path()));
        for folder in folders.iter().filter(|folder| !built.contains(folder.as_path())) {
            self.skip(folder, "a component, or part of one, that no kustomization uses");
        }
        roots.into_iter().for_each(|root| self.add_kustomization(root, repository));
        graph
    }

    fn add_manifest(&mut self, file: PathBuf, repository: &Repository) {
        let scope = ScopeKey::Folder(file.parent().unwrap_or(&file).to_owned());
        let name = repository::display(&file);
        if let Some(target) =
            self.add(name, "a manifest outside any kustomization or chart", Recipe::Files(vec![file]), repository)
        {
            target.scope = scope;
        }
    }

    /// The path itself, or the manifests below it.
    pub fn manifests_at(&self, path: &Path, repository: &Repository) -> Vec<PathBuf> {
        if !path.is_dir() {
            return vec![path.to_owned()];
        }
        let Listing { files, unreadable, .. } = walk::list(path, repository, &self.excludes);
        files
            .into_iter()
            .filter(|file| sniff::sniff(file, repository).look == Look::Manifest)
            .chain(unreadable)
            .collect()
    }
}

fn is_within(path: &Path, folders: &BTreeSet<PathBuf>) -> bool {
    !folders.is_empty() && path.ancestors().any(|above| folders.contains(above))
}
