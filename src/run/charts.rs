//! The charts that are checked by themselves: how far their targets reach, and with `--explore` what lies beyond.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::checks::{Store, api, refs, value};
use crate::common::model::{Fatal, Finding, Helm, Identity, Reach, Recipe, Rule, Severity, TargetReport};
use crate::render::Renderer;
use crate::render::helm::rendered_templates;
use crate::run::explore::{ChartToExplore, Check, Checked, Explored};
use crate::run::select::{Role, RunTarget};

/// Each starts from the first of its targets that renders. What Flux or Argo CD deploys has the values that it will get.
fn charts<'a>(store: &'a Store<'a>, run_targets: &[&RunTarget]) -> Vec<ChartToExplore<'a>> {
    let mut charts = BTreeMap::new();
    for (objects, run_target) in store.targets.iter().zip(run_targets) {
        let target = objects.target;
        let Recipe::Helm(recipe) = &target.recipe else { continue };
        if run_target.role == Role::Selected && target.owner.is_none() {
            let start = || ChartToExplore { target, recipe, has_rendered: false, rendered: Default::default() };
            let chart = charts.entry(&recipe.chart).or_insert_with(start);
            if let Some(templates) = rendered_templates(&objects.render)
                && objects.render.samples.is_empty()
            {
                if !chart.has_rendered {
                    *chart = ChartToExplore { has_rendered: true, ..start() };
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
    let explored = charts.map(|chart| Ok((&chart.target.name, chart.explore(findings, renderer, check)?)));
    let mut all = Vec::new();
    for (name, Explored { findings: new, reach, gap }) in explored.collect::<Result<Vec<_>, Fatal>>()? {
        let Some(position) = targets.iter().position(|target| target.name == *name) else { continue };
        for mut finding in new {
            finding.occurrences.iter_mut().for_each(|occurrence| occurrence.target = position);
            findings.push(finding);
        }
        targets[position].gaps.extend(gap.map(|gap| (None, gap)));
        all.push(reach);
    }
    Ok(all)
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
