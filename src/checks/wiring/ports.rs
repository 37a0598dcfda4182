//! The port numbers of probes and Services, against those that a pod declares or mentions.
//! A program may listen on a port that nothing declares, so a number counts wherever it is written.

use super::neighbours::Neighbours;
use super::rules::PORT;
use crate::checks::Cursor;
use crate::checks::facts::{Fact, hash};
use crate::checks::links::Kind;
use crate::common::model::{Fault, Object, ObjectId, Suggestion};
use crate::kubernetes::workload::{containers, declared_ports, pod_of, probe_actions};
use crate::text::syntax::go::decode_base64_text;
use crate::text::yaml::Node;

/// Programs and injected proxies serve their health on these without being told to.
const USUAL_HEALTH_PORTS: &[i64] =
    &[8081, 8181, 9440, 9000, 9001, 9090, 9990, 8558, 2020, 4191, 9901, 10254, 13133, 15020, 15021];

/// A port with one of these in its name is not where the program does its work.
const SIDE_PORTS: &[&str] = &["metric", "prom", "webhook", "debug", "pprof", "jmx", "telemetry", "admin", "dns"];

pub fn has_other_target(near: &Neighbours<'_>, id: ObjectId) -> bool {
    let index = &near.cluster.index;
    let targets =
        index.facts(id).iter().filter_map(|fact| if let Fact::Targets(port) = fact { Some(port) } else { None });
    targets.clone().next().is_some()
        && near.labels.bearers_for(id).is_some_and(|workloads| {
            let declares_any = |&other: &ObjectId| index.facts(other).iter().any(|it| matches!(it, Fact::Listens(_)));
            let is_declared = |port| workloads.iter().any(|&other| index.facts(other).has(Fact::Listens(port)));
            !workloads.is_empty() && workloads.iter().all(declares_any) && !targets.clone().any(is_declared)
        })
}

/// A Service none of whose ports leads to a port of its pods.
pub fn targets(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let spec = root.at("spec");
    let ids = near.labels.bearers_for(id).unwrap_or_default();
    let workloads: Vec<_> = ids.into_iter().filter_map(|other| near.load(other)).collect();
    let fields: Vec<_> =
        spec.at("ports").items().map(|it| it.at("targetPort").present().unwrap_or(it.at("port"))).collect();
    let Some((other, workload)) = workloads.first().filter(|_| spec.at("clusterIP").text() != "None") else { return };
    let may_be_served = |field: &Cursor<'_>| {
        field.int().is_none_or(|port| {
            workloads.iter().any(|(id, it)| is_probed(it, port) || is_mentioned(near, *id, it, port))
        })
    };
    let is_for_side_port = spec.at("ports").items().all(|port| is_side_port(port.at("name").text()));
    let Some(pod) = pod_of(workload).filter(|_| !is_for_side_port && !fields.iter().any(may_be_served)) else { return };
    // A container that declares nothing may be the one that listens, and a port that another Service serves is not left over.
    let is_served = |port: Node<'_>| {
        let names = [port.get("containerPort"), port.get("name")];
        near.services_of(*other).iter().any(|(_, service)| {
            let mut entries = service.root().get("spec").into_iter().flat_map(|spec| spec.items_at("ports"));
            entries.any(|it| names.contains(&it.get("targetPort").or(it.get("port"))))
        })
    };
    // Charts often copy the Service's port to the container, where it has no effect unless a probe uses it.
    let is_copied = |declared: Node<'_>| {
        let number = declared.get("containerPort").and_then(Node::as_int);
        let is_used = |port: Node<'_>| port.as_int() == number || port.as_str() == Some(declared.str_at("name"));
        spec.at("ports").items().any(|entry| entry.at("port").int() == number)
            && !containers(pod).flat_map(probe_actions).filter_map(|action| action.get("port")).any(is_used)
    };
    let all_declare = pod.get("spec").is_some_and(|it| it.items_at("containers").all(|it| it.get("ports").is_some()));
    if let Some(declared) = containers(pod).filter_map(main_port).find(|port| all_declare && !is_served(*port))
        && let Some(field) = fields.first()
        && !is_copied(declared)
    {
        let message = format!("{} neither declares nor mentions the port {}", workload.identity(), field.shown());
        let fault = Fault::new(&PORT, message).help(suggestion(declared).because("write it as the `targetPort`"));
        let fault = fault.more_help("connections to the Service would be refused");
        field.report(fault.related(
            "the container's port",
            Some(*other),
            declared.path_from(workload.root()).key("containerPort"),
        ));
    }
}

pub fn probes(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let Some(pod) = pod_of(root.object()) else { return };
    let mut reported = Vec::new();
    for container in containers(pod) {
        let Some(declared) = main_port(container) else { continue };
        for field in probe_actions(container).filter_map(|action| action.get("port")) {
            let Some(port) = field.as_int().filter(|port| !reported.contains(port)) else { continue };
            if declared_ports(pod).any(|(_, number)| number == port) || is_mentioned(near, id, root.object(), port) {
                continue;
            }
            let services = near.services_of(id);
            if services.iter().any(|(it, _)| {
                u16::try_from(port).is_ok_and(|port| near.cluster.index.facts(*it).has(Fact::Targets(port)))
            }) {
                continue;
            }
            let has_it = |service: &Object| {
                let mut entries = service.root().get("spec").into_iter().flat_map(|spec| spec.items_at("ports"));
                entries.any(|entry| entry.get("port").and_then(Node::as_int) == Some(port))
            };
            let message = match services.iter().find(|(_, service)| has_it(service)) {
                Some((_, service)) => format!("{port} is the port of {}, not of the container", service.identity()),
                None if USUAL_HEALTH_PORTS.contains(&port) || has_own_server(field) => continue,
                None => format!("the pod neither declares nor mentions the port {port}"),
            };
            reported.push(port);
            let help = suggestion(declared)
                .because("the probe would fail; if the program does listen there, declare the port");
            let place = root.to(declared).at("containerPort").path();
            root.to(field).report(Fault::new(&PORT, message).help(help).related("the container's port", None, place));
        }
    }
}

/// Controllers serve `/healthz`, `/livez` and `/readyz` apart from their work.
fn has_own_server(port: Node<'_>) -> bool {
    port.parent().is_some_and(|action| action.str_at("path").ends_with('z'))
}

fn is_side_port(name: &str) -> bool {
    SIDE_PORTS.iter().any(|word| name.contains(word))
}

fn main_port(container: Node<'_>) -> Option<Node<'_>> {
    container.items_at("ports").find(|port| {
        !is_side_port(port.str_at("name"))
            && port.str_at("protocol") != "UDP"
            && port.get("containerPort").and_then(Node::as_int) != Some(53)
    })
}

fn suggestion(declared: Node<'_>) -> Suggestion {
    Suggestion::refer_to(declared.get("containerPort").map_or("", Node::spelling))
}

fn is_probed(workload: &Object, port: i64) -> bool {
    let mut actions = pod_of(workload).into_iter().flat_map(containers).flat_map(probe_actions);
    actions.any(|action| action.get("port").and_then(Node::as_int) == Some(port))
}

/// Whether the number stands in a string of the pod, or in a ConfigMap or Secret that the pod reads.
fn is_mentioned(near: &Neighbours<'_>, id: ObjectId, workload: &Object, port: i64) -> bool {
    let (index, number) = (&near.cluster.index, port.to_string());
    let mut sources = index.facts(id).iter().filter_map(|fact| match fact {
        Fact::Wants { kind: kind @ (Kind::ConfigMap | Kind::Secret), name, .. } => Some((kind, name)),
        _ => None,
    });
    pod_of(workload).is_some_and(|pod| has_number(pod, &number))
        || sources.any(|(kind, name)| {
            let mut found =
                index.find(kind, hash(index.namespace(id)), name).filter_map(|row| near.load(row.object)).peekable();
            // A ConfigMap that is not at hand may say anything.
            (kind == Kind::ConfigMap && found.peek().is_none())
                || found.any(|(_, source)| has_number(source.root(), &number))
        })
}

fn has_number(node: Node<'_>, number: &str) -> bool {
    let is_in = |text: &str| {
        let is_digit = |letter: char| letter.is_ascii_digit();
        text.match_indices(number)
            .any(|(at, _)| !text[..at].ends_with(is_digit) && !text[at + number.len()..].starts_with(is_digit))
    };
    let decoded = || node.as_str().and_then(decode_base64_text);
    node.as_str().is_some_and(is_in)
        || decoded().is_some_and(|text| is_in(&text))
        || node.items().any(|item| has_number(item, number))
        || node
            .entries()
            .any(|(key, child)| !matches!(key, "image" | "resources" | "labels") && has_number(child, number))
}
