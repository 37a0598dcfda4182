//! What an object offers to others: keys, ports, and the right to write.

use std::fmt;

use super::kind::Kind;
use crate::common::model::Object;
use crate::kubernetes::workload::pod_of;
use crate::text::yaml::{Node, Value};

/// A key of a ConfigMap or Secret, or a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part<'a> {
    Name(&'a str),
    Number(i64),
    /// A key under `binaryData`, which serves as a file but not as a variable.
    Binary(&'a str),
    /// The name of a container's port, and a protocol other than TCP.
    Port(&'a str, &'a str),
    /// What it has is not known.
    Any,
}

impl<'a> Part<'a> {
    pub fn port(name: &'a str, protocol: &'a str) -> Self {
        if matches!(protocol, "" | "TCP") { Self::Name(name) } else { Self::Port(name, protocol) }
    }

    pub fn of(node: Node<'a>) -> Option<Self> {
        match node.value() {
            Value::Str(name) if !name.is_empty() => Some(Self::Name(name)),
            Value::Int(number) if number != 0 => Some(Self::Number(number)),
            _ => None,
        }
    }
}

impl fmt::Display for Part<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(out, "{name:.80}"),
            Self::Number(number) => write!(out, "{number}"),
            Self::Binary(name) => write!(out, "{name:.80} (in binaryData)"),
            Self::Port(name, protocol) => write!(out, "{name:.80} ({protocol:.8})"),
            Self::Any => Ok(()),
        }
    }
}

/// Visits the keys or ports that an object offers.
pub fn parts<'a>(object: &'a Object, mut visit: impl FnMut(Part<'a>)) {
    let root = object.root();
    match (object.group(), object.kind()) {
        ("", "Secret") if root.str_at("type") == "kubernetes.io/service-account-token" => visit(Part::Any),
        ("", "ConfigMap" | "Secret") => {
            for field in ["data", "stringData", "binaryData"] {
                let Some(map) = root.get(field).filter(|map| !map.is_null()) else { continue };
                // An encrypted map, or a variable in its place.
                if !map.is_map() {
                    visit(Part::Any);
                }
                for (key, _) in map.entries() {
                    visit(match field {
                        _ if key.contains('$') => Part::Any,
                        "binaryData" => Part::Binary(key),
                        _ => Part::Name(key),
                    });
                }
            }
        }
        ("", "Service") => {
            let spec = root.get("spec").filter(|spec| spec.str_at("type") != "ExternalName");
            let ports = spec.into_iter().flat_map(|spec| spec.items_at("ports"));
            if ports.clone().next().is_none() {
                visit(Part::Any);
            }
            for field in ports.flat_map(|port| [port.get("name"), port.get("port")]).flatten() {
                Part::of(field).map(&mut visit);
            }
        }
        _ => {
            let Some(spec) = pod_of(object).and_then(|pod| pod.get("spec")) else { return };
            let sidecars = spec.items_at("initContainers").filter(|it| it.str_at("restartPolicy") == "Always");
            for port in spec.items_at("containers").chain(sidecars).flat_map(|container| container.items_at("ports")) {
                if !port.str_at("name").is_empty() {
                    visit(Part::port(port.str_at("name"), port.str_at("protocol")));
                }
            }
        }
    }
}

/// For each kind, the resources by which one can be made.
const WRITABLE: &[(Kind, &[&str])] = &[
    (Kind::Secret, &["secrets"]),
    (Kind::ConfigMap, &["configmaps"]),
    (Kind::ServiceAccount, &["serviceaccounts"]),
    (Kind::Service, &["services"]),
    (Kind::Role, &["roles"]),
    (Kind::Claim, &["persistentvolumeclaims"]),
    (Kind::Pod, &["pods", "deployments", "statefulsets", "daemonsets"]),
    (Kind::Deployment, &["deployments"]),
    (Kind::StatefulSet, &["statefulsets"]),
    (Kind::Namespace, &["namespaces"]),
    (Kind::Definition, &["customresourcedefinitions"]),
    (Kind::PriorityClass, &["priorityclasses"]),
    (Kind::RuntimeClass, &["runtimeclasses"]),
    (Kind::StorageClass, &["storageclasses"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Right {
    Create,
    Change,
}

/// What a role may write; for a binding, what the built-in role may that it grants.
pub fn rights(object: &Object) -> Vec<(Kind, Right)> {
    let root = object.root();
    let is_all =
        root.get("roleRef").is_some_and(|role| matches!(role.str_at("name"), "cluster-admin" | "admin" | "edit"));
    let mut rights = Vec::new();
    for (right, verbs) in [(Right::Create, &["*", "create"][..]), (Right::Change, &["*", "update", "patch"])] {
        let mut resources = Vec::from_iter(is_all.then_some("*"));
        for rule in root.items_at("rules") {
            let is_built_in =
                |group: Node<'_>| !group.spelling().contains('.') || group.spelling().ends_with(".k8s.io");
            if rule.items_at("verbs").any(|verb| verbs.contains(&verb.spelling()))
                && rule.items_at("apiGroups").any(is_built_in)
            {
                resources.extend(rule.items_at("resources").map(Node::spelling));
            }
        }
        for (kind, names) in WRITABLE {
            if resources.iter().any(|resource| *resource == "*" || names.contains(resource)) {
                rights.push((*kind, right));
            }
        }
    }
    rights
}
