//! The names that an object of any kind provides, and those that it uses.

use crate::checks::links;
use crate::common::config::Settings;
use crate::common::model::Object;
use crate::text::yaml::Node;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub kind: String,
    /// Empty for a kind that has none, and where it is not known.
    pub namespace: String,
    pub name: String,
}

impl Name {
    fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn may_be(&self, other: &Self) -> bool {
        let may_share_namespace =
            self.namespace == other.namespace || self.namespace.is_empty() || other.namespace.is_empty();
        self.kind == other.kind && self.name == other.name && may_share_namespace
    }
}

/// The endings of keys whose string, or whose map's `name`, is that of an object of one kind. Charts' values use them too.
const KINDS_BY_KEY: &[(&str, &str)] = &[
    ("secretRef secretKeyRef secretName existingSecret certificateRefs", "Secret"),
    ("configMapRef configMapKeyRef configMapName existingConfigMap", "ConfigMap"),
    ("existingClaim claimName", "PersistentVolumeClaim"),
    ("storageClass storageClassName", "StorageClass"),
    ("ingressClassName", "IngressClass"),
    ("gatewayClassName", "GatewayClass"),
    ("serviceAccountName", "ServiceAccount"),
    ("backendRefs", "Service"),
    ("parentRefs", "Gateway"),
    ("secretStoreRef", "SecretStore"),
    ("issuerRef", "Issuer"),
    ("cert-manager.io/cluster-issuer", "ClusterIssuer"),
    ("cert-manager.io/issuer", "Issuer"),
];

/// Below these, a kind and a name select an object if there is one, or describe it.
const NOT_REFERENCES: [&str; 7] =
    ["target", "patches", "ignoreDifferences", "ownerReferences", "status", "versions", "match"];

/// Its own, and those of what a controller makes of it. `namespace` is where it lands.
pub fn provided_by(object: &Object, namespace: &str, settings: &Settings) -> Vec<Name> {
    let mut names = vec![Name::new(object.kind(), namespace, object.name())];
    links::creations(object, settings, |kind, name, is_everywhere| {
        names.push(Name::new(kind.name(), if is_everywhere || !kind.is_namespaced() { "" } else { namespace }, name));
    });
    names.sort();
    names.dedup();
    names
}

/// Each with the field that holds it.
pub fn named_by<'a>(object: &'a Object, namespace: &str, settings: &Settings) -> Vec<(Name, Node<'a>)> {
    let mut found = Vec::new();
    links::references(object, settings, &mut |reference| {
        let namespace = if reference.kind.is_namespaced() { reference.namespace.unwrap_or(namespace) } else { "" };
        found.push((Name::new(reference.kind.name(), namespace, reference.name), reference.field));
    });
    object.root().entries().for_each(|(key, value)| gather(key, value, namespace, &mut found));
    found.sort_by_key(|(_, node)| node.span().start);
    found.dedup_by_key(|(_, node)| node.id());
    found
}

fn gather<'a>(key: &str, node: Node<'a>, namespace: &str, found: &mut Vec<(Name, Node<'a>)>) {
    if NOT_REFERENCES.contains(&key) || node.is_true_at("optional") {
        return;
    }
    let ends_with = |end: &str| {
        key.len().checked_sub(end.len()).and_then(|at| key.get(at..)).is_some_and(|it| it.eq_ignore_ascii_case(end))
    };
    let by_key = KINDS_BY_KEY.iter().find(|(keys, _)| keys.split(' ').any(ends_with)).map(|(_, kind)| *kind);
    let name = node.get("name").unwrap_or(node);
    if let Some((kind, text)) = node.get("kind").and_then(Node::as_str).or(by_key).zip(name.as_str()) {
        found.push((Name::new(kind, node.get("namespace").and_then(Node::as_str).unwrap_or(namespace), text), name));
    }
    node.entries().for_each(|(key, value)| gather(key, value, namespace, found));
    node.items().for_each(|item| gather(key, item, namespace, found));
}
