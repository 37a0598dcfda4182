//! Monitors and rules that no Prometheus of the scope selects.

use super::listed::Listed;
use super::neighbours::{Neighbour, Neighbours};
use super::rules::UNSELECTED;
use crate::checks::Verdicts;
use crate::checks::facts::hash;
use crate::common::model::{Fault, ObjectId};
use crate::kubernetes::defaults::NAME_LABEL;
use crate::kubernetes::selector;
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

const GROUP: &str = "monitoring.coreos.com";

/// Each kind with the fields of a Prometheus that select its objects and their namespaces.
const SELECTED: &[(&str, &str, &str)] = &[
    ("ServiceMonitor", "serviceMonitorSelector", "serviceMonitorNamespaceSelector"),
    ("PodMonitor", "podMonitorSelector", "podMonitorNamespaceSelector"),
    ("Probe", "probeSelector", "probeNamespaceSelector"),
    ("ScrapeConfig", "scrapeConfigSelector", "scrapeConfigNamespaceSelector"),
    ("PrometheusRule", "ruleSelector", "ruleNamespaceSelector"),
];

/// Other programs that read these kinds, by a word in the name of their chart or their API group.
const OTHER_READERS: &[&str] =
    &["prometheus", "victoria", "alloy", "k8s-monitoring", "opentelemetry", "openshift", "rhobs"];

pub fn check(near: &Neighbours<'_>) -> Verdicts {
    let (index, ids) = (&near.cluster.index, &near.cluster.index.scope.ids);
    let ours = ids.iter().copied().filter(|&id| index.identity(id).group() == GROUP);
    let is_server =
        |id: &ObjectId| matches!(index.identity(*id).kind(), "Prometheus" | "PrometheusAgent" | "ThanosRuler");
    let servers: Vec<_> = ours.clone().filter(is_server).filter_map(|id| near.load(id)).collect();
    let has_other_reader = || {
        near.cluster.hidden_parts().has_any_named(OTHER_READERS)
            || ids.iter().any(|&id| OTHER_READERS.iter().any(|word| index.identity(id).group().contains(word)))
    };
    if servers.is_empty() || has_other_reader() {
        return Vec::new();
    }
    let servers = Listed::new(servers);
    // Most monitors are selected in their own namespace, so the search starts there.
    let nearest_first = |id| {
        let beside = servers.with_any([hash(near.namespace(id))], |(server, _)| vec![hash(near.namespace(*server))]);
        beside.into_iter().chain(&servers.all)
    };
    ours.filter_map(|id| Some((id, unselected(near, nearest_first(id), id)?.into()))).collect()
}

fn unselected<'s>(near: &Neighbours<'_>, servers: impl Iterator<Item = &'s Neighbour>, id: ObjectId) -> Option<Fault> {
    let &(kind, by_label, by_namespace) =
        SELECTED.iter().find(|row| row.0 == near.cluster.index.identity(id).kind())?;
    let mut monitor = None;
    let mut first = None;
    for (server_id, server) in servers {
        let field = |key| server.root().dig(&["spec", key]).filter(|it| it.is_map());
        let Some(wanted) = field(by_label) else { continue };
        let is_in_reach = reaches(near, (*server_id, field(by_namespace)), id);
        if is_in_reach && (selector::keys(wanted).next().is_none() || wanted.written().contains('$')) {
            return None;
        }
        if monitor.is_none() {
            monitor = near.load(id);
        }
        let (_, monitor) = monitor.as_ref()?;
        let has_labels = selector::matches(wanted, monitor.root().dig(&["metadata", "labels"]));
        if is_in_reach && has_labels {
            return None;
        }
        // A Prometheus that keeps to its own namespace and asks for other labels is for something else.
        if first.is_none() && (is_in_reach || has_labels) && near.are_certain(id, *server_id) {
            first = Some((*server_id, server, wanted, has_labels));
        }
    }
    let (server_id, server, wanted, has_labels) = first?;
    let pairs = wanted.get("matchLabels").into_iter().flat_map(Node::entries);
    let pairs: Vec<_> = pairs.map(|(key, value)| format!("`{key}: {}`", value.spelling())).collect();
    let (field, help) = if has_labels {
        (by_namespace, format!("its `{by_namespace}` leaves out the namespace {}", near.namespace(id)))
    } else if pairs.is_empty() {
        (by_label, format!("give the {kind} the labels that its `{by_label}` asks for"))
    } else {
        (by_label, format!("its `{by_label}` asks for the labels {}", pairs.join(", ")))
    };
    let fault =
        Fault::new(&UNSELECTED, format!("{} does not select the {kind}, so it has no effect", server.identity()));
    let fault = fault.help(help).at(FieldPath::of(&["metadata", if has_labels { "namespace" } else { "labels" }]));
    Some(fault.related("the selector", Some(server_id), FieldPath::of(&["spec", field])))
}

/// Whether a Prometheus looks into the namespace of a monitor, or may for all that is known.
fn reaches(near: &Neighbours<'_>, (server, selector): (ObjectId, Option<Node<'_>>), monitor: ObjectId) -> bool {
    let name = near.namespace(monitor);
    let Some(selector) = selector else {
        return name == near.namespace(server) || !near.cluster.is_placed(server) || !near.cluster.is_placed(monitor);
    };
    if selector::keys(selector).next().is_none() {
        return true;
    }
    let namespaces = near.named(("", "Namespace"), "", name);
    let is_selected = |(_, namespace): &Neighbour| {
        selector::matches_with(selector, |key| match key {
            NAME_LABEL => Some(name),
            _ => namespace.root().dig(&["metadata", "labels", key])?.as_str(),
        })
    };
    namespaces.is_empty() || namespaces.iter().any(is_selected)
}
