//! The `match` and `exclude` of a ClusterPolicy's rule, and the `match` of an exception.

use crate::checks::policy::engine::matching::{by_namespace_name, listed, namespace_labels, pairs};
use crate::checks::policy::engine::{Match, Request, Resource};
use crate::kubernetes::selector;
use crate::text::syntax::glob::matches_wildcards;
use crate::text::yaml::Node;

/// The items of `any` and `all`, and the block itself, which in the older form is one filter.
pub fn filters(block: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    block.items_at("any").chain(block.items_at("all")).chain([block])
}

/// The group, version, kind and subresource in `Pod`, `v1/Pod`, `apps/v1/Deployment` or `Pod/exec`.
fn parts_of(text: &str) -> [&str; 4] {
    let (front, last) = text.rsplit_once('/').unwrap_or(("", text));
    let parts: Vec<_> = front.split_terminator('/').chain(last.split('.')).collect();
    let is_version = |it: &str| it == "*" || it.strip_prefix('v').is_some_and(|it| it.starts_with(char::is_numeric));
    match parts[..] {
        [kind] => ["*", "*", kind, ""],
        ["*", subresource] if !subresource.contains(char::is_uppercase) => ["*", "*", "*", subresource],
        [version, kind] if is_version(version) => ["*", version, kind, ""],
        [kind, subresource] => ["*", "*", kind, subresource],
        [version, kind, subresource] if is_version(version) => ["*", version, kind, subresource],
        [group, version, kind] => [group, version, kind, ""],
        [group, version, kind, subresource] => [group, version, kind, subresource],
        _ => [""; 4],
    }
}

pub fn is_kind(text: &str, resource: &Resource<'_>) -> bool {
    let identity = resource.identity;
    if !text.contains(['/', '.']) {
        return matches_wildcards(text, identity.kind());
    }
    let own = [identity.group(), resource.version(), identity.kind(), ""];
    parts_of(text).into_iter().zip(own).all(|(pattern, part)| matches_wildcards(pattern, part))
}

pub fn names_pods(description: Node<'_>) -> bool {
    listed(description, "kinds").any(|kind| parts_of(kind)[2] == "Pod")
}

/// Whether a block could match this kind at all.
pub fn may_match(block: Node<'_>, resource: &Resource<'_>) -> bool {
    let mut kinds = filters(block).filter_map(|it| it.get("resources")).flat_map(|it| listed(it, "kinds"));
    kinds.any(|kind| is_kind(kind, resource))
}

/// The names or patterns of the only namespaces that a block is for. With none, it may be for any.
pub fn namespaces(block: Node<'_>) -> Vec<&str> {
    fn of_filter(filter: Node<'_>) -> Vec<&str> {
        filter.get("resources").into_iter().flat_map(|it| listed(it, "namespaces")).collect()
    }
    let any: Vec<_> = block.items_at("any").map(of_filter).collect();
    if any.is_empty() {
        of_filter(block.items_at("all").next().unwrap_or(block))
    } else if any.iter().any(Vec::is_empty) {
        Vec::new()
    } else {
        any.concat()
    }
}

/// With `is_derived`, the request is for a workload, which takes the place of the kind Pod.
pub fn by_block(block: Node<'_>, request: &Request<'_>, is_derived: bool) -> Match {
    let each = |key| block.items_at(key).map(|filter| by_filter(filter, request, is_derived));
    if block.items_at("any").next().is_some() {
        Match::any(each("any"))
    } else if block.items_at("all").next().is_some() {
        Match::all(each("all"))
    } else {
        by_filter(block, request, is_derived)
    }
}

fn by_filter(filter: Node<'_>, request: &Request<'_>, is_derived: bool) -> Match {
    let names_users = ["subjects", "roles", "clusterRoles"].iter().any(|key| filter.items_at(key).next().is_some());
    let by_user = if names_users { Match::IfUserIsSelected } else { Match::Yes };
    match filter
        .get("resources")
        .filter(|it| it.entries().any(|(_, value)| value.len() > 0 || value.as_str().is_some()))
    {
        Some(description) => by_description(description, request, is_derived).min(by_user),
        None => by_user.min(Match::when(names_users)),
    }
}

fn by_description(description: Node<'_>, request: &Request<'_>, is_derived: bool) -> Match {
    let is_open = |key| listed(description, key).next().is_none();
    let allows = |key, test: &dyn Fn(&str) -> bool| is_open(key) || listed(description, key).any(test);
    let name = description.str_at("name");
    let annotations = pairs(request.object.root().dig(&["metadata", "annotations"]));
    let is_met = allows("operations", &|operation| operation == "CREATE")
        && ((is_derived && names_pods(description)) || allows("kinds", &|kind| is_kind(kind, request.resource)))
        && (name.is_empty() || matches_wildcards(name, request.name()))
        && allows("names", &|name| matches_wildcards(name, request.name()))
        && has_all(&annotations, description.get("annotations"))
        && description.get("selector").is_none_or(|selector| selects(selector, &pairs(request.labels())));
    if !is_met {
        return Match::No;
    }
    let by_selector = match description.get("namespaceSelector").filter(|selector| selector.is_map()) {
        Some(_) if request.resource.is_namespace() => Match::No,
        Some(selector) => by_namespace_selector(selector, request),
        None => Match::Yes,
    };
    if is_open("namespaces") {
        by_selector
    } else {
        by_selector.min(by_namespace_name(listed(description, "namespaces"), request.resource))
    }
}

pub fn by_namespace_selector(selector: Node<'_>, request: &Request<'_>) -> Match {
    if !request.resource.is_namespaced {
        return Match::when(selects(selector, &[]));
    }
    let labels = namespace_labels(selector, request.resource, request.namespace);
    labels.map_or(Match::IfNamespaceIsSelected, |labels| Match::when(selects(selector, &labels)))
}

/// In Kyverno, `matchLabels` may have wildcards.
fn selects(selector: Node<'_>, labels: &[(&str, &str)]) -> bool {
    let value_of = |key: &str| labels.iter().find(|label| label.0 == key).map(|label| label.1);
    has_all(labels, selector.get("matchLabels"))
        && selector.items_at("matchExpressions").all(|term| selector::satisfies(term, value_of(term.str_at("key"))))
}

fn has_all(entries: &[(&str, &str)], patterns: Option<Node<'_>>) -> bool {
    let is_present = |(key, value): (&str, &str)| {
        entries.iter().any(|entry| matches_wildcards(key, entry.0) && matches_wildcards(value, entry.1))
    };
    pairs(patterns).into_iter().all(is_present)
}
