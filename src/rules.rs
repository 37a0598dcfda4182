//! Every rule, in the order of the pipeline.

use crate::model::Rule;
use crate::{checks, gitops, locate, render, run, triage};

pub fn all() -> impl Iterator<Item = &'static Rule> {
    [
        render::RULES,
        gitops::RULES,
        locate::RULES,
        checks::document::RULES,
        checks::schema::RULES,
        checks::custom::RULES,
        checks::api::RULES,
        checks::placeholder::RULES,
        render::SUBSTITUTION_RULES,
        checks::value::RULES,
        checks::contract::RULES,
        checks::policy::admission::RULES,
        checks::policy::pod_security::RULES,
        checks::refs::RULES,
        run::RULES,
        triage::RULES,
    ]
    .into_iter()
    .flatten()
    .copied()
}
