//! NetworkPolicies that limit the egress of a pod, and leave it no way to the cluster's DNS.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::listed::{Listed, pod_selector};
use super::neighbours::Neighbours;
use super::rules::NETWORK_POLICY;
use crate::checks::Verdicts;
use crate::checks::facts::Fact;
use crate::checks::links::Kind;
use crate::common::model::{Fault, Object, ObjectId};
use crate::kubernetes::selector;
use crate::kubernetes::workload::pod_of;
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

/// OpenShift's DNS pods listen on the second.
const DNS_PORTS: [i64; 2] = [53, 5353];

pub fn check(near: &Neighbours<'_>) -> Verdicts {
    let (index, ids) = (&near.cluster.index, &near.cluster.index.scope.ids);
    let limiting = ids.iter().filter(|&&id| index.facts(id).has(Fact::LimitsEgress));
    let namespaces: BTreeSet<_> = limiting.map(|&id| index.namespace(id)).collect();
    if namespaces.is_empty() {
        return Vec::new();
    }
    // The policies of Cilium, Calico and administrators may open DNS too, and Kyverno may add a policy.
    let may_open = |&id: &ObjectId| {
        let identity = index.identity(id);
        (identity.kind().ends_with("NetworkPolicy") && identity.group() != "networking.k8s.io")
            || (identity.group().ends_with("kyverno.io")
                && near.load(id).is_some_and(|(_, it)| it.root().written().contains("NetworkPolicy")))
    };
    if ids.iter().any(may_open) {
        return Vec::new();
    }
    let known = namespaces.into_iter().filter(|namespace| !near.cluster.hidden_parts().may_hold_anything_in(namespace));
    known.flat_map(|namespace| in_namespace(near, namespace)).collect()
}

fn in_namespace(near: &Neighbours<'_>, namespace: &str) -> Verdicts {
    let index = &near.cluster.index;
    let policies = near.all("NetworkPolicy", namespace);
    let limiting = policies.all.iter().filter(|(id, _)| index.facts(*id).has(Fact::LimitsEgress)).cloned();
    let (opening, mut closing): (Vec<_>, Vec<_>) =
        limiting.partition(|(_, policy)| egress_rules(policy).any(reaches_dns));
    let Some(&(first, _)) = closing.first() else { return Vec::new() };
    if opening.iter().any(|(_, policy)| pod_selector(policy).is_none_or(|it| selector::keys(it).next().is_none())) {
        return Vec::new();
    }
    // Of the policies of a pod, the one with the most rules gets the finding.
    closing.sort_by_cached_key(|(_, policy)| egress_rules(policy).count());
    let (opening, closing) = (Listed::new(opening), Listed::new(closing));
    let (mut verdicts, mut reported) = (Verdicts::new(), FxHashSet::default());
    for row in index.rows_in(index.collection_for(first, Kind::Pod, None)) {
        let Some((id, workload)) =
            near.load(row.object).filter(|(id, it)| uses_cluster_dns(it) && !near.cluster.is_test(*id))
        else {
            continue;
        };
        if !opening.selecting(&workload).is_empty() {
            continue;
        }
        // A pod that calls no one may be cut off on purpose.
        let names_a_host =
            index.facts(id).iter().any(|fact| matches!(fact, Fact::Addresses { kind: Kind::Service, .. }));
        let applies = |position: &&usize| near.cluster.are_together(id, closing.all[**position].0);
        let applying = closing.selecting(&workload).into_iter().filter_map(|group| group.iter().rfind(applies));
        let Some((policy, object)) = applying.max().map(|&position| &closing.all[position]) else { continue };
        let has_tcp_only = egress_rules(object).flat_map(|rule| rule.items_at("ports")).any(is_dns_port);
        if (names_a_host || has_tcp_only || egress_rules(object).any(is_for_services)) && reported.insert(*policy) {
            let help = if has_tcp_only {
                "a port without `protocol: UDP` is open for TCP only"
            } else {
                "allow the port 53, for UDP and TCP"
            };
            let message =
                format!("the policy limits the egress of {}, and no policy lets it reach DNS", workload.identity());
            let fault = Fault::new(&NETWORK_POLICY, message).help(help).more_help("no host name would resolve");
            let field = if egress_rules(object).next().is_some() { "egress" } else { "policyTypes" };
            verdicts.push((*policy, index.point_at(id, fault.at(FieldPath::of(&["spec", field]))).into()));
        }
    }
    verdicts
}

fn egress_rules(policy: &Object) -> impl Iterator<Item = Node<'_>> {
    policy.root().get("spec").into_iter().flat_map(|spec| spec.items_at("egress"))
}

fn uses_cluster_dns(workload: &Object) -> bool {
    let spec = pod_of(workload).and_then(|pod| pod.get("spec"));
    spec.is_some_and(|spec| !spec.is_true_at("hostNetwork") && !matches!(spec.str_at("dnsPolicy"), "None" | "Default"))
}

/// Pods are reached through the names of their Services.
fn is_for_services(rule: Node<'_>) -> bool {
    rule.items_at("to").any(|peer| peer.get("ipBlock").is_none())
}

fn is_dns_port(entry: Node<'_>) -> bool {
    let Some(port) = entry.get("port") else { return false };
    let Some(first) = port.as_int() else { return port.spelling().contains("dns") };
    DNS_PORTS.iter().any(|dns| (first..=entry.get("endPort").and_then(Node::as_int).unwrap_or(first)).contains(dns))
}

fn reaches_dns(rule: Node<'_>) -> bool {
    let is_open = |entry: Node<'_>| {
        entry.str_at("protocol") == "UDP"
            && (is_dns_port(entry) || entry.get("port").is_none_or(|it| it.spelling().contains('$')))
    };
    let may_hold_dns = |peer: Node<'_>| {
        let is_unlimited = |key| peer.get(key).is_none_or(|it| selector::keys(it).next().is_none());
        peer.get("ipBlock").is_some()
            || ["kube-system", "dns", "NotIn", "Exist", "$"].iter().any(|word| peer.written().contains(word))
            || (peer.get("namespaceSelector").is_some()
                && is_unlimited("namespaceSelector")
                && is_unlimited("podSelector"))
    };
    if rule.items_at("ports").next().is_some() {
        return rule.items_at("ports").any(is_open);
    }
    rule.items_at("to").next().is_none() || rule.items_at("to").any(may_hold_dns)
}
