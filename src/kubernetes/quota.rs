//! What an object uses of a ResourceQuota. Amounts are in thousandths.

use super::resources::{self, amount};
use super::selector;
use super::workload::containers;
use crate::text::syntax::quantity::Quantity;
use crate::text::yaml::Node;

pub const ONE: i128 = 1000;

/// One thing that a quota may count.
#[derive(Clone, Copy)]
pub enum Counted<'a> {
    /// A pod with its defaults, the overhead of its RuntimeClass, and the PriorityClass that it gets.
    Pod {
        spec: Node<'a>,
        overhead: Option<Node<'a>>,
        priority_class: &'a str,
    },
    Claim {
        spec: Node<'a>,
    },
    Service {
        spec: Node<'a>,
    },
    /// Any other object, by its plural and its group: `secrets`, `jobs.batch`.
    Other(&'a str),
}

impl Counted<'_> {
    /// How much it uses of a key of `spec.hard`.
    pub fn usage(self, key: &str) -> i128 {
        let plural = match self {
            Self::Pod { .. } => "pods",
            Self::Claim { .. } => "persistentvolumeclaims",
            Self::Service { .. } => "services",
            Self::Other(plural) => plural,
        };
        let has_short_key = !matches!(self, Self::Other(_))
            || matches!(plural, "configmaps" | "secrets" | "replicationcontrollers" | "resourcequotas");
        if key.strip_prefix("count/") == Some(plural) || (has_short_key && key == plural) {
            return ONE;
        }
        match self {
            Self::Pod { spec, overhead, .. } => of_pod(spec, overhead, key),
            Self::Claim { spec } => of_claim(spec, key),
            Self::Service { spec } => of_service(spec, key),
            Self::Other(_) => 0,
        }
    }

    /// Whether it is within the `scopes` and the `scopeSelector` of a quota's spec.
    pub fn is_in_scope(self, quota: Node<'_>) -> bool {
        let named = quota.items_at("scopes").map(|scope| (scope.spelling(), None));
        let expressions = quota.get("scopeSelector").into_iter().flat_map(|it| it.items_at("matchExpressions"));
        named.chain(expressions.map(|it| (it.str_at("scopeName"), Some(it)))).all(|(scope, expression)| {
            let has_class = |class: &str| match expression {
                Some(expression) => selector::satisfies(expression, Some(class).filter(|class| !class.is_empty())),
                None => !class.is_empty(),
            };
            match (self, scope) {
                (Self::Pod { spec, .. }, "Terminating") => spec.get("activeDeadlineSeconds").is_some(),
                (Self::Pod { spec, .. }, "NotTerminating") => spec.get("activeDeadlineSeconds").is_none(),
                (Self::Pod { spec, .. }, "BestEffort") => is_best_effort(spec),
                (Self::Pod { spec, .. }, "NotBestEffort") => !is_best_effort(spec),
                (Self::Pod { spec, .. }, "CrossNamespacePodAffinity") => {
                    spec.get("affinity").is_some_and(names_namespaces)
                }
                (Self::Pod { priority_class, .. }, "PriorityClass") => has_class(priority_class),
                (Self::Claim { spec }, "VolumeAttributesClass") => has_class(spec.str_at("volumeAttributesClassName")),
                _ => false,
            }
        })
    }
}

/// The list and the resource of a pod that a key of `spec.hard` counts: `cpu` is `requests.cpu`.
pub fn pod_resource(key: &str) -> Option<(&str, &str)> {
    let (list, resource) =
        key.split_once('.').filter(|(list, _)| matches!(*list, "requests" | "limits")).unwrap_or(("", key));
    let is_standard = matches!(resource, "cpu" | "memory" | "ephemeral-storage");
    match list {
        "limits" => is_standard.then_some((list, resource)),
        _ if is_standard || resource.starts_with("hugepages-") => Some(("requests", resource)),
        "requests" => resource.contains('/').then_some((list, resource)),
        _ => None,
    }
}

/// The containers of a pod that must state what a key of `spec.hard` counts, and do not.
pub fn containers_without<'a>(pod: Node<'a>, key: &str) -> Vec<Node<'a>> {
    let has_own = pod.dig(&["spec", "resources"]).is_some_and(|own| own.len() > 0);
    match pod_resource(key) {
        Some((list, resource @ ("cpu" | "memory"))) if !has_own => {
            containers(pod).filter(|container| container.dig(&["resources", list, resource]).is_none()).collect()
        }
        _ => Vec::new(),
    }
}

fn of_pod(spec: Node<'_>, overhead: Option<Node<'_>>, key: &str) -> i128 {
    let Some((list, resource)) = pod_resource(key) else { return 0 };
    let overhead = overhead.and_then(|overhead| amount(overhead.get(resource)?)).map_or(0, Quantity::millis);
    match resources::of_pod(spec, list, resource) {
        Some(stated) => stated.saturating_add(overhead),
        None if list == "requests" => overhead,
        None => 0,
    }
}

fn of_claim(spec: Node<'_>, key: &str) -> i128 {
    let counted = match key.split_once(".storageclass.storage.k8s.io/") {
        Some((class, counted)) if class == spec.str_at("storageClassName") => counted,
        Some(_) => return 0,
        None => key,
    };
    match counted {
        "persistentvolumeclaims" => ONE,
        "requests.storage" => spec
            .dig(&["resources", "requests", "storage"])
            .and_then(amount)
            .map_or(0, |it| it.units().saturating_mul(ONE)),
        _ => 0,
    }
}

fn of_service(spec: Node<'_>, key: &str) -> i128 {
    let allocates = spec.get("allocateLoadBalancerNodePorts").and_then(Node::as_bool) != Some(false);
    let has_node_port =
        |port: &Node<'_>| allocates || port.get("nodePort").and_then(Node::as_int).is_some_and(|it| it != 0);
    match (key, spec.str_at("type")) {
        ("services.loadbalancers", "LoadBalancer") => ONE,
        ("services.nodeports", "NodePort" | "LoadBalancer") => {
            spec.items_at("ports").filter(has_node_port).count() as i128 * ONE
        }
        _ => 0,
    }
}

fn is_best_effort(spec: Node<'_>) -> bool {
    let is_stated = |list| ["cpu", "memory"].iter().any(|resource| resources::of_pod(spec, list, resource) > Some(0));
    !is_stated("requests") && !is_stated("limits")
}

/// Whether a term of an affinity looks at the pods of other namespaces.
fn names_namespaces(node: Node<'_>) -> bool {
    node.items().any(names_namespaces)
        || node
            .entries()
            .any(|(key, value)| matches!(key, "namespaces" | "namespaceSelector") || names_namespaces(value))
}
