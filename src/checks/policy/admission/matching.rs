//! Which objects a policy or a binding applies to.

use super::request::Request;
pub(super) use super::request::Resource;
use crate::common::model::Object;
use crate::kubernetes::defaults::NAME_LABEL;
use crate::kubernetes::selector;
use crate::text::yaml::Node;

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    No,
    /// The server would convert the object to a version that the rules name.
    OtherVersion,
    IfNamespaceIsSelected,
    Yes,
}

/// How an object meets all of several `matchConstraints` or `matchResources`.
pub(super) fn of<'n>(constraints: impl Iterator<Item = Node<'n>>, request: &Request<'_>) -> Match {
    let labels = request.object.root().dig(&["metadata", "labels"]);
    let namespace = if request.resource.is_namespace() { Some(request.object) } else { request.namespace };
    let one = |it| by_rules(it, request.resource).min(by_selectors(it, request.resource, labels, namespace));
    constraints.map(one).min().unwrap_or(Match::Yes)
}

/// `namespace` is the Namespace that holds the object, or is the object.
pub(super) fn by_selectors(
    constraints: Node<'_>,
    resource: &Resource<'_>,
    labels: Option<Node<'_>>,
    namespace: Option<&Object>,
) -> Match {
    let selector_at = |key| constraints.get(key).filter(|selector| selector.is_map());
    if selector_at("objectSelector").is_some_and(|selector| !selector::matches(selector, labels)) {
        return Match::No;
    }
    selector_at("namespaceSelector").map_or(Match::Yes, |selector| by_namespace(selector, resource, namespace))
}

pub(super) fn by_rules(constraints: Node<'_>, resource: &Resource<'_>) -> Match {
    let other_version = if constraints.str_at("matchPolicy") == "Exact" { Match::No } else { Match::OtherVersion };
    let best = |key| constraints.items_at(key).map(|rule| by_rule(rule, resource, other_version)).max();
    if resource.is_exempt() || best("excludeResourceRules").is_some_and(|excluded| excluded != Match::No) {
        return Match::No;
    }
    best("resourceRules").unwrap_or(Match::Yes)
}

/// `other_version` is the outcome if the rule covers the object in all but its version.
pub(super) fn by_rule(rule: Node<'_>, resource: &Resource<'_>, other_version: Match) -> Match {
    let listed = |key| rule.items_at(key).filter_map(Node::as_str);
    let covers = |key, wanted: &str| listed(key).any(|entry| entry == "*" || entry == wanted);
    let is_the_resource = |entry: &str| ["*", &resource.plural].contains(&entry.strip_suffix("/*").unwrap_or(entry));
    let other_scope = if resource.is_namespaced { "Cluster" } else { "Namespaced" };
    let is_covered = covers("apiGroups", resource.identity.group())
        && listed("resources").any(is_the_resource)
        && covers("operations", "CREATE")
        && rule.str_at("scope") != other_scope
        && (listed("resourceNames").next().is_none()
            || listed("resourceNames").any(|name| name == resource.identity.name()));
    match (is_covered, covers("apiVersions", resource.version())) {
        (true, true) => Match::Yes,
        (true, false) => other_version,
        _ => Match::No,
    }
}

fn by_namespace(selector: Node<'_>, resource: &Resource<'_>, namespace: Option<&Object>) -> Match {
    let name = match resource.is_namespaced {
        true => resource.namespace(),
        false if resource.is_namespace() => resource.identity.name(),
        false => return Match::Yes,
    };
    if namespace.is_none() && selector::keys(selector).any(|key| key != NAME_LABEL || name.is_empty()) {
        return Match::IfNamespaceIsSelected;
    }
    let label = |key: &str| match key {
        NAME_LABEL => Some(name),
        _ => namespace?.root().dig(&["metadata", "labels", key])?.as_str(),
    };
    if selector::matches_with(selector, label) { Match::Yes } else { Match::No }
}
