//! `dependsOn`: what an object waits for must exist, and must not wait for it.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::gitops::deployment::Deployer;
use crate::gitops::field::Field;
use crate::gitops::rules::DEPENDS_ON;
use crate::gitops::walk::{self, Node, Pending};
use crate::model::Severity;
use crate::syntax::suggest;

/// The label of each object that one waits for, with the field that names it.
pub fn dependencies(pending: &Pending) -> Vec<(String, Field<'_>)> {
    // A ResourceSet may wait for objects of any kind.
    let waits_for_its_kind = matches!(pending.kind, Deployer::Kustomization | Deployer::HelmRelease);
    let entries = Field::root(pending.object.root()).at("spec").at("dependsOn").items().into_iter();
    let label = |entry: &Field<'_>| {
        let namespace = entry.at("namespace").given().unwrap_or(&pending.namespace);
        walk::label(pending.object.kind(), namespace, entry.at("name").text())
    };
    entries.filter(|_| waits_for_its_kind).map(|entry| (label(&entry), entry.at("name"))).collect()
}

/// `deployed` pairs the position of a node with its owner. `may_exist` tells of a kind and a name
/// whether something else than the cluster's entry may deploy it.
pub fn check_order(nodes: &mut [Node], deployed: &[(usize, Pending)], may_exist: impl Fn(Deployer, &str) -> bool) {
    let is_opaque = |(node, owner): &(usize, Pending)| {
        let bundle = nodes[*node].target.rendered.get();
        let has_nothing =
            bundle.is_some_and(|bundle| bundle.sources.is_empty() && bundle.gaps.len() + bundle.problems.len() > 0);
        (owner.kind != Deployer::HelmRelease && (has_nothing || nodes[*node].is_withdrawn))
            || owner.label().contains("${")
    };
    let is_failed = |node: &Node| {
        node.parent.is_none() && node.target.rendered.get().is_some_and(|bundle| bundle.sources.is_empty())
    };
    let is_complete = !deployed.iter().any(is_opaque) && !nodes.iter().any(is_failed);

    let scopes: Vec<_> = deployed.iter().map(|(_, owner)| nodes[owner.node].target.scope.clone()).collect();
    let labels: Vec<_> = deployed.iter().map(|(_, owner)| owner.label()).collect();
    let positions: FxHashMap<_, _> = scopes.iter().zip(&labels).zip(0..).collect();
    let waits: Vec<_> = deployed.iter().map(|(_, owner)| dependencies(owner)).collect();
    let resolve = |waiter: usize, (label, name): &(String, Field<'_>)| {
        // What is applied by hand may get its namespace only then.
        let bare = walk::label(deployed[waiter].1.object.kind(), "", name.text());
        [label, &bare].into_iter().find_map(|label| positions.get(&(&scopes[waiter], label)).copied())
    };
    let edges: Vec<Vec<_>> =
        waits.iter().enumerate().map(|(waiter, all)| all.iter().map(|wait| resolve(waiter, wait)).collect()).collect();

    let mut is_reported = vec![false; deployed.len()];
    for (waiter, (node, owner)) in deployed.iter().enumerate() {
        for ((label, name), edge) in waits[waiter].iter().zip(&edges[waiter]) {
            let fault = match *edge {
                None if label.contains("${") => continue,
                // A folder of releases that stands alone is seldom all that its cluster has.
                None if owner.kind == Deployer::HelmRelease && may_exist(owner.kind, name.text()) => continue,
                None => {
                    let is_certain = is_complete && !may_exist(owner.kind, name.text());
                    let fault =
                        name.fault(&DEPENDS_ON, format!("it waits for {label}, which the cluster does not have"));
                    let suffix = format!("/{}", name.text());
                    let namesake =
                        labels.iter().find(|other| other.starts_with(owner.object.kind()) && other.ends_with(&suffix));
                    let meant =
                        namesake.map(String::as_str).or(suggest::nearest(label, labels.iter().map(String::as_str)));
                    let help = meant
                        .map_or("deploy that, or remove this entry".into(), |meant| format!("did you mean {meant}?"));
                    fault.help(help).severity(if is_certain { Severity::Error } else { Severity::Warning })
                }
                Some(_) if is_reported[waiter] => continue,
                Some(awaited) => {
                    let Some(circle) = route(&edges, awaited, waiter) else { continue };
                    circle.iter().for_each(|&member| is_reported[member] = true);
                    let names: Vec<_> =
                        [waiter].iter().chain(&circle).map(|&at| deployed[at].1.object.name()).collect();
                    let fault = name.fault(&DEPENDS_ON, format!("it waits for itself: {}", names.join(" -> ")));
                    fault.help("remove one of these dependsOn entries")
                }
            };
            nodes[*node].blame(fault);
        }
    }
}

/// The shortest way along `edges`, with both of its ends.
fn route(edges: &[Vec<Option<usize>>], from: usize, to: usize) -> Option<Vec<usize>> {
    let mut came_from = FxHashMap::from_iter([(from, None)]);
    let mut frontier = VecDeque::from([from]);
    while let Some(at) = frontier.pop_front() {
        if at == to {
            let mut route: Vec<_> = std::iter::successors(Some(to), |step| came_from[step]).collect();
            route.reverse();
            return Some(route);
        }
        for &next in edges[at].iter().flatten() {
            came_from.entry(next).or_insert_with(|| {
                frontier.push_back(next);
                Some(at)
            });
        }
    }
    None
}
