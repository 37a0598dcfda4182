//! What a run keeps of the verdicts on targets that it reads only for the sake of others.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::select::{Role, RunTarget};
use crate::checks::{Store, Verdicts};
use crate::common::model::{Lack, ObjectId};

/// Joins the verdicts on single objects with those across objects. `run_targets` are in the order of the store's.
pub fn join(mut verdicts: Verdicts, of_scopes: Verdicts, store: &Store<'_>, run_targets: &[&RunTarget]) -> Verdicts {
    let role_of = |id: ObjectId| run_targets[id.target as usize].role;
    // An object's own faults stay where they may hide one across objects, as they do in a whole run.
    let with_faults: FxHashSet<_> =
        of_scopes.iter().filter(|(_, it)| !it.faults.is_empty()).map(|(id, _)| *id).collect();
    for (_, verdict) in
        verdicts.iter_mut().filter(|(id, _)| role_of(*id) != Role::Selected && !with_faults.contains(id))
    {
        verdict.faults.clear();
    }
    verdicts.extend(of_scopes);

    // A neighbour's policy that was not evaluated may deny what the selected targets deploy.
    // A new policy that could not judge a neighbour's object may deny that.
    let with_new_policy: FxHashSet<_> =
        run_targets.iter().filter(|it| it.edits.has_policy).map(|it| &it.target.scope).collect();
    let mut policies = BTreeMap::<_, Vec<_>>::new();
    for (id, verdict) in verdicts.iter_mut().filter(|(id, _)| role_of(*id) == Role::Neighbour) {
        let scope = &store.around(*id).target.scope;
        let matters = |lack| lack == Lack::Policy || (lack == Lack::PolicyVerdict && with_new_policy.contains(scope));
        policies.entry(scope).or_default().extend(verdict.gaps.drain(..).filter(|gap| matters(gap.lack)));
    }
    for (position, selected) in run_targets.iter().enumerate().filter(|(_, it)| it.role == Role::Selected) {
        if let Some(first) = store.ids_of(position).next()
            && let Some(gaps) = policies.remove(&selected.target.scope)
        {
            verdicts.extend(gaps.into_iter().map(|gap| (first, gap.into())));
        }
    }
    verdicts
}
