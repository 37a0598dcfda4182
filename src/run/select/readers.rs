//! Selects the targets that read some files: those that `--fix` edits, or that an editor has open.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::role::{self, Role, RunTarget};
use crate::common::files::PathSet;
use crate::common::model::{Plan, Target};
use crate::render::Renderer;

pub fn select(plan: &Plan, files: &PathSet, renderer: &Renderer) -> Vec<RunTarget> {
    let reads = |target: &Target| renderer.inputs(target).iter().any(|input| files.touches(input));
    let readers: FxHashSet<_> = plan.targets().par_iter().filter(|target| reads(target)).map(|it| it.id).collect();
    let role_of = |target: &Target| {
        // An owner gives its target values and patches.
        let mut upwards = std::iter::successors(Some(target), |target| Some(&*target.owner.as_ref()?.target));
        if upwards.any(|target| readers.contains(&target.id)) { Role::Selected } else { Role::Unselected }
    };
    let mut targets: Vec<_> = plan.targets().iter().map(|target| RunTarget::new(target, role_of(target))).collect();
    role::select_whole_charts(&mut targets, renderer.settings(), |_| true);
    let selected = targets.iter().filter(|it| it.role == Role::Selected);
    let scopes: BTreeSet<_> = selected.map(|it| it.target.scope.clone()).collect();
    for other in targets.iter_mut().filter(|it| it.role == Role::Unselected && scopes.contains(&it.target.scope)) {
        other.role = Role::Neighbour;
    }
    targets
}
