//! Fields of any custom resource that are called `*Ref` or `*Reference`, and so name another object.

use super::kind::{self, Kind};
use super::table;
use crate::common::config::Settings;
use crate::common::model::{Object, group_of};
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::text::yaml::Node;

/// Fields that hold input for another tool, or whole objects that are made later.
const FOREIGN_FIELDS: &[&str] = &["values", "valuesObject", "template", "resources", "manifest", "object", "rules"];

/// A reference to a kind that no table needs to know.
pub struct TypedReference<'a> {
    pub kind: String,
    /// `None` if the field does not say.
    pub group: Option<&'a str>,
    /// The kind is written beside the name, and not only guessed from the field's own name.
    pub is_kind_written: bool,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    pub field: Node<'a>,
}

/// `user` for `userRef`, `userRefs`, `userReference` and `userReferences`.
pub fn stem(key: &str) -> Option<&str> {
    let key = key.strip_suffix('s').unwrap_or(key);
    key.strip_suffix("Ref").or_else(|| key.strip_suffix("Reference"))
}

/// The Secret or ConfigMap that a field such as `passwordSecretRef` or `existingSecret` reads.
pub fn data_kind(key: &str) -> Option<Kind> {
    let stem = match key.strip_prefix("existing") {
        Some(rest) => rest.strip_suffix("Name").unwrap_or(rest),
        // cert-manager writes the Secret of `privateKeySecretRef`.
        None if key == "privateKeySecretRef" => return None,
        None => stem(key).map(|stem| stem.strip_suffix("Key").unwrap_or(stem))?,
    };
    let endings = [("Secret", Kind::Secret), ("ConfigMap", Kind::ConfigMap), ("Claim", Kind::Claim)];
    let (_, kind) = endings.into_iter().find(|(ending, _)| stem.ends_with(ending))?;
    (kind != Kind::Claim || stem == "Claim").then_some(kind)
}

pub fn typed_references<'a>(object: &'a Object, settings: &Settings, visit: &mut dyn FnMut(TypedReference<'a>)) {
    // Planning follows the references of Flux.
    if is_builtin_group(object.group()) || object.group().contains("fluxcd.") {
        return;
    }
    let mut found = Vec::new();
    if let Some(spec) = object.root().get("spec").filter(|spec| spec.written().contains("Ref")) {
        collect(spec, &mut found);
    }
    if !found.is_empty() {
        table::references(object, settings, &mut |listed| found.retain(|it| it.field.id() != listed.field.id()));
    }
    found.into_iter().for_each(visit);
}

fn collect<'a>(node: Node<'a>, found: &mut Vec<TypedReference<'a>>) {
    node.items().for_each(|item| collect(item, found));
    for (key, child) in node.entries() {
        match stem(key) {
            Some(stem) => found.extend(child.items().chain([child]).filter_map(|holder| reference(stem, holder))),
            None if !FOREIGN_FIELDS.contains(&key) => collect(child, found),
            None => {}
        }
    }
}

fn reference<'a>(stem: &str, holder: Node<'a>) -> Option<TypedReference<'a>> {
    let field = if holder.is_map() { holder.get("name")? } else { holder };
    let name = field.as_str().filter(|name| !name.is_empty() && !name.contains(['$', '{', '/', '*']))?;
    let written = |key| holder.get(key).and_then(Node::as_str).filter(|text| !text.is_empty());
    let kind = match written("kind") {
        Some(kind) => kind.to_owned(),
        None => stem.get(..1)?.to_ascii_uppercase() + &stem[1..],
    };
    // Other checks know these kinds, and who else makes them.
    if kind::named_kind(&kind).is_some() || holder.is_true_at("optional") {
        return None;
    }
    let group = written("group").or(written("apiGroup")).or(written("apiVersion").map(group_of));
    let is_kind_written = written("kind").is_some();
    Some(TypedReference { kind, group, is_kind_written, namespace: written("namespace"), name, field })
}
