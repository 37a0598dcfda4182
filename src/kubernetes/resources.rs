//! Amounts of resources, and what the containers of a pod ask for together.

use crate::text::syntax::quantity::Quantity;
use crate::text::yaml::{Node, Value};

/// The exact quantity in a field, unless it is malformed.
pub fn quantity(field: Node<'_>) -> Option<Quantity> {
    match field.value() {
        Value::Str(text) => Quantity::parse(text.trim()),
        Value::Int(value) => Some(Quantity::from_int(value)),
        Value::Float(value) => Quantity::parse(&value.to_string()),
        _ => None,
    }
}

/// An entry of `requests`, `limits` or the like as the server keeps it: null is zero, and nothing is finer than 1m.
pub fn amount(entry: Node<'_>) -> Option<Quantity> {
    if entry.is_null() { Some(Quantity::ZERO) } else { quantity(entry).map(Quantity::rounded_to_millis) }
}

/// What to add up.
#[derive(Clone, Copy)]
pub enum Demand {
    Requests,
    /// As in a Pod that has no defaults yet, where a container's limit stands in for a request that it lacks.
    RequestsOrLimits,
    Limits,
}

/// The most of a resource that the containers in a pod's `spec` need at one time. Sidecars keep running; other init
/// containers take turns.
pub fn total(spec: Node<'_>, resource: &str, demand: Demand) -> Quantity {
    let need = |container: Node<'_>| {
        let listed = |list| amount(container.dig(&["resources", list, resource])?);
        let need = match demand {
            Demand::Requests => listed("requests"),
            Demand::RequestsOrLimits => listed("requests").or_else(|| listed("limits")),
            Demand::Limits => listed("limits"),
        };
        need.unwrap_or_default()
    };
    let (mut running, mut peak) = (Quantity::ZERO, Quantity::ZERO);
    for container in spec.items_at("initContainers") {
        let with_it = running + need(container);
        peak = peak.max(with_it);
        if container.str_at("restartPolicy") == "Always" {
            running = with_it;
        }
    }
    spec.items_at("containers").fold(running, |sum, container| sum + need(container)).max(peak)
}

/// An amount in thousandths, as someone would write it for that resource.
pub fn written(millis: i128, resource: &str) -> String {
    if millis % 1000 != 0 {
        return format!("{millis}m");
    }
    let units = millis / 1000;
    let sizes =
        [("Ti", 1 << 40), ("Gi", 1 << 30), ("Mi", 1 << 20), ("G", 1_000_000_000), ("M", 1_000_000), ("Ki", 1 << 10)];
    let is_bytes = ["memory", "storage", "hugepages"].iter().any(|word| resource.contains(word));
    match sizes.into_iter().find(|(_, size)| is_bytes && units != 0 && units % size == 0) {
        Some((suffix, size)) => format!("{}{suffix}", units / size),
        None => units.to_string(),
    }
}

/// What a pod with its defaults has under `requests` or `limits` as a whole, in thousandths; `None` if nothing states it.
pub fn of_pod(spec: Node<'_>, list: &str, resource: &str) -> Option<i128> {
    if let Some(own) = spec.dig(&["resources", list, resource]) {
        return amount(own).map(Quantity::millis);
    }
    let mut containers = spec.items_at("containers").chain(spec.items_at("initContainers"));
    let is_stated = containers.any(|container| container.dig(&["resources", list, resource]).is_some());
    is_stated.then(|| total(spec, resource, if list == "limits" { Demand::Limits } else { Demand::Requests }).millis())
}
