//! In the Gateway API, a reference into another namespace needs a ReferenceGrant there.

use super::hosts::is_unfilled;
use super::neighbours::{GATEWAY_API, Neighbour, Neighbours};
use super::rules::GRANT;
use crate::checks::facts::{Hash, hash};
use crate::checks::index::Collection;
use crate::checks::{Cursor, links};
use crate::common::config::cluster::Knowledge;
use crate::common::model::{Fault, ObjectId, Severity};
use crate::text::yaml::Node;

pub fn of_route(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    // In a mesh the parent is a Service, and no grant is needed.
    if root.at("spec").at("parentRefs").items().all(|parent| parent.at("kind").text() == "Service") {
        return;
    }
    for rule in root.at("spec").at("rules").items() {
        let mirrors = rule.at("filters").items().map(|filter| filter.at("requestMirror").at("backendRef"));
        for backend in rule.at("backendRefs").items().chain(mirrors) {
            check(near, id, backend, "Service", "its requests would fail (RefNotPermitted)");
        }
    }
}

pub fn of_listeners(near: &Neighbours<'_>, id: ObjectId, root: Cursor<'_>) {
    let paths = [
        "spec.listeners[].tls.certificateRefs[]",
        "spec.tls.frontend.default.validation.caCertificateRefs[]",
        "spec.tls.frontend.perPort[].tls.validation.caCertificateRefs[]",
        "spec.tls.backend.clientCertificateRef",
    ];
    for certificate in paths.iter().flat_map(|path| links::follow(root.object().root(), path)) {
        check(near, id, root.to(certificate), "Secret", "the certificate would not be used (RefNotPermitted)");
    }
}

/// Each namespace that a grant is for, with each name that it opens. An empty one stands for any.
fn pairs_of((_, grant): &Neighbour) -> Vec<Hash> {
    let listed = |list, key| {
        let entries = grant.root().get("spec").into_iter().flat_map(move |spec| spec.items_at(list));
        entries.map(move |entry| entry.str_at(key)).map(|text| if is_unfilled(text) { "" } else { text })
    };
    listed("from", "namespace").flat_map(|from| listed("to", "name").map(move |to| hash((from, to)))).collect()
}

fn check(near: &Neighbours<'_>, id: ObjectId, reference: Cursor<'_>, default_kind: &str, symptom: &str) {
    let (cluster, own) = (near.cluster, near.namespace(id));
    let (namespace, name) = (reference.at("namespace").text_or(own), reference.at("name").text());
    if namespace == own || !cluster.is_placed(id) || is_unfilled(namespace) || cluster.is_partly_hidden(namespace) {
        return;
    }
    let grants = near.all("ReferenceGrant", namespace);
    let (from_kind, kind) = (reference.object().kind(), reference.at("kind").str().unwrap_or(default_kind));
    let says = |entry: Node<'_>, key, value| entry.str_at(key) == value || is_unfilled(entry.str_at(key));
    let is_from = |it| says(it, "group", GATEWAY_API) && says(it, "kind", from_kind) && says(it, "namespace", own);
    let is_to = |it: Node<'_>| {
        let is_named = it.str_at("name").is_empty() || says(it, "name", name) || is_unfilled(name);
        says(it, "group", reference.at("group").text()) && says(it, "kind", kind) && is_named
    };
    let found = if is_unfilled(name) {
        grants.all.iter().collect()
    } else {
        grants.with_any([(own, name), (own, ""), ("", name), ("", "")].map(hash), pairs_of)
    };
    let mut specs = found.iter().filter_map(|(_, grant)| grant.root().get("spec"));
    if specs.any(|spec| spec.items_at("from").any(is_from) && spec.items_at("to").any(is_to))
        || cluster
            .settings
            .provided
            .iter()
            .any(|it| it.kind == "ReferenceGrant" && it.namespace.as_ref().is_none_or(|it| it.matches(namespace)))
    {
        return;
    }
    let has =
        |kind, namespace, name| !cluster.index.named(Collection::named(kind, hash(namespace)), hash(name)).is_empty();
    let is_ours = has(kind, namespace, name) || has("Namespace", "", namespace);
    let is_closed = matches!(cluster.settings.cluster, Knowledge::New) && cluster.index.scope.is_complete;
    if !is_ours && grants.all.is_empty() && !is_closed {
        return;
    }
    let message =
        format!("no ReferenceGrant in {namespace:.80} lets a {from_kind} of {own:.80} use the {kind:.80} {name:.120}");
    let is_certain = is_closed && (cluster.index.scope.is_cluster() || is_ours) && !cluster.has_operator(namespace);
    let mut fault = Fault::new(&GRANT, message).help(format!("add one in that namespace\n{symptom}")).omission();
    if let Some((grant, _)) = grants.all.first() {
        fault = cluster.index.point_at(*grant, fault);
    }
    reference.at("namespace").report(if is_certain { fault.severity(Severity::Error) } else { fault });
}
