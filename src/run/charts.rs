//! The charts that are checked by themselves: how far their targets reach, and with `--explore` what lies beyond.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::checks::{Store, api, refs, value};
use crate::common::model::{Fatal, Finding, Helm, Identity, Reach, Recipe, Rule, Severity, Target, TargetReport};
use crate::render::Renderer;
use crate::render::helm::rendered_templates;
use crate::run::chart_checks::settle_in;
use crate::run::explore::{ChartToExplore, Check, Checked, Explored, idle_values};
use crate::run::select::{Role, RunTarget};

/// Each starts from the first of its targets that renders. What Flux or Argo CD deploys has the values that it will get.
fn charts<'a>(store: &'a Store<'a>, run_targets: &[&RunTarget]) -> Vec<ChartToExplore<'a>> {
    let mut charts = BTreeMap::new();
    for (objects, run_target) in store.targets.iter().zip(run_targets) {
        let target = objects.target;
        let Recipe::Helm(recipe) = &target.recipe else { continue };
        if run_target.role == Role::Selected && target.owner.is_none() {
            let chart = charts.entry(&recipe.chart).or_insert_with(|| ChartToExplore::new(target, recipe, false));
            if let Some(templates) = rendered_templates(&objects.render)
                && objects.render.samples.is_empty()
            {
                if !chart.has_rendered {
                    *chart = ChartToExplore::new(target, recipe, true);
                }
                chart.rendered.extend(templates);
            }
        }
    }
    charts.into_values().collect()
}

pub fn reach(store: &Store<'_>, run_targets: &[&RunTarget], renderer: &Renderer) -> Vec<Reach> {
    charts(store, run_targets).par_iter().map(|chart| chart.reach(renderer)).collect()
}

/// Each new finding goes to the target that its chart was explored from.
pub fn explore(
    store: &Store<'_>,
    run_targets: &[&RunTarget],
    (targets, findings): (&mut [TargetReport], &mut Vec<Finding>),
    renderer: &Renderer,
    check: Check<'_>,
) -> Result<Vec<Reach>, Fatal> {
    let charts = charts(store, run_targets).into_par_iter().with_max_len(1);
    let explored = charts.map(|chart| Ok((chart.target, chart.explore(findings, renderer, check)?)));
    let mut all = Vec::new();
    for (target, Explored { findings: new, reach, gap }) in explored.collect::<Result<Vec<_>, Fatal>>()? {
        add(new.into_iter().map(|finding| (target, finding)), targets, findings, renderer);
        if let Some(report) = targets.iter_mut().find(|report| report.name == target.name) {
            report.gaps.extend(gap.map(|gap| (None, gap)));
        }
        all.push(reach);
    }
    let idle = store.targets.par_iter().zip(run_targets).map(|(objects, RunTarget { role, .. })| {
        let target = objects.target;
        let mut found = Vec::new();
        if let (Recipe::Helm(recipe), Role::Selected, None) = (&target.recipe, role, &target.owner) {
            found = idle_values(target, recipe, &objects.render, renderer)?;
        }
        Ok(Vec::from_iter(found.into_iter().map(|finding| (target, finding))))
    });
    add(idle.collect::<Result<Vec<_>, Fatal>>()?.concat(), targets, findings, renderer);
    Ok(all)
}

/// Adds the findings of those targets that the report has.
pub fn add<'a>(
    new: impl IntoIterator<Item = (&'a Target, Finding)>,
    targets: &[TargetReport],
    findings: &mut Vec<Finding>,
    renderer: &Renderer,
) {
    for (target, finding) in new {
        let position = targets.iter().position(|report| report.name == target.name);
        findings.extend(position.map(|position| settle_in(finding, position, target, renderer)));
    }
}

/// The rules that the length of a release's name can bear on.
static OF_LENGTH: [&Rule; 5] = [&api::NAME, &api::LABEL, &api::INVALID, &value::NAME_LENGTH, &refs::DUPLICATE];

/// Those of them that its namespace can bear on.
static OF_NAMESPACE: [&Rule; 1] = [&refs::DUPLICATE];

/// An error that goes away with another release name or namespace than the made-up one is a warning.
pub fn excuse_guesses(
    run_targets: &[&RunTarget],
    targets: &[TargetReport],
    findings: &mut [Finding],
    check: Check<'_>,
) -> Result<(), Fatal> {
    let by_target = findings.par_chunk_by_mut(|a, b| a.occurrences[0].target == b.occurrences[0].target);
    by_target.filter(|findings| findings.iter().any(|it| is_error_of(it, &OF_LENGTH))).try_for_each(|findings| {
        let name = &targets[findings[0].occurrences[0].target].name;
        let Some(target) = run_targets.iter().map(|it| &it.target).find(|it| it.name == *name) else { return Ok(()) };
        let Recipe::Helm(recipe) = &target.recipe else { return Ok(()) };
        if recipe.release_name.is_none() {
            let other = target.with_release(Helm { release_name: Some("a".into()), ..recipe.clone() });
            let help = "a release name shorter than `release-name` avoids this; give yours with --release-name";
            excuse(findings, &OF_LENGTH, &check(other)?, help);
        }
        if recipe.namespace.is_none() && findings.iter().any(|it| is_error_of(it, &OF_NAMESPACE)) {
            let other = target.with_release(Helm { namespace: Some("a".into()), ..recipe.clone() });
            let help = "a release outside the namespace `default` avoids this; give yours with --namespace";
            excuse(findings, &OF_NAMESPACE, &check(other)?, help);
        }
        Ok(())
    })
}

fn is_error_of(finding: &Finding, rules: &[&Rule]) -> bool {
    finding.severity == Severity::Error && rules.contains(&finding.rule)
}

fn excuse(findings: &mut [Finding], rules: &[&Rule], other: &Checked, help: &str) {
    for finding in findings.iter_mut().filter(|finding| is_error_of(finding, rules)) {
        let is_same = |other: &Finding| {
            other.rule == finding.rule
                && other.field == finding.field
                && other.object().map(Identity::kind) == finding.object().map(Identity::kind)
        };
        if other.templates.is_some() && !other.findings.iter().any(is_same) {
            finding.severity = Severity::Warning;
            finding.help = Some(help.into());
        }
    }
}
