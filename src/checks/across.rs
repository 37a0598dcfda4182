//! The checks that wait until every target is read, since they need other objects.

use rayon::prelude::*;

use super::cluster::{Cluster, Surroundings};
use super::deploy::{self, Order};
use super::policy::admission::{self, Mutators, Policies};
use super::policy::pod_security;
use super::read::DOCUMENTS_PER_TASK;
use super::store::{self, Store, Verdicts};
use super::{Scope, custom, refs, wiring};
use crate::common::guard::guarded;
use crate::common::model::{Plan, ScopeKey};
use crate::kubernetes::schema::catalog::Catalog;

/// The custom resources of each target that `is_wanted`, against their definitions.
pub fn check_custom_resources(
    store: &Store<'_>,
    catalog: &Catalog,
    is_wanted: impl Fn(usize) -> bool + Sync,
) -> Verdicts {
    let wanted = (0..store.targets.len()).into_par_iter().filter(|&target| is_wanted(target));
    let mut verdicts = wanted.flat_map_iter(|target| custom_resources_of(store, target, catalog)).collect();
    custom::doubt_omissions(&mut verdicts, store, catalog);
    verdicts
}

fn custom_resources_of(store: &Store<'_>, target: usize, catalog: &Catalog) -> Verdicts {
    let ids: Vec<_> = store.ids_of(target).filter(|&id| store::is_custom(&store[id].identity)).collect();
    if ids.is_empty() {
        return Vec::new();
    }
    let objects = &store.targets[target];
    let check = |id| {
        let mut earlier = objects.edits.iter().flat_map(|edits| &edits.earlier);
        let before = earlier.find(|before| before.identity() == store[id].identity);
        let verdict = store::inspect(&objects.load(id)?, objects.context(), |root| {
            custom::check(root, catalog);
            before.inspect(|before| custom::check_update(root, before, catalog));
        });
        Some((id, verdict?))
    };
    ids.into_par_iter().with_min_len(DOCUMENTS_PER_TASK).filter_map(check).collect()
}

/// Runs the checks of each scope that `is_wanted`, with what the cluster files and the other scopes tell.
pub fn check_scopes(
    store: &Store<'_>,
    plan: &Plan,
    mut policies: Policies,
    catalog: &Catalog,
    is_wanted: impl Fn(&Scope<'_>) -> bool + Sync,
) -> Verdicts {
    let (recorded, scopes): (Vec<_>, Vec<_>) =
        Scope::all_in(store).into_iter().partition(|scope| matches!(scope.key, ScopeKey::ClusterFile(_)));
    let all = store.targets.iter().any(|it| it.settings.cluster.is_some()).then(|| Scope::union(&scopes)).flatten();
    for scope in &scopes {
        policies.learn(scope);
    }
    let foreign = policies.foreign();
    let surroundings = Surroundings::new(plan, catalog, &recorded, all.as_ref());
    let check = |scope| {
        let cluster = Cluster::new(scope, &surroundings);
        let order = Order::new(&cluster);
        let of_references = || {
            let labels = refs::Labels::new(&cluster);
            let mut verdicts = refs::check(&cluster, &order, &labels);
            verdicts.extend(wiring::check(&cluster, &labels));
            verdicts
        };
        let of_policies = || {
            let mutators = Mutators::new(&cluster, policies.given());
            let mut verdicts = pod_security::check(&cluster, &mutators);
            verdicts.extend(admission::check(&cluster, &policies, &foreign, &mutators));
            verdicts
        };
        let of_rollout = || deploy::check(&cluster, &order);
        let (mut verdicts, (of_rollout, of_policies)) =
            rayon::join(of_references, || rayon::join(of_rollout, of_policies));
        verdicts.extend(of_rollout.into_iter().chain(of_policies));
        verdicts
    };
    let wanted = scopes.par_iter().filter(|scope| is_wanted(scope));
    wanted
        .flat_map_iter(|scope| guarded(|| check(scope)).unwrap_or_else(|crash| vec![(scope.ids[0], (*crash).into())]))
        .collect()
}
