//! Which objects a policy or a binding applies to.

use super::request::{Request, Resource};
use crate::common::model::Object;
use crate::kubernetes::defaults::NAME_LABEL;
use crate::kubernetes::selector;
use crate::text::syntax::glob;
use crate::text::yaml::Node;

/// From the weakest to the strongest, so that `min` is "and" and `max` is "or".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// The server would convert the object to a version that the rules name.
    OtherVersion,
    IfUserIsSelected,
    /// The engine's default settings leave the object out.
    IfNotSpared,
    IfConditionHolds,
    /// The selector asks for a label, and the Namespace is not rendered.
    IfNamespaceIsLabelled,
    IfNamespaceIsNamed,
    IfNamespaceIsSelected,
    Yes,
}

impl Match {
    pub fn when(condition: bool) -> Self {
        if condition { Self::Yes } else { Self::No }
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().min().unwrap_or(Self::Yes)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().max().unwrap_or(Self::No)
    }

    pub fn negated(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Yes => Self::No,
            uncertain => uncertain,
        }
    }

    /// Why a denial under this match is only counted.
    pub fn obstacle(self) -> Option<&'static str> {
        match self {
            Self::OtherVersion => Some("it reads another version of the kind"),
            Self::IfNamespaceIsLabelled => {
                Some("it is for namespaces with a label, and the Namespace was not rendered")
            }
            Self::IfUserIsSelected => Some("it depends on the user who applies the object"),
            Self::IfNotSpared => Some("it denies an object that its engine leaves out by default"),
            Self::IfConditionHolds => Some("a condition of the policy, or of an exception to it, has no result"),
            _ => None,
        }
    }

    /// Why a denial under this match is only a warning.
    pub fn doubt(self) -> Option<&'static str> {
        match self {
            Self::IfNamespaceIsNamed => Some("if it is applied to a namespace that the policy covers"),
            Self::IfNamespaceIsSelected => Some("if it selects the namespace, whose labels were not rendered"),
            _ => None,
        }
    }
}

/// How an object meets all of several `matchConstraints` or `matchResources`.
pub fn of<'n>(constraints: impl Iterator<Item = Node<'n>>, request: &Request<'_>) -> Match {
    let (resource, namespace) = (request.resource, request.namespace_or_self());
    Match::all(
        constraints.map(|it| by_rules(it, resource).min(by_selectors(it, resource, request.labels(), namespace))),
    )
}

/// `namespace` is the Namespace that holds the object, or is the object.
pub fn by_selectors(
    constraints: Node<'_>,
    resource: &Resource<'_>,
    labels: Option<Node<'_>>,
    namespace: Option<&Object>,
) -> Match {
    let selector_at = |key| constraints.get(key).filter(|selector| selector.is_map());
    if selector_at("objectSelector").is_some_and(|selector| !selector::matches(selector, labels)) {
        return Match::No;
    }
    selector_at("namespaceSelector").map_or(Match::Yes, |selector| match by_namespace(selector, resource, namespace) {
        Match::IfNamespaceIsSelected => for_unknown_namespace(selector),
        known => known,
    })
}

pub fn by_rules(constraints: Node<'_>, resource: &Resource<'_>) -> Match {
    let other_version = if constraints.str_at("matchPolicy") == "Exact" { Match::No } else { Match::OtherVersion };
    let best = |key| constraints.items_at(key).map(|rule| by_rule(rule, resource, other_version)).max();
    if resource.is_exempt() || best("excludeResourceRules").is_some_and(|excluded| excluded != Match::No) {
        return Match::No;
    }
    best("resourceRules").unwrap_or(Match::Yes)
}

/// `other_version` is the outcome if the rule covers the object in all but its version.
pub fn by_rule(rule: Node<'_>, resource: &Resource<'_>, other_version: Match) -> Match {
    let listed = |key| listed(rule, key);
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

/// How the object's namespace meets a list of names with wildcards. A Namespace is in itself.
pub fn by_namespace_name<'n>(patterns: impl IntoIterator<Item = &'n str>, resource: &Resource<'_>) -> Match {
    let name = resource.namespace_or_self();
    Match::any(patterns.into_iter().map(|pattern| {
        if resource.is_namespaced && name.is_empty() && pattern != "*" {
            Match::IfNamespaceIsNamed
        } else {
            Match::when(glob::matches_wildcards(pattern, name))
        }
    }))
}

/// A cluster-scoped object meets every selector of namespaces.
pub fn by_namespace(selector: Node<'_>, resource: &Resource<'_>, namespace: Option<&Object>) -> Match {
    if !resource.is_namespaced && !resource.is_namespace() {
        return Match::Yes;
    }
    let Some(labels) = namespace_labels(selector, resource, namespace) else { return Match::IfNamespaceIsSelected };
    Match::when(selector::matches_with(selector, |key| Some(labels.iter().find(|label| label.0 == key)?.1)))
}

/// Few namespaces have the label that a selector asks for, and few have the one that it excludes.
fn for_unknown_namespace(selector: Node<'_>) -> Match {
    let needs_label = selector::keys(selector).any(|key| key != NAME_LABEL) && !selector::matches(selector, None);
    if needs_label { Match::IfNamespaceIsLabelled } else { Match::IfNamespaceIsSelected }
}

/// The labels of the object's namespace. `None` if the selector asks for one that is not known.
pub fn namespace_labels<'a>(
    selector: Node<'_>,
    resource: &Resource<'a>,
    namespace: Option<&'a Object>,
) -> Option<Vec<(&'a str, &'a str)>> {
    let name = resource.namespace_or_self();
    if namespace.is_none() && selector::keys(selector).any(|key| key != NAME_LABEL || name.is_empty()) {
        return None;
    }
    let mut labels = vec![(NAME_LABEL, name)];
    labels.extend(pairs(namespace.and_then(|it| it.root().dig(&["metadata", "labels"]))));
    Some(labels)
}

/// The entries of a map of labels or annotations.
pub fn pairs(map: Option<Node<'_>>) -> Vec<(&str, &str)> {
    map.into_iter().flat_map(Node::entries).map(|(key, value)| (key, value.spelling())).collect()
}

/// The texts in the list under a key.
pub fn listed<'a>(node: Node<'a>, key: &str) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
    node.items_at(key).map(Node::spelling)
}
