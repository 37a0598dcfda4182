//! The `*Ref` fields of custom resources, against the custom resources of the scope.

use super::evidence::Judge;
use super::rules::MISSING;
use super::wanted::{Wanted, Way};
use crate::checks::Cursor;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, hash};
use crate::checks::index::Collection;
use crate::checks::links::{self, TypedReference};
use crate::common::model::ObjectId;

pub fn is_suspect(cluster: &Cluster<'_>, judge: &Judge<'_>, object: ObjectId) -> bool {
    let index = &cluster.index;
    index.facts(object).iter().any(|fact| {
        let Fact::Refers { kind, namespace, name } = fact else { return false };
        let namespace = namespace.unwrap_or_else(|| hash(index.namespace(object)));
        index.named(Collection::hashed(kind, namespace), name).is_empty() && judge.is_possible(kind, namespace, name)
    })
}

pub fn check(cluster: &Cluster<'_>, judge: &Judge<'_>, object: ObjectId, root: Cursor<'_>) {
    let index = &cluster.index;
    links::typed_references(root.object(), cluster.settings, &mut |reference| {
        let TypedReference { ref kind, group, is_kind_written, name, field, .. } = reference;
        let namespace = reference.namespace.unwrap_or(index.namespace(object));
        let is_of_group = |other: &str| match group {
            Some(group) => other == group,
            None => is_kind_written || domain(other) == domain(root.object().group()),
        };
        // Without its CRD, the kind may have no namespace.
        let may_be_it = |id| index.namespace(id) == namespace || cluster.is_namespaced(id) != Some(true);
        if judge.namesakes(hash(kind), hash(name)).any(|row| may_be_it(row.object))
            || cluster.settings.provided.iter().any(|provided| provided.is(kind, namespace, name))
        {
            return;
        }
        let wanted = Wanted {
            is_of_group: Some(&is_of_group),
            is_placed: reference.namespace.is_some(),
            ..Wanted::new(object, Way::Guess, kind, namespace, name)
        };
        if let Some(evidence) = judge.evidence(&wanted) {
            root.to(field).report(evidence.fault(&MISSING, &wanted, index));
        }
    });
}

/// `crossplane.io` for `sql.crossplane.io`: the groups of one operator share it.
fn domain(group: &str) -> &str {
    group.rmatch_indices('.').nth(1).map_or(group, |(dot, _)| &group[dot + 1..])
}
