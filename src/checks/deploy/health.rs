//! The `healthChecks` of a Flux Kustomization, which name objects that must become ready.

use super::rules::HEALTH_CHECK;
use crate::checks::cluster::Cluster;
use crate::checks::facts::hash;
use crate::checks::index::Collection;
use crate::checks::{Cursor, Verdicts};
use crate::common::config::cluster::Knowledge;
use crate::common::model::{Fault, Recipe, Severity, TargetKind};
use crate::common::model::{Help, Suggestion};
use crate::text::syntax::suggest::nearest;

pub fn check(cluster: &Cluster<'_>) -> Verdicts {
    let mut verdicts = Vec::new();
    for &position in &cluster.index.scope.targets {
        let target = cluster.store.targets[position].target;
        let Some(owner) = target.owner.as_ref().filter(|owner| owner.target.scope == target.scope) else { continue };
        let spec = if target.is_applied_by_flux() { owner.object.root().get("spec") } else { None };
        // With `wait`, Flux looks at all that it applies, and not at the list.
        if spec.is_none_or(|spec| spec.get("healthChecks").is_none() || spec.is_true_at("wait")) {
            continue;
        }
        let collection = Collection::named(owner.object.kind(), hash(owner.object.namespace()));
        // The copy that is deployed last is the one that Flux has rendered.
        let Some(row) = cluster.index.named(collection, hash(owner.object.name())).last() else { continue };
        verdicts.extend(cluster.store.inspect(row.object, |root| {
            root.at("spec").at("healthChecks").items().for_each(|entry| check_entry(entry, cluster));
        }));
    }
    verdicts
}

fn check_entry(entry: Cursor<'_>, cluster: &Cluster<'_>) {
    let (index, store) = (&cluster.index, cluster.store);
    let [kind, namespace, name] = ["kind", "namespace", "name"].map(|key| entry.at(key).text());
    let of_kind = || index.scope.ids.iter().copied().filter(|&id| index.identity(id).kind() == kind);
    let is_there = |id| {
        let (other, place) = (index.identity(id).name(), index.namespace(id));
        // kustomize also gives a namespace to custom resources that have none in the cluster.
        (other == name || other.contains('$'))
            && ([namespace, ""].contains(&place) || namespace.is_empty() || place.contains('$'))
    };
    if [kind, namespace, name].iter().any(|text| text.contains('$'))
        || !index.named(Collection::named(kind, hash(namespace)), hash(name)).is_empty()
        || cluster.settings.provided.iter().any(|provided| provided.is(kind, namespace, name))
        || (kind, name) == ("Kustomization", "flux-system")
        || of_kind().any(is_there)
    {
        return;
    }
    let is_of_flux = matches!(kind, "HelmRelease" | "Kustomization");
    let mut targets = index.scope.targets.iter().map(|&position| &store.targets[position]);
    let is_all_seen = if is_of_flux {
        targets.all(|it| {
            let has_objects = it.identities().next().is_some() && !matches!(it.target.recipe, Recipe::Generated(_));
            !it.render.lacks_neighbours && (it.is_whole() || has_objects || it.target.recipe.kind() == TargetKind::Helm)
        })
    } else {
        !namespace.is_empty() && !cluster.is_partly_hidden(namespace) && !cluster.has_operator(namespace)
    };
    let neighbours = of_kind().filter(|&id| index.namespace(id) == namespace).map(|id| index.identity(id).name());
    let similar = nearest(name, neighbours).map(|similar| Help::from(Suggestion::refer_to(similar)));
    let namesake = of_kind().find(|&id| index.identity(id).name() == name);
    let slip = similar.or_else(|| Some(format!("it is in the namespace {}", index.namespace(namesake?)).into()));
    let is_closed = (is_of_flux && slip.is_some()) || matches!(cluster.settings.cluster, Knowledge::New);
    if is_all_seen || slip.is_some() {
        let fault = Fault::new(
            &HEALTH_CHECK,
            format!("it waits for {kind:.60} {namespace:.80}/{name:.120}, which nothing deploys"),
        );
        let severity = if is_all_seen && is_closed { Severity::Error } else { Severity::Warning };
        entry
            .at("name")
            .report(fault.severity(severity).help(slip.unwrap_or("deploy that, or remove this entry".into())));
    }
}
