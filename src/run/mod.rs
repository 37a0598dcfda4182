//! The pipeline, in parallel: plan, render and check each target, check across objects, locate.

mod findings;
mod guard;
mod plan;
mod scope;
mod secrets;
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
use survey::Survey;

/// Checks the plan's targets. `on_target` is told of each that has been rendered and read.
pub fn check(
    plan: &Plan,
    renderer: &Renderer<'_>,
    settings: &Settings,
    on_target: &(dyn Fn(&Target) + Sync),
) -> Result<Report, Fatal> {
    let mut stages = vec![("plan", plan.time)];
    let mut clock = Instant::now();
    let mut lap = |stage| stages.push((stage, std::mem::replace(&mut clock, Instant::now()).elapsed()));

    let mut catalog = Catalog::new(settings)?;
    let policies = Policies::new(settings)?;
    lap("load CRDs and policies");

    let mut order: Vec<_> = plan.targets.iter().enumerate().collect();
    order.sort_by_cached_key(|(_, target)| std::cmp::Reverse(renderer.weight(target)));
    let mut surveys = order
        .into_iter()
        .par_bridge()
        .map(|(position, target)| Survey::take(position, target, renderer, settings).inspect(|_| on_target(target)))
        .collect::<Result<Vec<_>, _>>()?;
    surveys.sort_unstable_by_key(|survey| survey.position);
    lap("render and check objects");

    for survey in &surveys {
        survey.definitions().for_each(|definition| catalog.add(definition.clone(), survey.site()));
    }
    surveys.par_iter().for_each(|survey| survey.check_custom_resources(&catalog));
    lap("check custom resources");

    scope::check_all(&surveys, &policies, &catalog);
    lap("check across objects");

    let (targets, findings) = findings::collect(&surveys, renderer);
    lap("locate");
    Ok(Report { targets, findings, stages })
}
