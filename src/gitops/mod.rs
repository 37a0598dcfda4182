//! Follows Flux and Argo CD from the folders of a repository to what each cluster is given.

mod argo;
mod charts;
mod checkout;
mod coverage;
mod deployment;
mod entry;
mod field;
mod flux;
mod rules;
mod scan;
mod walk;

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use rules::RULES;

use crate::config::Settings;
use crate::discover::{self, Discovered, Excludes};
use crate::model::{Fatal, Target};
use crate::render::Renderer;
use crate::repository::{self, Repository};
use checkout::Checkout;
use coverage::Coverage;
use deployment::Deployer;
use entry::Candidate;
use scan::Scan;
use walk::{Cluster, Walker};

/// The targets of a run: what controllers deploy, and what discovery found that none deploys.
pub fn plan(found: Discovered, renderer: &Renderer<'_>, settings: &Settings) -> Result<Vec<Arc<Target>>, Fatal> {
    let Discovered { mut targets, gitops_files, searched, .. } = found;
    let mut planned = Vec::new();
    let mut repositories = Vec::new();
    for target in targets.iter().filter(|target| entry::was_searched_for(target)) {
        if !repositories.contains(&target.repository) {
            repositories.push(target.repository.clone());
        }
    }
    for repository in repositories {
        // A subfolder is deployed by objects that lie outside it.
        let root = [repository.root().to_owned()];
        let is_partial = !searched.iter().any(|folder| root[0].starts_with(folder));
        let mut scan = Scan::new(&gitops_files, &repository);
        let mut whole = None;
        if is_partial && scan::any_below(&root[0], &searched) {
            let found = discover::discover(&root, settings)?;
            scan = Scan::new(&found.gitops_files, &repository);
            whole = Some(found.targets);
        }
        if scan.is_empty() {
            continue;
        }
        let excludes = Excludes::new(settings)?;
        let is_here = |target: &mut Target| target.repository == repository && entry::was_searched_for(target);
        let asked: Vec<_> = targets.extract_if(.., is_here).collect();
        let checkout = Checkout::new(repository, settings, &excludes, renderer);
        let walker = Walker { checkout: &checkout, renderer, scan: &scan };
        let (mut clusters, others) = match whole {
            Some(whole) => (follow_all(whole, walker).0, asked),
            None => follow_all(asked, walker),
        };
        let coverage = Coverage::settle(&mut clusters);
        let is_declared = |target: &Target| {
            settings.targets.iter().any(|declared| Some(declared.path.as_path()) == entry::location(target))
        };
        for mut target in others.into_iter().filter(|target| is_declared(target) || !coverage.has(target)) {
            if substitutes(&clusters) {
                let inputs = renderer.inputs(&target);
                mark_unsubstituted(&mut target, &inputs);
            }
            targets.push(target);
        }
        planned.extend(coverage::select(clusters, is_partial.then_some(&searched)));
    }
    planned.extend(targets.into_iter().map(Arc::new));
    Ok(planned)
}

/// Follows every entry point. Also returns the targets that are in none; some may be deployed.
fn follow_all(targets: Vec<Target>, walker: Walker<'_>) -> (Vec<Cluster>, Vec<Target>) {
    let candidate = |target: Target| Candidate { inputs: walker.renderer.inputs(&target), target, is_inert: false };
    let mut candidates: Vec<_> = targets.into_par_iter().map(candidate).collect();
    let (mut clusters, mut others, mut names) = (Vec::new(), Vec::new(), FxHashSet::default());
    loop {
        let entries = entry::next(&candidates, walker.scan);
        if entries.is_empty() {
            others.extend(candidates.into_iter().map(|candidate| candidate.target));
            return (clusters, others);
        }
        let is_unsubstituted = substitutes(&clusters);
        let mut slots: Vec<_> = candidates.into_iter().map(Some).collect();
        let mut groups = Vec::new();
        for entry in entries {
            let members: Vec<_> = entry.members.iter().filter_map(|&member| slots[member].take()).collect();
            let name = cluster_name(&entry, &members[0].target, &walker.checkout.repository, &mut names);
            groups.push((name, members, entry.is_whole));
        }
        candidates = slots.into_iter().flatten().collect();

        groups.par_iter_mut().flat_map(|(_, members, _)| members).for_each(|member| {
            if is_unsubstituted {
                mark_unsubstituted(&mut member.target, &member.inputs);
            }
            if walker.may_deploy(&member.target, &member.inputs) {
                walker.render(&member.target);
            }
            member.is_inert = !walk::objects(&member.target).any(|object| Deployer::of(&object).is_some());
        });
        let inert = groups.extract_if(.., |(_, members, _)| members.iter().all(|member| member.is_inert));
        candidates.extend(inert.flat_map(|(_, members, _)| members));
        let first = clusters.len();
        clusters
            .par_extend(groups.into_par_iter().map(|(name, members, is_whole)| walker.follow(name, members, is_whole)));
        let coverage = Coverage::of(&clusters[first..]);
        let deployed = candidates.extract_if(.., |candidate| coverage.has(&candidate.target));
        others.extend(deployed.map(|candidate| candidate.target));
    }
}

/// The entry's path in the repository, unless another cluster has that name.
fn cluster_name(
    entry: &entry::Entry,
    first: &Target,
    repository: &Repository,
    taken: &mut FxHashSet<String>,
) -> String {
    let name = repository::relative(&entry.place, repository.root());
    if taken.insert(name.clone()) { name } else { format!("{name} ({})", first.name) }
}

fn substitutes(clusters: &[Cluster]) -> bool {
    clusters.iter().flat_map(|cluster| &cluster.nodes).any(|node| node.target.substitution.is_some())
}

/// Where Flux substitutes variables, a folder that no cluster deploys today was most likely written for it.
fn mark_unsubstituted(target: &mut Target, inputs: &[PathBuf]) {
    if target.planned.is_none() && scan::any_input(inputs, &target.repository, |text| text.contains("${")) {
        let planned = target.planned.get_or_insert_default();
        planned.is_fragment = true;
        planned.notes.push("no cluster deploys it, so its variables are not substituted".into());
    }
}
