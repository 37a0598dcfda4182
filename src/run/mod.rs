//! The pipeline, in parallel: plan, render and check each target, check across objects, locate.

mod findings;
mod guard;
mod plan;
mod scope;
mod settle;
mod survey;
mod vars;

use std::time::Instant;

use rayon::prelude::*;

pub use guard::{RULES, start_workers};
pub use plan::{Plan, Selection, plan};

use crate::checks::policy::admission::Policies;
use crate::config::Settings;
use crate::model::{Fatal, Report, Target};
use crate::render::Renderer;
use crate::schema::catalog::Catalog;
use plan::{Part, Role};
use survey::Survey;

/// Checks the plan's targets. `on_target` is told of each that has been rendered and read.
pub fn check<'a>(
    plan: &'a Plan,
    renderer: &'a Renderer<'a>,
    settings: &'a Settings,
    on_target: &(dyn Fn(&Target) + Sync),
) -> Result<Report, Fatal> {
    let mut stages = vec![("plan", plan.time)];
    let mut clock = Instant::now();
    let mut lap = |stage| stages.push((stage, std::mem::replace(&mut clock, Instant::now()).elapsed()));

    let mut catalog = Catalog::new(settings)?;
    let policies = Policies::new(settings)?;
    lap("load CRDs and policies");

    let survey_all = |mut parts: Vec<(usize, &'a Part)>| {
        parts.sort_by_cached_key(|(_, part)| std::cmp::Reverse(renderer.weight(&part.target)));
        let take = |(position, part): (usize, &'a Part)| {
            let survey = Survey::take(position, part, renderer, settings);
            if part.role == Role::Selected {
                on_target(&part.target);
            }
            survey
        };
        parts.into_iter().par_bridge().map(take).collect::<Result<Vec<_>, _>>()
    };
    let (bystanders, wanted): (Vec<_>, _) =
        plan.parts.iter().enumerate().partition(|(_, part)| part.role == Role::Bystander);
    let mut surveys = survey_all(wanted)?;
    if !surveys.is_empty() && !bystanders.is_empty() {
        let undefined = surveys.iter().flat_map(Survey::undefined_kinds).collect();
        surveys.extend(survey_all(plan::suppliers(bystanders, undefined, renderer))?);
    }
    surveys.sort_unstable_by_key(|survey| survey.position);
    lap("render and check objects");

    for survey in &surveys {
        survey.definitions().for_each(|definition| catalog.add(definition.clone(), survey.site()));
    }
    surveys
        .par_iter()
        .filter(|survey| survey.part.role == Role::Selected)
        .for_each(|survey| survey.check_custom_resources(&catalog));
    lap("check custom resources");

    scope::check_all(&surveys, policies, &catalog);
    surveys.retain(|survey| survey.part.role != Role::Bystander);
    lap("check across objects");

    let (targets, findings) = findings::collect(&surveys, renderer);
    lap("locate");
    Ok(Report { targets, findings, stages })
}
