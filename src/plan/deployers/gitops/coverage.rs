//! What the clusters account for, so that nothing is checked twice, and what of them was asked for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::deployer::DeployerKind;
use super::draft::DeployedFrom;
use super::tree::{Dropped, EntryTree, Node};
use super::{deployer, entry};
use crate::common::model::{Doubt, Recipe, Target, Unknown};
use crate::text::memo::ByAddress;

/// The cluster of a node, and the node, as positions.
type Address = (usize, usize);

#[derive(Default)]
pub struct Coverage {
    /// The paths that deployments read, each with positions in `readers`.
    read: FxHashMap<PathBuf, Vec<usize>>,
    /// Nodes that build one folder alike share their list of inputs, and are one group here.
    readers: Vec<Vec<Address>>,
    /// The paths that they pass over, with all that lies below.
    passed_over: FxHashSet<PathBuf>,
    /// The folders of the deployments that cannot be followed, and whether a plugin is the cause.
    unfollowed: FxHashMap<PathBuf, bool>,
}

impl Coverage {
    pub fn of(clusters: &[EntryTree]) -> Self {
        let (mut coverage, mut groups) = (Self::default(), FxHashMap::default());
        for (number, cluster) in clusters.iter().enumerate() {
            for (position, node) in cluster.nodes.iter().enumerate().filter(|(_, node)| node.deployer.is_some()) {
                let group = *groups.entry(ByAddress(node.inputs.clone())).or_insert(coverage.readers.len());
                if group == coverage.readers.len() {
                    coverage.readers.push(Vec::new());
                    for input in node.inputs.iter() {
                        coverage.read.entry(input.clone()).or_default().push(group);
                    }
                }
                coverage.readers[group].push((number, position));
                coverage.passed_over.extend(node.passed_over.iter().cloned());
                // The root holds much else besides.
                for folder in unfollowed_folders(node).into_iter().filter(|it| it != node.target.repository.root()) {
                    *coverage.unfollowed.entry(folder).or_default() |= node.target.doubts.has(&Unknown::LaterSteps);
                }
            }
        }
        coverage
    }

    /// Drops each member of an entry point that turned out to be deployed: with all that descends from
    /// it if another cluster deploys it, and alone if its own does. The result covers the entry points too.
    pub fn settle(clusters: &mut [EntryTree]) -> Self {
        let mut coverage = Self::of(clusters);
        let mut is_gone: Vec<_> = clusters.iter().map(|cluster| vec![false; cluster.nodes.len()]).collect();
        for (number, cluster) in clusters.iter_mut().enumerate().rev() {
            for (position, node) in cluster.nodes.iter_mut().enumerate() {
                if let Some(parent) = node.parent() {
                    is_gone[number][position] = is_gone[number][parent];
                } else if let Some(anchor) = entry::anchor(&node.target) {
                    let groups = coverage.read.get(&anchor).map_or(&[][..], Vec::as_slice);
                    let readers = || groups.iter().flat_map(|&group| &coverage.readers[group]);
                    is_gone[number][position] = readers().any(|&(other, at)| other != number && !is_gone[other][at]);
                    if readers().any(|&(other, _)| other == number) {
                        node.dropped = Some(Dropped::Deployed);
                    }
                    coverage.read.entry(anchor).or_default();
                }
                if is_gone[number][position] {
                    node.dropped = Some(Dropped::Deployed);
                }
            }
        }
        coverage
    }

    /// A target is checked on its own if its deployment cannot be followed, though the controller would add to it.
    pub fn mark_if_unfollowed(&self, target: &mut Target) {
        let mut above = target.recipe.location().into_iter().flat_map(Path::ancestors);
        if let Some(&awaits_plugin) = above.find_map(|folder| self.unfollowed.get(folder)) {
            let cause = "its deployment cannot be followed, so it lacks what that adds";
            target.doubts.add(Doubt::new(Unknown::Additions, cause));
            if awaits_plugin {
                target.doubts.add(Doubt::new(Unknown::LaterSteps, "a plugin prepares its folder"));
            }
            if matches!(target.recipe, Recipe::Helm(_)) {
                target.doubts.add(Doubt::new(Unknown::Values, cause));
            }
            if !target.standing.is_certain() {
                target.doubts.add(Doubt::new(Unknown::Templating, cause));
            }
            target.remarks.notes.push(cause.into());
        }
    }

    pub fn has(&self, target: &Target) -> bool {
        entry::anchor(target).is_some_and(|anchor| {
            self.read.contains_key(&anchor) || anchor.ancestors().any(|above| self.passed_over.contains(above))
        })
    }
}

fn unfollowed_folders(node: &Node) -> Vec<PathBuf> {
    match (&node.target.recipe, &node.origin, &node.deployer) {
        (Recipe::Nothing(_), DeployedFrom::Folder(folder), _) => vec![folder.clone()],
        (Recipe::Nothing(_), DeployedFrom::Remote(_), _) => Vec::new(),
        (Recipe::Nothing(_), _, Some(set)) if set.kind == DeployerKind::ApplicationSet => {
            deployer::altered_folders(set, &node.target.repository)
        }
        _ => Vec::new(),
    }
}

/// The targets of the clusters. Where only some folders were asked for: those that read a file in
/// them, and all that is deployed by objects in them.
pub fn select(clusters: Vec<EntryTree>, folders: Option<&Vec<PathBuf>>) -> Vec<Arc<Target>> {
    let is_asked = |path: &Path| folders.is_none_or(|folders| folders.iter().any(|folder| path.starts_with(folder)));
    let (mut targets, mut partial_scopes) = (Vec::new(), BTreeSet::new());
    for cluster in clusters {
        let mut is_within = Vec::new();
        for node in cluster.nodes {
            let is_in_folder = matches!(&node.origin, DeployedFrom::Folder(folder) if is_asked(folder));
            let is_wanted = is_in_folder
                || node.parent().is_some_and(|parent| is_within[parent])
                || owner_file(&node.target).is_some_and(|file| is_asked(&file));
            is_within.push(is_wanted);
            if let Some(dropped) = node.dropped {
                log::debug!("{}: passed over, since {dropped}", node.target.name);
            } else if is_wanted || node.inputs.iter().any(|input| is_asked(input)) {
                targets.push(node.target);
            } else {
                log::debug!("{}: passed over, since it reads nothing in the named folders", node.target.name);
                partial_scopes.insert(node.target.scope.clone());
            }
        }
    }
    for target in targets.iter_mut().filter(|target| partial_scopes.contains(&target.scope)) {
        Arc::make_mut(target).lacks_neighbours = true;
    }
    targets
}

fn owner_file(target: &Target) -> Option<PathBuf> {
    deployer::file_of(&target.owner.as_ref()?.object, &target.repository)
}
