//! A reference to a Gateway, an issuer or the like that is absent, where the scope should have it.

use super::rules::MISSING;
use crate::checks::cluster::Cluster;
use crate::checks::facts::hash;
use crate::checks::index::{Collection, Row};
use crate::checks::links::{Kind, Need, Reference};
use crate::common::model::{Fault, ObjectId};
use crate::common::show::text::some_of;

pub fn check(cluster: &Cluster<'_>, object: ObjectId, reference: Reference<'_>) -> Option<Fault> {
    let Reference { kind: kind @ Kind::Other(_), name, need: Need::Work, row: Some(row), .. } = reference else {
        return None;
    };
    let (index, scope) = (&cluster.index, cluster.index.scope);
    let namespace = reference.namespace.unwrap_or(index.namespace(object));
    let is_hidden = if kind.is_namespaced() { cluster.is_partly_hidden(namespace) } else { !scope.is_complete };
    let collection = Collection::of(kind, hash(namespace));
    let (peers, unsettled) = (index.rows_in(collection), index.unsettled_in(collection));
    let name_of = |row: &Row| index.identity(row.object).name();
    if is_hidden || unsettled.iter().map(name_of).chain([name, namespace]).any(|name| name.contains('$')) {
        return None;
    }
    let place = if kind.is_namespaced() { format!("in the namespace {namespace:.80}") } else { "here".into() };
    let fault = Fault::new(&MISSING, format!("no {} {place} is called {name:.120}", kind.name()));
    // A cluster that gets some objects of the kind from the repository is unlikely to get others by hand.
    let has_peers = scope.is_cluster() && !peers.is_empty();
    let has_companion =
        scope.is_complete && !index.rows_in(Collection::named(row.deployed_with, hash(namespace))).is_empty();
    let is_closed = cluster.knows_all(object, kind) && scope.is_cluster();
    if !(has_peers || has_companion || is_closed)
        || cluster.namesakes(kind, name).iter().any(|&it| !cluster.is_placed(it))
    {
        return None;
    }
    let help = match peers.len() {
        0 => "deploy it, or list it under `provided` in kubevet.yaml".into(),
        _ => format!("there is only {}", some_of(peers.iter().map(name_of))),
    };
    Some(fault.help(help).more_help(row.symptom))
}
