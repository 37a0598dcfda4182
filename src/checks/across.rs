//! The checks that wait until every target is read, since they need other objects.

use rayon::prelude::*;

use super::policy::admission::{self, Policies};
use super::policy::pod_security;
use super::read::DOCUMENTS_PER_TASK;
use super::store::{self, Store, Verdicts};
use super::{Scope, custom, refs};
use crate::guard::guarded;
use crate::schema::catalog::Catalog;

/// The custom resources of one target, against their definitions.
pub fn check_custom_resources(store: &Store<'_>, target: usize, catalog: &Catalog) -> Verdicts {
    let ids: Vec<_> = store.ids_of(target).filter(|&id| store::is_custom(&store[id].identity)).collect();
    if ids.is_empty() {
        return Vec::new();
    }
    let objects = &store.targets[target];
    let render = objects.with_text();
    let check = |id| {
        let verdict =
            store::inspect(&objects.load(&render, id)?, objects.context(), |root| custom::check(root, catalog));
        Some((id, verdict?))
    };
    ids.into_par_iter().with_min_len(DOCUMENTS_PER_TASK).filter_map(check).collect()
}

pub fn check_scope(scope: &Scope<'_>, policies: &Policies, catalog: &Catalog) -> Verdicts {
    let check = || {
        let mut verdicts = refs::check(scope);
        verdicts.extend(pod_security::check(scope));
        verdicts.extend(admission::check(scope, policies, catalog));
        verdicts
    };
    guarded(check).unwrap_or_else(|crash| vec![(scope.ids[0], (*crash).into())])
}
