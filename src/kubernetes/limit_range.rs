//! What a LimitRange fills into a pod, and what it refuses.

use serde_json::Value as Json;

use super::resources::{amount, written};
use crate::common::model::Object;
use crate::text::syntax::quantity::Quantity;
use crate::text::yaml::Node;

/// The items of a LimitRange for `Container`, `Pod` or `PersistentVolumeClaim`.
pub fn items<'a>(range: &'a Object, subject: &'a str) -> impl Iterator<Item = Node<'a>> {
    let all = range.root().get("spec").into_iter().flat_map(|spec| spec.items_at("limits"));
    all.filter(move |item| item.str_at("type") == subject)
}

/// Gives each container the limits and requests that it lacks. Returns whether there were any.
pub fn add_defaults(range: &Object, pod: &mut Json) -> bool {
    // The server completes the LimitRange itself first: each of these stands in for the one before it.
    let sources = [("limits", &["default", "max"][..]), ("requests", &["defaultRequest", "default", "max", "min"])];
    let mut is_changed = false;
    for item in items(range, "Container") {
        for containers in ["containers", "initContainers"] {
            for container in pod["spec"].get_mut(containers).and_then(Json::as_array_mut).into_iter().flatten() {
                for (list, keys) in sources {
                    for (resource, value) in keys.iter().filter_map(|key| item.get(key)).flat_map(Node::entries) {
                        if container["resources"][list].get(resource).is_none() && can_hold(container, list) {
                            container["resources"][list][resource] = value.spelling().into();
                            is_changed = true;
                        }
                    }
                }
            }
        }
    }
    is_changed
}

/// Not so where a field has the wrong type, which other checks report.
fn can_hold(container: &Json, list: &str) -> bool {
    [container, &container["resources"], &container["resources"][list]].iter().all(|it| it.is_object() || it.is_null())
}

pub struct Violation<'a> {
    /// The bound in the LimitRange.
    pub bound: Node<'a>,
    /// `requests` or `limits`.
    pub list: &'static str,
    pub resource: &'a str,
    /// It continues "the container ...".
    pub message: String,
}

/// `stated` gives an entry of `requests` or `limits` in thousandths. A claim has only requests.
pub fn violations<'a>(item: Node<'a>, stated: impl Fn(&str, &str) -> Option<i128>) -> Vec<Violation<'a>> {
    let is_claim = item.str_at("type") == "PersistentVolumeClaim";
    let mut found = Vec::new();
    for key in ["min", "max", "maxLimitRequestRatio"] {
        for (resource, bound) in item.get(key).into_iter().flat_map(Node::entries) {
            let Some(allowed) = amount(bound).map(Quantity::millis) else { continue };
            let (request, limit) =
                (stated("requests", resource), if is_claim { None } else { stated("limits", resource) });
            let (shown, written_bound) = (|amount| written(amount, resource), bound.spelling());
            let asks = |list, amount, how| {
                (list, format!("has {list}.{resource} of {}, {how} of {written_bound}", shown(amount)))
            };
            let lacks = |list| (list, format!("has no {list}.{resource}, which is needed with a `{key}` for it"));
            let (list, message) = match (key, request, limit) {
                ("min", None, _) => lacks("requests"),
                ("min", Some(amount), _) if amount < allowed => asks("requests", amount, "below the minimum"),
                ("min", _, Some(amount)) if amount < allowed => asks("limits", amount, "below the minimum"),
                ("max", None, _) if is_claim => lacks("requests"),
                ("max", _, None) if !is_claim => lacks("limits"),
                ("max", _, Some(amount)) if amount > allowed => asks("limits", amount, "above the maximum"),
                ("max", Some(amount), _) if amount > allowed => asks("requests", amount, "above the maximum"),
                ("min" | "max", ..) => continue,
                _ if is_claim => continue,
                (_, None | Some(0), _) => lacks("requests"),
                (_, _, None | Some(0)) => lacks("limits"),
                (_, Some(request), Some(limit)) if limit.saturating_mul(1000) > request.saturating_mul(allowed) => {
                    let (limit, request) = (shown(limit), shown(request));
                    (
                        "limits",
                        format!(
                            "has limits.{resource} of {limit}, more than {written_bound} times its request of {request}"
                        ),
                    )
                }
                _ => continue,
            };
            found.push(Violation { bound, list, resource, message });
        }
    }
    found
}
