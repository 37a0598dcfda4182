//! Every rule, in the order of the pipeline.

use crate::common::guard;
use crate::common::model::Rule;
use crate::plan::deployers::{evaluation, gitops};
use crate::render::{helm, tool};
use crate::run::triage;
use crate::text::syntax::suggest::nearest;
use crate::{checks, render};

pub fn all() -> impl Iterator<Item = &'static Rule> {
    [
        tool::rules::RULES,
        helm::RULES,
        gitops::RULES,
        evaluation::rules::RULES,
        checks::unused::RULES,
        checks::document::RULES,
        checks::schema::RULES,
        checks::custom::RULES,
        checks::api::RULES,
        checks::placeholder::RULES,
        render::substitute::RULES,
        checks::value::RULES,
        checks::sops::RULES,
        checks::contract::RULES,
        checks::contract::SPEC_RULES,
        checks::embedded::RULES,
        checks::policy::admission::RULES,
        checks::policy::compile::RULES,
        checks::policy::pod_security::RULES,
        checks::deploy::project::RULES,
        checks::refs::RULES,
        checks::wiring::RULES,
        checks::deploy::RULES,
        checks::images::RULES,
        helm::RELEASE_RULES,
        checks::update::RULES,
        checks::versioned::RULES,
        checks::chart::RULES,
        checks::release::RULES,
        guard::RULES,
        triage::RULES,
    ]
    .into_iter()
    .flatten()
    .copied()
}

/// The rules that a user means by `name`: an id, or a family as `family` or `family/*`.
pub fn named(name: &str) -> Result<Vec<&'static Rule>, String> {
    let rules: Vec<_> = all().filter(|rule| rule.is_named(name)).collect();
    if rules.is_empty() {
        let same_but_for_family = all().map(|rule| rule.id).find(|id| id.rsplit('/').next() == name.rsplit('/').next());
        let guess = nearest(name, all().flat_map(|rule| [rule.id, rule.family()])).or(same_but_for_family);
        let guess = guess.map(|guess| format!("; did you mean `{guess}`?")).unwrap_or_default();
        return Err(format!("there is no rule `{name}`{guess}"));
    }
    Ok(rules)
}
