//! Flux's `postBuild` step.
// OWNER: gitops

use crate::model::{Bundle, Rule, Substitution};

pub static RULES: &[&Rule] = &[];

pub fn apply(_substitution: &Substitution, _bundle: &mut Bundle) {}
