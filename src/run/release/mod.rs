//! Checks a chart against its last release: its version, the values that it no longer reads, and the upgrade.

mod side;
mod upgrade;
mod version;

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::common::model::{Diff, Fatal, Finding, Helm, Plan, Recipe, Severity, Target, TargetDiff};
use crate::render::Renderer;
use crate::run::change::Change;
use side::Side;

/// Each finding comes with today's target.
pub fn check<'a>(change: &'a Change, plan: &Plan, today: &'a Renderer) -> Result<Vec<(&'a Target, Finding)>, Fatal> {
    let (mut charts, earlier) = (BTreeMap::<_, Vec<_>>::new(), &change.earlier);
    for (before, after) in change.pairs.iter().filter_map(|pair| pair.before.as_deref().zip(pair.after.as_deref())) {
        if let Some((before, after)) = Side::of(before, earlier).zip(Side::of(after, today))
            && after.target.repository.resolve(&after.recipe.chart).is_ok()
            && today.settings().files.is_dir(&after.recipe.chart)
        {
            charts.entry(&after.recipe.chart).or_default().push([before, after]);
        }
    }
    let check_chart = |releases: &Vec<[Side<'a>; 2]>| {
        let [before, after] = releases[0];
        let mut found = Vec::new();
        let is_packaged = earlier.settings().package.is_some();
        if is_packaged || (before.recipe.chart == after.recipe.chart && is_taken_by_version(after.recipe, plan)) {
            let findings = before.replay(|before| after.replay(|after| version::check(before, after)));
            found.extend(findings.into_iter().map(|finding| (after.target, finding)));
        }
        if today.settings().explores
            && let Some(&[before, after]) = releases.iter().find(|[_, after]| after.target.owner.is_none())
        {
            found.extend(upgrade::explore(before, after)?.into_iter().map(|finding| (after.target, finding)));
        }
        Ok(found)
    };
    Ok(charts.par_iter().map(|(_, releases)| check_chart(releases)).collect::<Result<Vec<_>, Fatal>>()?.concat())
}

pub fn add_to_diff(diff: &mut Diff, change: &Change, plan: &Plan, today: &Renderer) -> Result<(), Fatal> {
    for (target, mut finding) in check(change, plan, today)? {
        let secrets = today.secrets([target]).join(today.passwords_in_values(target));
        let mask = secrets.into_mask([&*target.name].into_iter());
        mask.finding(&mut finding);
        let Finding { severity, rule, message, settings, .. } = &finding;
        let about = finding.object().map(|object| format!("{object}: ")).unwrap_or_default();
        let how = settings.as_ref().map(|settings| format!(", {settings}")).unwrap_or_default();
        let note = mask.line(&format!("{}[{}]: {about}{message}{how}", severity.name(), rule.id));
        diff.has_errors |= *severity == Severity::Error;
        let name = mask.line(&target.name);
        match diff.targets.iter_mut().find(|shown| shown.target == name) {
            Some(shown) => shown.notes.push(note),
            None => diff.targets.push(TargetDiff {
                target: name,
                not_fully_compared: None,
                notes: vec![note],
                objects: Vec::new(),
            }),
        }
    }
    Ok(())
}

/// Whether anybody gets the chart by its version. That is assumed unless the repository installs it itself.
fn is_taken_by_version(release: &Helm, plan: &Plan) -> bool {
    let mut is_installed_here = false;
    for target in plan.targets() {
        let Recipe::Helm(other) = &target.recipe else { continue };
        if other.chart != release.chart {
            continue;
        }
        // Flux adds the revision to the version where it goes by that.
        if target.owner.is_some() && !target.is_synced_by_argo() && other.version_metadata.is_none() {
            return true;
        }
        is_installed_here |= target.owner.is_some() || target.step.is_some();
    }
    !is_installed_here
}
