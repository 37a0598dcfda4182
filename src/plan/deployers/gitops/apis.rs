//! Tells each chart of the custom resources that its cluster serves, as a controller does.
//!
//! A chart hears only of the groups that its templates mention. So planning renders few CRDs, and a new CRD leaves
//! the cached renders of other charts as they are.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::checkout::Checkout;
use super::tree::{EntryTree, Node};
use crate::common::model::{Recipe, ScopeKey, group_of};

pub fn serve(cluster: &mut EntryTree, checkout: &Checkout<'_>) {
    // What has led to other deployments stays as it was rendered.
    let holders: BTreeSet<_> = cluster.nodes.iter().filter_map(Node::parent).collect();
    let groups_of =
        |(position, node)| if holders.contains(&position) { BTreeSet::new() } else { asked_groups(node, checkout) };
    let asked: Vec<_> = cluster.nodes.par_iter().enumerate().map(groups_of).collect();
    let all_asked: BTreeSet<_> = asked.iter().flatten().collect();
    if all_asked.is_empty() {
        return;
    }
    let apis_of = |node: &Node| {
        let apis = checkout.renderer.defined_apis(&node.target, &node.inputs, &all_asked);
        apis.into_iter().map(|api| (node.target.scope.clone(), api)).collect::<Vec<_>>()
    };
    let served = checkout.renderer.map_targets(&cluster.nodes, |node| &node.target, apis_of);
    let served: BTreeSet<(ScopeKey, String)> = served.into_iter().flatten().collect();

    for (node, groups) in cluster.nodes.iter_mut().zip(&asked).filter(|(_, groups)| !groups.is_empty()) {
        let own = served.iter().filter(|(scope, api)| *scope == node.target.scope && groups.contains(group_of(api)));
        let api_versions: Vec<_> = own.map(|(_, api)| api.clone()).collect();
        if !api_versions.is_empty() {
            node.target = Arc::new(node.target.told_of(api_versions));
        }
    }
}

fn asked_groups(Node { target, deployer, .. }: &Node, checkout: &Checkout<'_>) -> BTreeSet<String> {
    let renderer = checkout.renderer;
    let charts = match &target.recipe {
        Recipe::Helm(release) if deployer.is_some() && !release.capabilities.are_all => vec![release.chart.clone()],
        Recipe::Kustomize(build) if target.is_synced_by_argo() && !build.capabilities.are_all => {
            renderer.kustomizations.inputs(target, build).charts.values().cloned().collect()
        }
        _ => Vec::new(),
    };
    charts.iter().flat_map(|chart| BTreeSet::clone(&renderer.charts.api_groups(chart, &target.repository))).collect()
}
