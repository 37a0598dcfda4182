//! What an object asks of others by label.

use super::kind::Kind;
use super::offers::Part;
use crate::common::model::Object;
use crate::kubernetes::workload::pod_of;
use crate::text::yaml::Node;

/// The labels by which an object is selected, and as what.
pub fn labels(object: &Object) -> Option<(Kind, Option<Node<'_>>)> {
    let (kind, holder) = match (object.group(), object.kind()) {
        ("", "Service") => (Kind::Service, object.root()),
        _ => (Kind::Pod, pod_of(object)?),
    };
    Some((kind, holder.dig(&["metadata", "labels"])))
}

/// A selector. Only the labels that it asks for outright count, so it selects at most what they do.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub kind: Kind,
    pub namespace: Option<&'a str>,
    pub labels: Node<'a>,
    /// A list, and the field of its items that names a port of what is selected.
    ports: Option<(Node<'a>, &'static str)>,
}

impl<'a> Selection<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        let (kind, list, field) = match (object.group(), object.kind()) {
            ("", "Service") => (Kind::Pod, "ports", "targetPort"),
            ("policy", "PodDisruptionBudget") | ("networking.k8s.io", "NetworkPolicy") => (Kind::Pod, "", ""),
            ("monitoring.coreos.com", "PodMonitor") => (Kind::Pod, "podMetricsEndpoints", "port"),
            ("monitoring.coreos.com", "ServiceMonitor") => (Kind::Service, "endpoints", "port"),
            _ => return None,
        };
        let spec = object.root().get("spec").filter(|spec| spec.str_at("type") != "ExternalName")?;
        let labels = match object.kind() {
            "Service" => spec.get("selector"),
            "NetworkPolicy" => spec.dig(&["podSelector", "matchLabels"]),
            _ => spec.dig(&["selector", "matchLabels"]),
        }?;
        let names = spec.dig(&["namespaceSelector", "matchNames"]);
        let is_wide = names.is_some_and(|names| names.len() > 1)
            || spec.dig(&["namespaceSelector", "any"]).and_then(Node::as_bool) == Some(true);
        let namespace = names.and_then(|names| names.item(0)?.as_str());
        (!is_wide).then(|| Self { kind, namespace, labels, ports: spec.get(list).map(|list| (list, field)) })
    }

    /// The labels that it asks for, but for those that running pods are given.
    pub fn pairs(self) -> impl Iterator<Item = (&'a str, &'a str)> + Clone {
        let pairs = self.labels.entries().map(|(key, value)| (key, value.as_str().unwrap_or_default()));
        pairs.filter(move |(key, value)| self.kind != Kind::Pod || !is_set_at_run_time(key, value))
    }

    /// The fields that name a port, each with that port.
    pub fn named_ports(self) -> impl Iterator<Item = (Node<'a>, Part<'a>)> {
        let ports =
            self.ports.into_iter().flat_map(|(list, field)| list.items().map(move |port| (port, port.get(field))));
        ports.filter_map(|(port, field)| {
            let name = field?.as_str().filter(|name| name.contains(|c: char| c.is_ascii_alphabetic()))?;
            Some((field?, Part::port(name, port.str_at("protocol"))))
        })
    }
}

/// Controllers add these, and clustered programs label the pod that leads.
fn is_set_at_run_time(key: &str, value: &str) -> bool {
    let endings = [
        "pod-name",
        "pod-index",
        "-hash",
        "job-name",
        "controller-uid",
        "role",
        "active",
        "leader",
        "master",
        "Master",
        "primary",
    ];
    endings.iter().any(|ending| key.ends_with(ending))
        || key.starts_with("serving.knative.dev/")
        || (value == "leader" && !key.ends_with("component"))
}
