//! Follows Flux and Argo CD from the folders of a repository to what each cluster is given.
//!
//! `scan` finds the files that mention their kinds. `entry` picks the entry points among the discovered targets, and
//! `walk` renders each and queues the deployers in it. `flux` and `argo` turn a deployer into drafts, which the walk makes
//! targets of and renders in turn. Then `order` adds the `dependsOn` edges, `flux::wiring` and `argo::project` check
//! what the deployers name, `apis` tells charts of the cluster's CRDs, and `coverage` drops what a cluster accounts for.

mod apis;
mod argo;
mod charts;
mod checkout;
mod coverage;
mod deployer;
mod draft;
mod entry;
mod field;
mod flux;
mod inventory;
mod leftovers;
mod order;
mod releases;
mod rules;
mod scan;
mod schedule;
mod templates;
mod tree;
mod walk;
mod widening;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use draft::ANY_COMMIT;
pub use releases::Skipping;
pub use rules::RULES;

use crate::common::files;
use crate::common::model::{Doubt, Fatal, Standing, Target, Unknown, Wait};
use crate::plan::discover::{self, Discovered};
use crate::render::Renderer;
use crate::render::replay::Schemas;
use checkout::Checkout;
use coverage::Coverage;
use deployer::DeployerKind;
use entry::Candidate;
use leftovers::{DeployedCharts, FluxEdits};
use scan::Scan;
use tree::EntryTree;

/// What controllers deploy, and then the targets that discovery found and that none deploys.
pub fn follow(
    found: Discovered,
    renderer: &Renderer,
    skipping: &Skipping<'_>,
) -> Result<(Vec<Arc<Target>>, Vec<Wait>), Fatal> {
    let Discovered { mut targets, gitops_files, searched, .. } = found;
    let (mut deployed, mut waits, mut repositories) = (Vec::new(), Vec::new(), Vec::new());
    for target in &targets {
        if entry::may_be_deployed(target) && !repositories.contains(&target.repository) {
            repositories.push(target.repository.clone());
        }
    }
    skipping.note_charts(&targets);
    for repository in repositories {
        // A subfolder is deployed by objects that lie outside it.
        let root = [repository.root().to_owned()];
        let is_subfolder = !searched.iter().any(|folder| root[0].starts_with(folder));
        let mut scan = Scan::new(&gitops_files, &repository);
        let mut whole = None;
        if is_subfolder && scan::any_below(&repository, &searched) {
            log::debug!("searching the whole repository, since Flux or Argo CD objects lie outside the named folders");
            let mut found = discover::discover(&root, &renderer.kustomizations)?;
            let named = targets.iter().filter(|target| target.standing == Standing::Named);
            let named: FxHashSet<_> = named.filter_map(|target| target.recipe.location()).collect();
            for target in &mut found.targets {
                if target.recipe.location().is_some_and(|place| named.contains(place)) {
                    target.standing = Standing::Named;
                }
            }
            scan = Scan::new(&found.gitops_files, &repository);
            found.targets.retain(entry::may_be_deployed);
            skipping.note_charts(&found.targets);
            whole = Some(found.targets);
        }
        if scan.is_empty() {
            continue;
        }
        let is_here = |target: &mut Target| target.repository == repository && entry::may_be_deployed(target);
        let asked: Vec<_> = targets.extract_if(.., is_here).collect();
        let checkout = Checkout::new(repository, renderer, skipping)?;
        let (mut clusters, others) = match whole {
            Some(whole) => (follow_all(whole, &checkout, &scan).0, asked),
            None => follow_all(asked, &checkout, &scan),
        };
        let coverage = Coverage::settle(&mut clusters);
        let (flux_edits, charts) =
            (FluxEdits::of(&clusters, &scan), DeployedCharts::of(&clusters, &scan, &renderer.kustomizations));
        for mut target in others {
            let is_declared = checkout.settings.targets.iter().any(|it| Some(&*it.path) == target.recipe.location());
            if coverage.has(&target) && !is_declared {
                log::debug!("{}: passed over, since a cluster's deployment accounts for it", target.name);
                continue;
            }
            coverage.mark_if_unfollowed(&mut target);
            if target.step.is_none() {
                flux_edits.mark(&mut target, |target| renderer.inputs(target));
            }
            charts.mark(&mut target);
            targets.push(target);
        }
        waits.extend(clusters.iter().flat_map(|cluster| &cluster.waits));
        deployed.extend(coverage::select(clusters, is_subfolder.then_some(&searched)));
    }
    deployed.extend(targets.into_iter().map(Arc::new));
    Ok((deployed, waits))
}

/// Follows every entry point. Also returns the targets that are in none; some may be deployed.
fn follow_all(targets: Vec<Target>, checkout: &Checkout<'_>, scan: &Scan) -> (Vec<EntryTree>, Vec<Target>) {
    // Test data and the like start no cluster.
    let (targets, mut others): (Vec<_>, _) =
        targets.into_iter().partition(|it| !matches!(it.standing, Standing::Apart(_)));
    let mut candidates: Vec<_> =
        targets.into_par_iter().with_max_len(8).map(|it| Candidate::new(it, checkout.renderer, scan)).collect();
    let (mut clusters, mut applied) = (Vec::new(), FxHashSet::default());
    // A chart's own name is kept for its defaults, so that each of its installations has the name of its values file.
    let defaults = candidates.iter().filter(|it| it.deploys_nothing).filter_map(|it| it.target.recipe.location());
    let mut names: FxHashSet<_> = defaults.map(|chart| files::relative(chart, checkout.repository.root())).collect();
    loop {
        let entries = entry::next(&candidates, scan, &checkout.repository.files);
        if entries.is_empty() {
            others.extend(candidates.into_iter().map(|candidate| candidate.target));
            return (clusters, others);
        }
        let mut slots: Vec<_> = candidates.into_iter().map(Some).collect();
        let mut groups = Vec::new();
        for entry in entries {
            let mut members: Vec<_> = entry.members.iter().filter_map(|&member| slots[member].take()).collect();
            // Where there are clusters, releases that none of them deploys are not applied by hand.
            let is_leftover = !clusters.is_empty() && members.iter().any(|member| member.has_only_releases(scan));
            for member in members.iter_mut().filter(|member| member.target.standing == Standing::Found) {
                if entry.is_whole {
                    member.target.standing = Standing::Deployed;
                } else if is_leftover {
                    member.target.standing = Standing::Leftover;
                    member.target.doubts.add(Doubt::not_deployed(Unknown::LaterSteps));
                }
            }
            let mut name = files::relative(&entry.place, checkout.repository.root());
            if !names.insert(name.clone()) {
                name = format!("{name} ({})", members[0].target.name);
            }
            groups.push((name, members, entry.is_whole));
        }
        candidates = slots.into_iter().flatten().collect();

        let flux_edits = FluxEdits::of(&clusters, scan);
        let members = groups.iter_mut().flat_map(|(_, members, _)| members).collect();
        let members = checkout.renderer.longest_first(members, |member: &&mut Candidate| &member.target);
        members.into_iter().par_bridge().for_each(|member| {
            flux_edits.mark(&mut member.target, |_| member.inputs.clone());
            member.render = walk::render_if_deploying(&member.target, &member.inputs, checkout, scan);
            let mut objects = member.render.iter().flat_map(|render| Schemas::Skipped.objects(render));
            member.deploys_nothing = !objects.any(|object| DeployerKind::of(&object).is_some());
        });
        let idle = groups.extract_if(.., |(_, members, _)| members.iter().all(|member| member.deploys_nothing));
        candidates.extend(idle.flat_map(|(_, members, _)| members));
        let first = clusters.len();
        let follow = |(name, members, is_whole)| (walk::follow(name, members, checkout, scan), is_whole);
        let trees: Vec<(EntryTree, bool)> = groups.into_par_iter().with_max_len(1).map(follow).collect();
        for (tree, _) in trees.iter().filter(|(_, is_whole)| !is_whole) {
            applied.extend(order::applied_by_steps(tree));
        }
        clusters.par_extend(trees.into_par_iter().with_max_len(1).map(|(mut cluster, is_whole)| {
            let is_set_up_elsewhere = flux::wiring::is_set_up_elsewhere(&cluster);
            order::connect(&mut cluster, is_whole.then_some(&applied), |kind, name| {
                (!is_whole && scan.defines(kind, name)) || (is_set_up_elsewhere && kind == DeployerKind::Kustomization)
            });
            flux::wiring::check(&mut cluster, is_whole, checkout.settings);
            argo::project::check(&mut cluster, scan, checkout);
            apis::serve(&mut cluster, checkout);
            cluster
        }));
        let coverage = Coverage::of(&clusters[first..]);
        let deployed = candidates.extract_if(.., |candidate| coverage.has(&candidate.target));
        others.extend(deployed.map(|candidate| candidate.target));
        candidates.iter_mut().for_each(|candidate| coverage.mark_if_unfollowed(&mut candidate.target));
    }
}
