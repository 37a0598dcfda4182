//! Checks a chart against its last release: its version, the values that it no longer reads, and the upgrade.

pub mod rules;
mod side;
mod upgrade;
mod version;

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::common::model::{Fatal, Finding, Helm, Plan, Recipe, Target};
use crate::render::Renderer;
use side::Side;

/// `pairs` are the targets that a change reaches, before and after it. Each finding comes with today's target.
pub fn check<'a>(
    pairs: impl IntoIterator<Item = (&'a Target, &'a Target)>,
    plan: &Plan,
    [earlier, today]: [&'a Renderer; 2],
) -> Result<Vec<(&'a Target, Finding)>, Fatal> {
    let mut charts = BTreeMap::<_, Vec<_>>::new();
    for (before, after) in pairs {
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
        is_installed_here |= target.owner.is_some();
    }
    !is_installed_here
}
