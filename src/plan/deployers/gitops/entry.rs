//! Where the clusters start: the targets with Flux or Argo CD objects that nothing else deploys.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::deployer::DeployerKind;
use super::leftovers;
use super::scan::Scan;
use crate::common::files::Files;
use crate::common::model::{Doubt, Unknown};
use crate::common::model::{Gap, Recipe, Render, ScopeKey, Target};
use crate::render::Renderer;
use crate::render::kustomize::kustomization_in;

/// A target that discovery found.
pub struct Candidate {
    pub target: Target,
    pub inputs: Arc<[PathBuf]>,
    pub render: Option<Render>,
    /// It was tried as an entry point and has no deployer, or it is a chart that nobody installs as it is.
    pub deploys_nothing: bool,
}

/// Targets that are taken to be applied to one cluster by hand.
pub struct EntryPoint {
    /// The folder or the file that the cluster is named after.
    pub place: PathBuf,
    /// Positions among the candidates.
    pub members: Vec<usize>,
    /// It has the layout of a Flux cluster, so that no other folder is expected to add to it.
    pub is_whole: bool,
}

/// The path that a build must read for a target to be a part of it.
pub fn anchor(target: &Target) -> Option<PathBuf> {
    match &target.recipe {
        Recipe::Kustomize(kustomize) => kustomization_in(&kustomize.folder, &target.repository.files),
        other => other.location().map(Path::to_owned),
    }
}

/// A file that the user named, or standard input, is only checked as objects.
pub fn may_be_deployed(target: &Target) -> bool {
    matches!(target.scope, ScopeKey::Folder(_)) || matches!(target.recipe, Recipe::Kustomize(_) | Recipe::Helm(_))
}

/// What a candidate's files hold. What sorts first is tried first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    Deployers,
    /// What only installs charts is likely to be deployed by something else.
    OnlyReleases,
}

impl Candidate {
    pub fn new(mut target: Target, renderer: &Renderer, scan: &Scan) -> Self {
        let inputs = renderer.inputs(&target);
        let mut deploys_nothing = false;
        if let Recipe::Helm(release) = &target.recipe
            && scan.among(&inputs).next().is_some()
        {
            let blank = leftovers::blank_value(release, &target.repository);
            deploys_nothing = blank.is_some() || release.has_installations();
            if let Some(value) = blank
                && !release.has_installations()
            {
                let reason =
                    format!("the chart leaves {value} blank, so what its defaults would deploy is not followed");
                target.remarks.gaps.push(Gap::new(reason, "give it its values under `targets` in kubevet.yaml"));
                let cause = "its user has yet to give it values";
                target.doubts.extend([Unknown::Additions, Unknown::Values].map(|unknown| Doubt::new(unknown, cause)));
            }
        }
        let awaits_variables = (scan.among(&inputs).flat_map(|scanned| &scanned.deployers))
            .any(|(kind, name, namespace)| kind.is_flux() && (name.contains("${") || namespace.contains("${")));
        if awaits_variables && !target.standing.is_certain() {
            leftovers::lacks_what_flux_adds(&mut target, leftovers::NOT_SUBSTITUTED);
        }
        Self { target, inputs, render: None, deploys_nothing }
    }

    fn location(&self) -> &Path {
        self.target.recipe.location().expect("standard input is no candidate")
    }

    fn folder(&self) -> &Path {
        match &self.target.scope {
            ScopeKey::Folder(folder) => folder,
            _ => self.location(),
        }
    }

    fn is_plain(&self) -> bool {
        matches!(self.target.recipe, Recipe::Files(_))
    }

    fn deployers<'a>(&'a self, scan: &'a Scan) -> impl Iterator<Item = &'a (DeployerKind, String, String)> {
        scan.among(&self.inputs).flat_map(|scanned| &scanned.deployers)
    }

    pub fn has_only_releases(&self, scan: &Scan) -> bool {
        self.content(scan) == Some(Content::OnlyReleases)
    }

    fn content(&self, scan: &Scan) -> Option<Content> {
        if self.deploys_nothing {
            return None;
        }
        let is_chart = matches!(self.target.recipe, Recipe::Helm(_));
        let may_deploy = is_chart && scan.among(&self.inputs).any(|scanned| scanned.is_template);
        if may_deploy || self.deployers(scan).any(|(kind, ..)| *kind != DeployerKind::HelmRelease) {
            return Some(Content::Deployers);
        }
        self.deployers(scan).next().map(|_| Content::OnlyReleases)
    }
}

/// The entry points to follow next; none when no candidate can deploy anything. A candidate in a folder
/// that another names waits, since following that one will most likely deploy it.
pub fn next(candidates: &[Candidate], scan: &Scan, files: &Files) -> Vec<EntryPoint> {
    let mut claims = FxHashMap::<&Path, BTreeSet<usize>>::default();
    for (position, candidate) in candidates.iter().enumerate().filter(|(_, candidate)| !candidate.deploys_nothing) {
        for claim in scan.among(&candidate.inputs).flat_map(|scanned| &scanned.claims) {
            claims.entry(claim).or_default().insert(position);
        }
    }
    let is_claimed = |position: usize| {
        let mut claimers = candidates[position].location().ancestors().filter_map(|above| claims.get(above)).flatten();
        claimers.any(|&claimer| claimer != position)
    };
    let turns: Vec<_> = (candidates.iter().enumerate())
        .map(|(position, candidate)| candidate.content(scan).map(|content| (content, is_claimed(position))))
        .collect();
    let Some(&first) = turns.iter().flatten().min() else { return Vec::new() };
    let (_, are_all_claimed) = first;
    let starters: Vec<_> = (0..candidates.len()).filter(|&position| turns[position] == Some(first)).collect();

    let has_flux = |position: &&usize| candidates[**position].deployers(scan).any(|(kind, ..)| kind.is_flux());
    let flux_folders: BTreeSet<_> = starters.iter().filter(has_flux).map(|&at| candidates[at].folder()).collect();
    let clusters: BTreeSet<_> = flux_folders.iter().filter_map(|folder| cluster_folder(folder, files)).collect();
    let divided = divided_clusters(&starters, candidates, scan);
    let mut groups = BTreeMap::<(&Path, bool), Vec<usize>>::new();
    let alone = |at: usize| EntryPoint { place: candidates[at].location().into(), members: vec![at], is_whole: false };
    let mut entries = Vec::new();
    for (position, candidate) in candidates.iter().enumerate() {
        let is_starter = turns[position] == Some(first);
        let is_chart = matches!(candidate.target.recipe, Recipe::Helm(_));
        let may_join = is_starter || are_all_claimed || !is_claimed(position);
        let enclosing =
            |folders: &BTreeSet<&Path>| candidate.folder().ancestors().find(|above| folders.contains(above));
        let cluster = enclosing(&clusters).map(|it| (it, true)).or_else(|| Some((enclosing(&divided)?, false)));
        let is_beside_flux = flux_folders.contains(candidate.folder());
        if let Some(cluster) = cluster
            && may_join
            && !is_chart
        {
            groups.entry(cluster).or_default().push(position);
        } else if candidate.is_plain() && (is_starter || (may_join && is_beside_flux)) {
            groups.entry((candidate.folder(), false)).or_default().push(position);
        } else if is_starter {
            entries.push(alone(position));
        }
    }
    for ((place, is_whole), mut members) in groups {
        // A stale copy of one file does not make a cluster of each of the others.
        let copies: Vec<_> = members.iter().copied().filter(|&at| is_copy(at, &members, candidates, scan)).collect();
        if members.len() > 2 * copies.len() {
            members.retain(|member| !copies.contains(member));
            entries.extend(copies.into_iter().filter(|&copy| turns[copy].is_some()).map(alone));
        }
        if has_alternatives(&members, candidates, scan) {
            entries.extend(members.into_iter().filter(|&member| turns[member].is_some()).map(alone));
        } else {
            entries.push(EntryPoint { place: place.into(), members, is_whole });
        }
    }
    entries
}

/// The folder that `flux bootstrap` was given, or one that is named as a cluster's usually is.
fn cluster_folder<'a>(folder: &'a Path, files: &Files) -> Option<&'a Path> {
    let is_bootstrapped = |above: &&Path| files.is_file(&above.join("flux-system/gotk-sync.yaml"));
    let own = if folder.ends_with("flux-system") { folder.parent()? } else { folder };
    let is_usual = own.ends_with("cluster") || is_in_clusters(own);
    folder.ancestors().find(is_bootstrapped).or(is_usual.then_some(own))
}

fn is_in_clusters(folder: &Path) -> bool {
    folder.parent().is_some_and(|parent| parent.ends_with("clusters"))
}

/// The folders in a `clusters/NAME` may each be a cluster, as regions are. They are parts of one if one waits for another.
fn divided_clusters<'a>(starters: &[usize], candidates: &'a [Candidate], scan: &Scan) -> BTreeSet<&'a Path> {
    let mut by_cluster = BTreeMap::<_, Vec<_>>::new();
    for &starter in starters {
        if let Some(cluster) = candidates[starter].folder().parent().filter(|parent| is_in_clusters(parent)) {
            by_cluster.entry(cluster).or_default().push(starter);
        }
    }
    by_cluster.retain(|_, parts| {
        let parts_at = || parts.iter().map(|&part| &candidates[part]);
        let mut homes = FxHashMap::<&str, BTreeSet<&Path>>::default();
        for part in parts_at() {
            part.deployers(scan).for_each(|(_, name, _)| _ = homes.entry(name).or_default().insert(part.folder()));
        }
        let waits_for_another = |part: &Candidate| {
            let mut awaited = scan.among(&part.inputs).flat_map(|scanned| &scanned.awaited);
            awaited.any(|name| homes.get(name.as_str()).is_some_and(|homes| !homes.contains(part.folder())))
        };
        parts_at().any(waits_for_another) && !has_alternatives(parts, candidates, scan)
    });
    by_cluster.into_keys().collect()
}

/// Whether two members define the same object to deploy others, as two clusters' files would.
fn has_alternatives(members: &[usize], candidates: &[Candidate], scan: &Scan) -> bool {
    let mut definers = FxHashMap::default();
    members.iter().any(|&member| {
        let mut deployers = candidates[member].deployers(scan);
        deployers.any(|deployer| *definers.entry(deployer).or_insert(member) != member)
    })
}

/// Whether an earlier member defines the same objects, and they deploy the same folders.
fn is_copy(member: usize, members: &[usize], candidates: &[Candidate], scan: &Scan) -> bool {
    let claims = |at: usize| scan.among(&candidates[at].inputs).flat_map(|scanned| &scanned.claims);
    let is_alike = |other: usize| {
        candidates[other].deployers(scan).eq(candidates[member].deployers(scan)) && claims(other).eq(claims(member))
    };
    claims(member).next().is_some() && members.iter().any(|&other| other < member && is_alike(other))
}
