//! Renders the last release and today's chart with the explored values, and finds the updates that the server refuses.

use rustc_hash::FxHashMap;

use super::side::Side;
use crate::checks::update;
use crate::common::model::{Fatal, Finding, Helm, Object, Recipe, Severity, Target};
use crate::render::helm::{Release, rendered_templates};
use crate::render::replay::Schemas;
use crate::run::chart_checks::locate;
use crate::run::explore::{ChartToExplore, Checked};

pub(super) fn explore(before: Side<'_>, after: Side<'_>) -> Result<Vec<Finding>, Fatal> {
    // Nobody has a release with a value that the earlier chart did not read.
    let Some(effects) = before.replay(|replay| replay.effects()) else { return Ok(Vec::new()) };
    let check = |target: Target| compare(before, after, &target);
    let has_rendered = !after.renderer.render(after.target)?.sources.is_empty();
    let chart = ChartToExplore::new(after.target, after.recipe, has_rendered);
    chart.explore_upgrade(after.renderer, &check, &|keys| effects.depend_on(keys))
}

/// `trial` is today's release with some settings.
fn compare(before: Side<'_>, after: Side<'_>, trial: &Target) -> Result<Checked, Fatal> {
    let Recipe::Helm(recipe) = &trial.recipe else { return Ok(Checked::default()) };
    let earlier = before.target.with_release(Helm { chart: before.recipe.chart.clone(), ..recipe.clone() });
    let (old, new) =
        rayon::join(|| before.renderer.temporary().render(&earlier), || after.renderer.temporary().render(trial));
    let (old, new) = (old?, new?);
    if old.sources.is_empty() {
        return Ok(Checked::default());
    }
    let key = |object: &Object| [object.group(), object.kind(), object.namespace(), object.name()].map(String::from);
    // Exploring changes no CRD, so the comparison of the defaults has covered those.
    let objects = |render| Schemas::Skipped.objects(render).filter(|it| it.kind() != "CustomResourceDefinition");
    let existing: FxHashMap<_, _> = objects(&old).map(|object| (key(&object), object)).collect();
    let may_vary = Release::new(&after.renderer.charts, trial, recipe).may_vary();
    let mut faults = Vec::new();
    for object in objects(&new) {
        let Some(existing) = existing.get(&key(&object)) else { continue };
        // What such a Secret holds may be random here, and kept by `lookup` in a cluster.
        if may_vary && object.kind() == "Secret" {
            continue;
        }
        for mut fault in update::changed(existing, &object, trial, after.renderer.settings().of(trial)) {
            if old.may_differ() || new.may_differ() || (may_vary && object.kind() == "Job") {
                fault.severity = Severity::Warning;
            }
            faults.push((object.clone(), fault));
        }
    }
    let findings = locate(faults, trial, &new, after.renderer);
    Ok(Checked { findings, templates: rendered_templates(&new), ..Checked::default() })
}
