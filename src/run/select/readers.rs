//! Selects the targets that read some files: those that `--fix` edits, or that an editor has open.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::role::{self, RunTarget};
use crate::common::files::PathSet;
use crate::common::model::{Plan, Target};
use crate::render::Renderer;

pub fn select(plan: &Plan, files: &PathSet, renderer: &Renderer) -> Vec<RunTarget> {
    let reads = |target: &Target| renderer.inputs(target).iter().any(|input| files.touches(input));
    let readers: FxHashSet<_> = plan.targets().par_iter().filter(|target| reads(target)).map(|it| it.id).collect();
    // An owner gives its target values and patches.
    role::with_neighbours(plan, renderer.settings(), |target| {
        let mut upwards = std::iter::successors(Some(target), |target| Some(&*target.owner.as_ref()?.target));
        upwards.any(|target| readers.contains(&target.id))
    })
}
