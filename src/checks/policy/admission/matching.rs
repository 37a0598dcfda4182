//! Which objects a policy or a binding applies to.

use std::borrow::Cow;

use super::request::Request;
use crate::model::Identity;
use crate::schema::builtin;
use crate::schema::crd::Definition;
use crate::syntax::selector;
use crate::yaml::Node;

/// The label that the server puts on every namespace.
pub(super) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// What is known of an object without loading it.
pub(super) struct Resource<'a> {
    pub identity: &'a Identity,
    pub plural: Cow<'a, str>,
    pub is_namespaced: bool,
}

impl<'a> Resource<'a> {
    pub fn new(identity: &'a Identity, definition: Option<&'a Definition>) -> Self {
        let (plural, is_namespaced) = match (builtin::find(identity.api_version(), identity.kind()), definition) {
            (Some(kind), _) => (kind.plural.into(), kind.namespaced),
            (_, Some(definition)) => (definition.plural().into(), definition.is_namespaced()),
            _ => (guessed_plural(identity.kind()).into(), !identity.kind().starts_with("Cluster")),
        };
        Self { identity, plural, is_namespaced }
    }

    pub fn version(&self) -> &'a str {
        self.identity.api_version().rsplit('/').next().unwrap_or_default()
    }

    pub fn is_namespace(&self) -> bool {
        self.identity.api_version() == "v1" && self.identity.kind() == "Namespace"
    }

    /// Empty for a cluster-scoped object, and where the namespace is chosen when it is applied.
    pub fn namespace(&self) -> &'a str {
        if self.is_namespaced { self.identity.namespace() } else { "" }
    }

    /// No policy can stand in the way of changing the policies.
    fn is_exempt(&self) -> bool {
        self.identity.group() == "admissionregistration.k8s.io" && self.identity.kind().contains("AdmissionPolicy")
    }
}

fn guessed_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with(['s', 'x']) || kind.ends_with("ch") || kind.ends_with("sh") => kind + "es",
        None => kind + "s",
    }
}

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
    let one = |constraints: Node<'_>| {
        let labels = request.object.root().dig(&["metadata", "labels"]);
        let object_selector = constraints.get("objectSelector").filter(|selector| selector.is_map());
        if object_selector.is_some_and(|selector| !selector::matches(selector, labels)) {
            return Match::No;
        }
        let namespace_selector = constraints.get("namespaceSelector").filter(|selector| selector.is_map());
        let namespace = namespace_selector.map_or(Match::Yes, |selector| by_namespace(selector, request));
        by_rules(constraints, request.resource).min(namespace)
    };
    constraints.map(one).min().unwrap_or(Match::Yes)
}

pub(super) fn by_rules(constraints: Node<'_>, resource: &Resource<'_>) -> Match {
    let is_exact = constraints.str_at("matchPolicy") == "Exact";
    let best = |key| {
        let rules = constraints.get(key).into_iter().flat_map(Node::items);
        rules.map(|rule| by_rule(rule, resource, is_exact)).max()
    };
    if resource.is_exempt() || best("excludeResourceRules").is_some_and(|excluded| excluded != Match::No) {
        return Match::No;
    }
    best("resourceRules").unwrap_or(Match::Yes)
}

fn by_rule(rule: Node<'_>, resource: &Resource<'_>, is_exact: bool) -> Match {
    let listed = |key| rule.get(key).into_iter().flat_map(Node::items).filter_map(Node::as_str);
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
        (true, false) if !is_exact => Match::OtherVersion,
        _ => Match::No,
    }
}

fn by_namespace(selector: Node<'_>, request: &Request<'_>) -> Match {
    let resource = request.resource;
    let (name, namespace) = match resource.is_namespaced {
        true => (resource.namespace(), request.namespace),
        false if resource.is_namespace() => (resource.identity.name(), Some(request.object)),
        false => return Match::Yes,
    };
    let labelled = selector.get("matchLabels").into_iter().flat_map(Node::entries).map(|(key, _)| key);
    let required = selector.get("matchExpressions").into_iter().flat_map(Node::items).map(|term| term.str_at("key"));
    if namespace.is_none() && labelled.chain(required).any(|key| key != NAME_LABEL || name.is_empty()) {
        return Match::IfNamespaceIsSelected;
    }
    let label = |key: &str| match key {
        NAME_LABEL => Some(name),
        _ => namespace?.root().dig(&["metadata", "labels", key])?.as_str(),
    };
    if selector::matches_with(selector, label) { Match::Yes } else { Match::No }
}
