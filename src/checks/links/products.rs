//! The objects that Kubernetes or a controller makes for another.

use super::kind::Kind;
use crate::common::config::Settings;
use crate::common::config::producers::{self, Producer, Product, REFLECTORS};
use crate::common::model::Object;
use crate::kubernetes::pod;
use crate::text::yaml::Node;

/// Of a larger StatefulSet, only the claims of the first pods are known by name.
const MAX_ORDINALS: i64 = 32;

/// Visits the kind and name of each, and whether it is made in other namespaces too.
pub fn creations(object: &Object, settings: &Settings, mut visit: impl FnMut(Kind, &str, bool)) {
    let root = object.root();
    match (object.group(), object.kind()) {
        ("", kind @ ("Secret" | "ConfigMap"))
            if root.dig(&["metadata", "annotations"]).is_some_and(asks_for_copies) =>
        {
            visit(if kind == "Secret" { Kind::Secret } else { Kind::ConfigMap }, object.name(), true);
        }
        // A claim binds to a volume by the name of its class, even where there is no such StorageClass.
        ("", "PersistentVolume") => {
            visit(Kind::StorageClass, root.get("spec").map_or("", |it| it.str_at("storageClassName")), false)
        }
        ("apps", "StatefulSet") => {
            let first = root.dig(&["spec", "ordinals", "start"]).and_then(Node::as_int).unwrap_or(0);
            for claim in pod::claim_templates(object).map(pod::name_of) {
                for ordinal in first..first.saturating_add(pod::replicas(object).min(MAX_ORDINALS)) {
                    visit(Kind::Claim, &format!("{claim}-{}-{ordinal}", object.name()), false);
                }
            }
        }
        _ => {}
    }
    for row in rows_for(object, settings) {
        let is_everywhere = row.in_every_namespace || root.get("spec").is_some_and(asks_for_copies);
        for name in names(row, root) {
            visit(kind_of(row), &[name, row.suffix].concat(), is_everywhere);
        }
    }
}

/// Whether the table says all that is made for this kind.
pub fn has_producer(group: &str, kind: &str, settings: &Settings) -> bool {
    rows_of_kind(group, kind, settings).any(|row| !row.makes_more)
}

/// The keys of the Secret or ConfigMap that is made for an object, if it states them all.
pub fn produced_keys<'a>(object: &'a Object, kind: Kind, name: &str, settings: &Settings) -> Option<Vec<&'a str>> {
    let root = object.root();
    let has_name = |row: &Producer| name.strip_suffix(row.suffix).is_some_and(|name| names(row, root).contains(&name));
    let row = rows_for(object, settings).find(|row| kind_of(row) == kind && has_name(row))?;
    if row.keys.is_empty() && row.fixed_keys.is_empty() || has_any(root, row.other_keys_when) {
        return None;
    }
    let mut keys = row.fixed_keys.to_vec();
    for found in row.keys.iter().flat_map(|path| follow(root, path)) {
        keys.extend(found.as_str().into_iter().chain(found.entries().map(|(key, _)| key)));
    }
    (!keys.is_empty() && !keys.iter().any(|key| key.contains(['{', '$']))).then_some(keys)
}

fn kind_of(row: &Producer) -> Kind {
    if row.makes == Product::Secret { Kind::Secret } else { Kind::ConfigMap }
}

fn asks_for_copies(node: Node<'_>) -> bool {
    node.entries().any(|(key, value)| REFLECTORS.iter().any(|it| key.starts_with(it)) || asks_for_copies(value))
}

/// The user's rows come first.
fn rows_of_kind<'a>(group: &'a str, kind: &'a str, settings: &'a Settings) -> impl Iterator<Item = &'a Producer> {
    let all = settings.producers.iter().chain(producers::BUILT_IN);
    all.filter(move |row| row.kind == kind && (row.group.is_empty() || row.group == group))
}

fn rows_for<'a>(object: &'a Object, settings: &'a Settings) -> impl Iterator<Item = &'a Producer> {
    rows_of_kind(object.group(), object.kind(), settings)
        .filter(|row| row.when.is_empty() || has_any(object.root(), row.when))
}

fn names<'a>(row: &Producer, root: Node<'a>) -> Vec<&'a str> {
    let at =
        |path: &&str| follow(root, path).into_iter().filter_map(Node::as_str).filter(|name| !name.is_empty()).collect();
    row.name.iter().map(at).find(|names: &Vec<_>| !names.is_empty()).unwrap_or_default()
}

fn has_any(root: Node<'_>, conditions: &[&str]) -> bool {
    conditions.iter().any(|condition| match condition.split_once('=') {
        Some((path, value)) => follow(root, path).iter().any(|found| found.spelling() == value),
        None => {
            follow(root, condition).iter().any(|found| if found.is_list() { found.len() > 0 } else { !found.is_null() })
        }
    })
}

/// The fields at a path such as `spec.data[].secretKey` or `metadata.annotations[example.com/key]`.
pub fn follow<'a>(node: Node<'a>, path: &str) -> Vec<Node<'a>> {
    let path = path.strip_prefix('.').unwrap_or(path);
    let (key, rest) = match path.strip_prefix('[') {
        _ if path.is_empty() => return vec![node],
        Some(inner) => inner.split_once(']').unwrap_or((inner, "")),
        None => path.split_at(path.find(['.', '[']).unwrap_or(path.len()).max(path.ceil_char_boundary(1))),
    };
    match node.get(key) {
        _ if key.is_empty() => node.items().flat_map(|item| follow(item, rest)).collect(),
        Some(child) => follow(child, rest),
        None => Vec::new(),
    }
}
