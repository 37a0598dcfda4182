//! A NetworkPolicy sees the port of the pod, after a Service has translated its own.

use std::sync::Arc;

use super::listed::pod_selector;
use super::neighbours::{Mapping, Neighbours, Ports, Workloads};
use super::rules::NETWORK_POLICY;
use crate::checks::facts::Fact;
use crate::checks::{Cursor, links};
use crate::common::model::{Fault, Object, ObjectId};
use crate::kubernetes::workload::{declared_ports, pod_of};
use crate::text::yaml::Node;

pub fn check(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let spec = root.at("spec");
    if let Some(selector) = spec.at("podSelector").node()
        && spec.at("ingress").items().any(|rule| rule.at("ports").len() > 0)
    {
        let workloads = [near.workloads(id, selector)];
        spec.at("ingress").items().for_each(|rule| ports(near, id, rule, "ingress", &workloads));
    }
    for rule in spec.at("egress").items().filter(|rule| rule.at("ports").len() > 0) {
        let is_local = |peer: Cursor<'_>| peer.at("podSelector").is_set() && !peer.at("namespaceSelector").is_set();
        if rule.at("to").items().all(is_local) {
            let selectors = rule.at("to").items().filter_map(|peer| peer.at("podSelector").node());
            let workloads: Vec<_> = selectors.map(|selector| near.workloads(id, selector)).collect();
            ports(near, id, rule, "egress", &workloads);
        }
    }
}

/// `workloads` are those that the traffic of the rule goes to.
fn ports(near: &Neighbours<'_>, id: ObjectId, rule: Cursor<'_>, direction: &str, workloads: &[Arc<Workloads>]) {
    for field in rule.at("ports").items().filter(|port| !port.at("endPort").is_set()).map(|port| port.at("port")) {
        let Some(number) = field.int() else { continue };
        let index = &near.cluster.index;
        let listens =
            |&other: &ObjectId| u16::try_from(number).is_ok_and(|it| index.facts(other).has(Fact::Listens(it)));
        if workloads.iter().flat_map(|it| it.ids.first()).any(listens) {
            continue;
        }
        let all = || workloads.iter().map(|it| it.ports.get_or_init(|| ports_of(near, &it.ids)));
        let Some(mapping) = all().find_map(|ports| ports.mappings.get(&number)) else { continue };
        if all().any(|ports| ports.in_use.contains(&number)) || is_open(near, (id, rule.object()), direction, mapping) {
            continue;
        }
        let (service, target) = (index.identity(mapping.service), mapping.target);
        let message = format!("{number} is the port of {service}, and its pods listen on {target}");
        let help = format!("write {target}: the policy sees the pod's port, so it would drop this traffic");
        let fault = Fault::new(&NETWORK_POLICY, message).help(help);
        field.report(fault.related("the Service's port", Some(mapping.service), mapping.field.clone()));
    }
}

fn ports_of(near: &Neighbours<'_>, workloads: &[ObjectId]) -> Ports {
    let mut ports = Ports::default();
    for (workload, object) in workloads.iter().filter_map(|&id| near.load(id)) {
        ports.in_use.extend(declared(&object).map(|(_, number)| number));
        for (service, spec) in near.services_of(workload) {
            for port in links::follow(spec.root(), "spec.ports[]") {
                let Some(target) = target_of(port, &object) else { continue };
                ports.in_use.insert(target);
                if let Some(number) = port.get("port").and_then(Node::as_int) {
                    let field = port.path_from(spec.root()).key("targetPort");
                    ports.mappings.entry(number).or_insert(Mapping { workload, service, field, target });
                }
            }
        }
    }
    ports
}

/// Whether the policy lists the pod's port too, or another policy lets traffic in there.
fn is_open(near: &Neighbours<'_>, (id, policy): (ObjectId, &Object), direction: &str, mapping: &Mapping) -> bool {
    let Some((_, workload)) = near.load(mapping.workload) else { return true };
    let by_another = || {
        let policies = near.all("NetworkPolicy", near.namespace(id));
        let selecting = policies.selecting(&workload).into_iter().flatten().map(|&position| &policies.all[position]);
        selecting.filter(|(_, other)| pod_selector(other).is_some()).any(|(other_id, other)| {
            near.cluster.are_together(*other_id, mapping.workload) && opens(other, direction, mapping.target, &workload)
        })
    };
    let key = (mapping.workload, mapping.target);
    opens(policy, direction, mapping.target, &workload)
        || (direction == "ingress" && near.open_ports.get(key, by_another))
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
