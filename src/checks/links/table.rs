//! The references that the rows of `config::references` describe.

use super::kind::Kind;
use super::need::{Need, Reference};
use super::products::follow;
use super::release::{is_disabled, release_namespace};
use crate::common::config::Settings;
use crate::common::config::references::{BUILT_IN, ReferenceField};
use crate::common::model::Object;
use crate::text::yaml::Node;

pub fn rows(settings: &Settings) -> impl Iterator<Item = &ReferenceField> {
    settings.references.iter().chain(BUILT_IN)
}

pub fn references<'a>(object: &'a Object, settings: &Settings, visit: &mut dyn FnMut(Reference<'a>)) {
    let (group, kind) = (object.group(), object.kind());
    for row in rows(settings).filter(|row| row.group.is_empty() || row.group == group) {
        if row.kinds.split(' ').any(|it| it == kind) {
            for field in follow(object.root(), row.field) {
                reference(row, field).map(&mut *visit);
            }
        }
    }
    let values = match kind {
        "HelmRelease" => "spec.values",
        "Application" if object.root().dig(&["spec", "sources"]).is_some() => "spec.sources[].helm.valuesObject",
        "Application" => "spec.source.helm.valuesObject",
        _ => return,
    };
    let mut pending = follow(object.root(), values);
    while let Some(map) = pending.pop() {
        if !map.is_map() || is_disabled(map) {
            continue;
        }
        for row in BUILT_IN.iter().filter(|row| !row.in_values.is_empty()) {
            for found in follow(map, row.in_values).into_iter().filter_map(|field| reference(row, field)) {
                let home = if found.kind.is_namespaced() { release_namespace(object) } else { None };
                visit(Reference { namespace: found.namespace.or(home), ..found });
            }
        }
        pending.extend(map.entries().map(|(_, child)| child));
    }
}

fn reference<'a>(row: &ReferenceField, field: Node<'a>) -> Option<Reference<'a>> {
    let text = field.as_str().filter(|text| !text.is_empty() && !text.contains('@') && !row.except.contains(text))?;
    let key = field.key().map_or("", Node::spelling);
    // cert-manager's annotations say in `issuer-kind` and `issuer-group` what a map says in `kind` and `group`.
    let beside = |other: &str| match (key, field.parent()) {
        ("name", Some(holder)) => holder.str_at(other),
        (_, Some(holder)) => holder.str_at(&format!("{key}-{other}")),
        _ => "",
    };
    let own_group = key.split_once('/').map_or(row.group, |(domain, _)| domain);
    let is_of_other_group = !own_group.is_empty() && !["", own_group].contains(&beside("group"));
    if is_of_other_group || field.parent()?.is_true_at("optional") {
        return None;
    }
    let kind = match beside("kind") {
        written if written.is_empty() || written == row.to => Kind::named(row.to, !row.is_cluster_scoped)?,
        written if written == row.or_cluster_kind => Kind::named(row.or_cluster_kind, false)?,
        _ => return None,
    };
    let (namespace, name) = match text.split_once('/') {
        Some((".", name)) => ("", name),
        Some(qualified) => qualified,
        None if row.is_host => service_of(text)?,
        // The contract reports an `inject-ca-from` without its namespace.
        None if !row.deployed_with.is_empty() => return None,
        None => (beside("namespace"), text),
    };
    let namespace = Some(namespace).filter(|namespace| !namespace.is_empty() && kind.is_namespaced());
    let need = if row.symptom.is_empty() { Need::Loose } else { Need::Work };
    let port = if kind == Kind::Service { field.parent()?.get("port") } else { None };
    // Istio writes the number in a map, and Traefik takes it in quotes too.
    let part = port.map(|port| port.get("number").unwrap_or(port));
    let part = part.filter(|port| port.as_str().is_none_or(|name| name.parse::<u16>().is_err()));
    Some(Reference { kind, namespace, name, field, part, need, row: Some(*row) })
}

/// The namespace, which may be empty, and the name in a host name of the cluster.
pub fn service_of(host: &str) -> Option<(&str, &str)> {
    let mut labels = host.split('.');
    match (labels.next()?, labels.next(), labels.next()) {
        ("*", ..) => None,
        (name, None, _) => Some(("", name)),
        (name, Some(namespace), Some("svc")) => Some((namespace, name)),
        _ => None,
    }
}
