//! A NetworkPolicy sees the port of the pod, after a Service has translated its own.

use super::neighbours::{Neighbour, Neighbours};
use super::rules::NETWORK_POLICY;
use crate::checks::{Cursor, links};
use crate::common::model::{Fault, Object, ObjectId};
use crate::kubernetes::workload::{declared_ports, pod_of};
use crate::text::yaml::Node;

pub fn check(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let spec = root.at("spec");
    if let Some(selector) = spec.at("podSelector").node()
        && spec.at("ingress").items().any(|rule| rule.at("ports").len() > 0)
    {
        let workloads = near.workloads(id, selector);
        spec.at("ingress").items().for_each(|rule| ports(near, id, rule, "ingress", &workloads));
    }
    for rule in spec.at("egress").items().filter(|rule| rule.at("ports").len() > 0) {
        let is_local = |peer: Cursor<'_>| peer.at("podSelector").is_set() && !peer.at("namespaceSelector").is_set();
        if rule.at("to").items().all(is_local) {
            let selectors = rule.at("to").items().filter_map(|peer| peer.at("podSelector").node());
            let workloads: Vec<_> = selectors.flat_map(|selector| near.workloads(id, selector)).collect();
            ports(near, id, rule, "egress", &workloads);
        }
    }
}

/// `workloads` are those that the traffic of the rule goes to.
fn ports(near: &Neighbours<'_>, id: ObjectId, rule: Cursor<'_>, direction: &str, workloads: &[Neighbour]) {
    for field in rule.at("ports").items().filter(|port| !port.at("endPort").is_set()).map(|port| port.at("port")) {
        let Some(number) = field.int() else { continue };
        if workloads.iter().any(|(_, workload)| declared(workload).any(|(_, port)| port == number)) {
            continue;
        }
        let services: Vec<_> = workloads.iter().map(|(it, _)| near.selectors_of(*it, "Service")).collect();
        let mut mappings = Vec::new();
        for (workload, services) in workloads.iter().zip(&services) {
            for service in services {
                for port in links::follow(service.1.root(), "spec.ports[]") {
                    mappings.extend(target_of(port, &workload.1).map(|target| (workload, service, port, target)));
                }
            }
        }
        let has_number = |port: Node<'_>| port.get("port").and_then(Node::as_int) == Some(number);
        let Some(&(workload, service, port, target)) = mappings.iter().find(|it| has_number(it.2)) else { continue };
        let Some(policies) = near.all("NetworkPolicy", near.namespace(id)) else { return };
        let admits_port = |(other, policy): &Neighbour| {
            let selector = policy.root().dig(&["spec", "podSelector"]);
            let is_for_it = selector.is_some_and(|it| near.workloads(*other, it).iter().any(|it| it.0 == workload.0));
            (*other == id || (direction == "ingress" && is_for_it)) && opens(policy, direction, target, &workload.1)
        };
        if mappings.iter().any(|it| it.3 == number) || policies.iter().any(admits_port) {
            continue;
        }
        let message = format!("{number} is the port of {}, and its pods listen on {target}", service.1.identity());
        let help = format!("write {target}: the policy sees the pod's port, so it would drop this traffic");
        let fault = Fault::new(&NETWORK_POLICY, message).help(help);
        field.report(fault.related(
            "the Service's port",
            Some(service.0),
            port.path_from(service.1.root()).key("targetPort"),
        ));
    }
}

fn declared(workload: &Object) -> impl Iterator<Item = (&str, i64)> {
    pod_of(workload).into_iter().flat_map(declared_ports)
}

fn number_of(port: Node<'_>, workload: &Object) -> Option<i64> {
    port.as_int().or_else(|| declared(workload).find(|(name, _)| Some(*name) == port.as_str()).map(|it| it.1))
}

fn target_of(service_port: Node<'_>, workload: &Object) -> Option<i64> {
    number_of(service_port.get("targetPort").filter(|it| !it.is_null()).or(service_port.get("port"))?, workload)
}

/// Whether a policy lists the port.
fn opens(policy: &Object, direction: &str, number: i64, workload: &Object) -> bool {
    links::follow(policy.root(), &format!("spec.{direction}[].ports[]")).into_iter().any(|entry| {
        let Some(first) = entry.get("port").and_then(|port| number_of(port, workload)) else { return false };
        (first..=entry.get("endPort").and_then(Node::as_int).unwrap_or(first)).contains(&number)
    })
}
