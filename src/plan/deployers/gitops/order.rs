//! Flux's `dependsOn`, as edges between targets. What an object waits for must exist, and must not wait for it.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::deployer::{self, Deployer, DeployerKind};
use super::field::Field;
use super::rules::DEPENDS_ON;
use super::tree::{EntryTree, Node};
use crate::common::model::{Fault, Gap, Severity, Wait};
use crate::common::model::{Help, Suggestion};
use crate::text::syntax::suggest;

/// The labels of the deployers that a script or a pipeline applies, and of those below them.
pub fn applied_by_steps(tree: &EntryTree) -> impl Iterator<Item = String> {
    let is_applied = move |position| tree.ancestry(position).last().is_some_and(|top| top.target.step.is_some());
    tree.deployers().filter(move |(position, _)| is_applied(*position)).map(|(_, deployer)| deployer.awaited_as())
}

/// Fills in the cluster's `waits`, and gives each target the faults of its `dependsOn`. `may_exist` tells of
/// a kind and a name whether something else than the cluster's entry point may deploy it.
/// `applied` is what steps apply from outside every cluster's folder, and so maybe to this cluster.
pub fn connect(
    cluster: &mut EntryTree,
    applied: Option<&FxHashSet<String>>,
    may_exist: impl Fn(DeployerKind, &str) -> bool,
) {
    let nodes = &cluster.nodes;
    let deployed: Vec<_> =
        cluster.deployers().map(|(position, deployer)| (position, deployer, deployer.awaited_as())).collect();
    let scope_of = |deployer: &Deployer| &nodes[deployer.holder].target.scope;
    let positions: FxHashMap<_, _> =
        deployed.iter().map(|(position, deployer, label)| ((scope_of(deployer), label.as_str()), *position)).collect();
    let labels: Vec<_> = deployed.iter().map(|(_, _, label)| label.as_str()).collect();
    let is_all_known = cluster.has_all_deployers();

    // For each node, the nodes that it waits for, each with the field that says so.
    let mut edges = vec![Vec::new(); nodes.len()];
    let (mut faults, mut waits, mut unsure) = (Vec::new(), Vec::new(), Vec::new());
    for &(waiter, deployer, _) in &deployed {
        for (label, name) in deployer.dependencies() {
            // What is applied by hand may get its namespace only then.
            let bare = deployer::label(deployer.object.kind(), "", name.text());
            if let Some(&awaited) =
                [&label, &bare].iter().find_map(|it| positions.get(&(scope_of(deployer), it.as_str())))
            {
                waits.push(Wait { waiter: nodes[waiter].target.id, awaited: nodes[awaited].target.id });
                edges[waiter].push((awaited, name));
                continue;
            }
            if applied.is_some_and(|applied| applied.contains(&label)) {
                unsure.push(waiter);
                continue;
            }
            let may_exist = may_exist(deployer.kind, name.text());
            // A folder of releases that stands alone is seldom all that its cluster has.
            if label.contains("${") || (may_exist && deployer.kind == DeployerKind::HelmRelease) {
                continue;
            }
            let severity = if is_all_known && !may_exist { Severity::Error } else { Severity::Warning };
            faults.push((waiter, absent(deployer, &label, &name, &labels).severity(severity)));
        }
    }
    faults.extend(circles(nodes, &edges));
    cluster.waits = waits;
    cluster.report(faults);
    unsure.dedup();
    for waiter in unsure {
        let reason = "`dependsOn` entries for objects that a script or a pipeline applies";
        let gap = Gap::new(reason, "make sure that the step runs for this cluster");
        Arc::make_mut(&mut cluster.nodes[waiter].target).remarks.gaps.push(gap);
    }
}

fn absent(waiter: &Deployer, label: &str, name: &Field<'_>, labels: &[&str]) -> Fault {
    let suffix = format!("/{}", name.text());
    let namesake = labels.iter().find(|other| other.starts_with(waiter.object.kind()) && other.ends_with(&suffix));
    let meant = namesake.copied().or_else(|| suggest::nearest(label, labels.iter().copied()));
    let help = Help::either(meant.map(Suggestion::refer_to), "deploy that, or remove this entry");
    name.fault(&DEPENDS_ON, format!("it waits for {label}, which the cluster does not have")).help(help)
}

/// One fault for each circle, on its first member.
fn circles(nodes: &[Node], edges: &[Vec<(usize, Field<'_>)>]) -> Vec<(usize, Fault)> {
    let (mut faults, mut is_reported) = (Vec::new(), vec![false; nodes.len()]);
    for waiter in never_ready(edges) {
        for (awaited, field) in &edges[waiter] {
            if !is_reported[waiter]
                && let Some(circle) = route(edges, *awaited, waiter)
            {
                let mut names = Vec::new();
                for &member in [waiter].iter().chain(&circle) {
                    is_reported[member] = true;
                    names.extend(nodes[member].deployer.iter().map(|deployer| deployer.object.name()));
                }
                let fault = field.fault(&DEPENDS_ON, format!("it waits for itself: {}", names.join(" -> ")));
                faults.push((waiter, fault.help("remove one of these dependsOn entries")));
            }
        }
    }
    faults
}

/// The nodes that are in a circle or wait for one, so that no other needs a search.
fn never_ready(edges: &[Vec<(usize, Field<'_>)>]) -> Vec<usize> {
    let mut waiters = vec![Vec::new(); edges.len()];
    for (waiter, awaited) in edges.iter().enumerate() {
        awaited.iter().for_each(|(awaited, _)| waiters[*awaited].push(waiter));
    }
    let mut open: Vec<_> = edges.iter().map(Vec::len).collect();
    let mut ready: Vec<_> = (0..edges.len()).filter(|&node| open[node] == 0).collect();
    while let Some(node) = ready.pop() {
        for &waiter in &waiters[node] {
            open[waiter] -= 1;
            ready.extend((open[waiter] == 0).then_some(waiter));
        }
    }
    (0..edges.len()).filter(|&node| open[node] > 0).collect()
}

/// The shortest way along `edges`, with both of its ends.
fn route(edges: &[Vec<(usize, Field<'_>)>], from: usize, to: usize) -> Option<Vec<usize>> {
    let mut came_from = FxHashMap::from_iter([(from, None)]);
    let mut frontier = VecDeque::from([from]);
    while let Some(at) = frontier.pop_front() {
        if at == to {
            let mut route: Vec<_> = std::iter::successors(Some(to), |step| came_from[step]).collect();
            route.reverse();
            return Some(route);
        }
        for &(next, _) in &edges[at] {
            came_from.entry(next).or_insert_with(|| {
                frontier.push_back(next);
                Some(at)
            });
        }
    }
    None
}
