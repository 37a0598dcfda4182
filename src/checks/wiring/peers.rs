//! The parts of a NetworkPolicy that can match nothing: a label that the Namespace lacks, a port name that no pod has.

use super::neighbours::Neighbours;
use super::rules::NETWORK_POLICY;
use crate::checks::links::Kind;
use crate::checks::{Cursor, quoted};
use crate::common::model::{Fault, ObjectId, Suggestion};
use crate::common::show::text::some_of;
use crate::kubernetes::workload::{declared_ports, pod_of};

/// The API server gives every Namespace this label.
const OWN_NAME: &str = "kubernetes.io/metadata.name";

/// A policy for more workloads than this is written for whatever they may have.
const MAX_READ: usize = 8;

/// A selector that tries to choose a Namespace by its name, with a label that the Namespace does not have.
pub fn namespace_labels(near: &Neighbours<'_>, _: ObjectId, root: Cursor<'_>) {
    let peers = |direction, side| root.at("spec").at(direction).items().flat_map(move |rule| rule.at(side).items());
    for peer in peers("ingress", "from").chain(peers("egress", "to")) {
        let labels = peer.at("namespaceSelector").at("matchLabels").entries();
        for (key, field) in
            labels.filter(|(key, _)| *key != OWN_NAME && (key.ends_with("name") || key.ends_with("namespace")))
        {
            let namesakes = near.cluster.namesakes(Kind::Namespace, field.text());
            let found: Vec<_> = namesakes.into_iter().filter_map(|id| near.load(id)).collect();
            let Some((first, _)) = found.first() else { continue };
            if found.iter().any(|(_, it)| it.root().dig(&["metadata", "labels", key]).is_some()) {
                continue;
            }
            let message = format!("the Namespace {} has no label {}", field.shown(), quoted(key));
            let help = Suggestion::refer_to(OWN_NAME).because("the rule would allow no traffic of that namespace");
            field.report(near.cluster.index.point_at(*first, Fault::new(&NETWORK_POLICY, message).help(help).on_key()));
        }
    }
}

/// A rule for incoming traffic, none of whose ports the selected pods have.
pub fn port_names(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let Some(selector) = root.at("spec").at("podSelector").node().filter(|it| it.len() > 0) else { return };
    for rule in root.at("spec").at("ingress").items() {
        let ports = rule.at("ports").items().map(|port| port.at("port"));
        let is_name = |port: Cursor<'_>| port.str().is_some_and(|name| !name.contains(['$', '{']));
        let Some(first) = ports.clone().next() else { continue };
        if !ports.clone().all(is_name) {
            continue;
        }
        let selected = near.workloads(id, selector);
        if selected.ids.len() > MAX_READ {
            return;
        }
        let workloads: Vec<_> = selected.ids.iter().filter_map(|&other| near.load(other)).collect();
        let pods = workloads.iter().filter_map(|(_, workload)| pod_of(workload));
        let names: Vec<_> = pods.flat_map(declared_ports).map(|(name, _)| name).filter(|it| !it.is_empty()).collect();
        if !names.is_empty() && !ports.clone().any(|port| names.contains(&port.text())) {
            let fault = Fault::new(&NETWORK_POLICY, format!("no selected pod has a port called {}", first.shown()));
            let help = format!("they have {}\nthe rule would allow no traffic", some_of(names.iter().copied()));
            first.report(near.cluster.index.point_at(workloads[0].0, fault.help(help)));
        }
    }
}
