//! Istio's VirtualService against its Gateways and DestinationRules.

use super::hosts::{self, is_unfilled, overlap};
use super::neighbours::{Neighbour, Neighbours};
use super::rules::{ROUTE, SUBSET};
use crate::checks::Cursor;
use crate::checks::links::{self, service_of};
use crate::common::model::{Fault, ObjectId, Severity};
use crate::common::show::text::some_of;
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

pub fn hosts_are_served(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let (own, hosts) = (near.namespace(id), root.at("spec").at("hosts"));
    for field in root.at("spec").at("gateways").items().filter(|_| hosts.len() > 0) {
        let Some((namespace, name)) = field.text().split_once('/').or_else(|| service_of(field.text())) else {
            continue;
        };
        let namespace = if matches!(namespace, "" | ".") { own } else { namespace };
        let gateways = near.named(("networking.istio.io", "Gateway"), namespace, name);
        let Some((first, gateway)) = gateways.first() else { continue };
        let served = gateways.iter().flat_map(|(_, it)| links::follow(it.root(), "spec.servers[].hosts[]"));
        let served: Vec<_> = served.map(Node::spelling).collect();
        // A server's host may start with the one namespace that can bind to it.
        let takes = |entry: &&str| {
            let (from, host) = entry.split_once('/').unwrap_or(("*", entry));
            let is_from = from == "*" || from == own || (from == "." && namespace == own) || is_unfilled(from);
            (is_from || !near.cluster.is_placed(id)) && hosts.items().any(|it| overlap(host, it.text()))
        };
        if !served.is_empty() && !served.iter().any(takes) {
            let message = format!("{} serves none of the VirtualService's hosts", gateway.identity());
            let help = format!("it serves {}\nthe routes would get no traffic from it", some_of(served.into_iter()));
            let fault = Fault::new(&ROUTE, message).severity(Severity::Warning).help(help);
            field.report(fault.related("its servers", Some(*first), FieldPath::of(&["spec", "servers"])));
        }
    }
}

pub fn subsets_exist(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let paths =
        ["http[].route[].destination", "http[].mirror", "tcp[].route[].destination", "tls[].route[].destination"];
    let Some(spec) = root.at("spec").node() else { return };
    for destination in paths.iter().flat_map(|path| links::follow(spec, path)) {
        let (host, subset) = (full_host(destination.str_at("host"), near.namespace(id)), destination.str_at("subset"));
        if subset.is_empty() || is_unfilled(subset) || is_unfilled(&host) {
            continue;
        }
        let host_of = |(other, rule): &Neighbour| {
            full_host(rule.root().dig(&["spec", "host"]).map_or("", Node::spelling), near.namespace(*other))
        };
        let rules = near.destination_rules().for_host(&host, |rule| vec![hosts::key(&host_of(rule))]);
        let rules = rules.iter().filter(|rule| overlap(&host, &host_of(rule)));
        let subsets = rules.clone().flat_map(|(_, rule)| links::follow(rule.root(), "spec.subsets[].name"));
        let subsets: Vec<_> = subsets.map(Node::spelling).collect();
        let (namespace, name) = service_of(&host).unwrap_or_default();
        let is_ours =
            near.named(("", "Service"), namespace, name).iter().any(|(it, _)| near.cluster.are_together(id, *it));
        if subsets.iter().any(|it| *it == subset || is_unfilled(it))
            || near.cluster.is_partly_hidden(namespace)
            || (subsets.is_empty() && !is_ours)
        {
            continue;
        }
        let mut fault = Fault::new(&SUBSET, format!("no DestinationRule for {host:.200} has the subset {subset:.80}"));
        if let Some((rule, _)) = rules.clone().next() {
            fault = near.cluster.index.point_at(*rule, fault);
        }
        let help = match subsets.len() {
            0 => "define it in a DestinationRule".into(),
            _ => format!("there is only {}", some_of(subsets.into_iter())),
        };
        root.to(destination).at("subset").report(fault.help(help).more_help("its requests would get a 503"));
    }
}

/// Istio reads a name without a dot in the namespace of the object that has it.
fn full_host(host: &str, namespace: &str) -> String {
    match service_of(host) {
        Some(("", name)) => format!("{name}.{namespace}.svc"),
        Some((namespace, name)) => format!("{name}.{namespace}.svc"),
        None => host.strip_suffix(".cluster.local").unwrap_or(host).into(),
    }
}
