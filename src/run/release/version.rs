//! Whether the version of a chart tells of what has changed in it.

use std::collections::BTreeSet;

use crate::checks::release::{CHART_VERSION, REMOVED_VALUE};
use crate::common::model::{Fault, Finding, LineOf, Place};
use crate::common::show::text::some_of;
use crate::render::helm::{CHART_FILE, Effects, ReleaseReplay};
use crate::text::syntax::versions;
use crate::text::trace::{Spot, Value};

pub fn check(before: &ReleaseReplay<'_>, after: &ReleaseReplay<'_>) -> Vec<Finding> {
    let [old, new] = [before, after].map(|side| side.chart.metadata().at("version"));
    let parse = |version: &Value| versions::parse(version.spelling()?.as_str());
    let (Some(from), Some(to), Some(spot)) = (parse(&old), parse(&new), &new.origin.written) else { return Vec::new() };
    // The pipeline that publishes such a chart gives it its version.
    if (to.major, to.minor, to.patch) == (0, 0, 0) {
        return Vec::new();
    }
    let (mut found, changed) = (Vec::new(), changed_files(before, after));
    if changed.is_empty() {
        return found;
    }
    if to.cmp_precedence(&from).is_le() && (from.build == to.build || to < from) {
        let message = if to < from {
            format!("the chart's version goes down from {from} to {to}")
        } else {
            format!("the chart has changed, but its version is still {to}")
        };
        let help = format!("raise the version; the change is in {}", some_of(changed.iter().map(String::as_str)));
        found.push(Finding::new(Fault::new(&CHART_VERSION, message).help(help), place_of(spot)));
    }
    let may_break = to.major > from.major || (to.major == 0 && to.minor > from.minor) || !from.pre.is_empty();
    if !may_break && let Some((was, is)) = before.effects().zip(after.effects()) {
        let mut lost = Vec::new();
        lost_values(&before.declared(), &[], [&was, &is], &mut lost);
        for (keys, default) in lost {
            let (name, needed) = (keys.join("."), if to.major == 0 { "minor" } else { "major" });
            let help = format!("raise the {needed} version, go on reading the old name, or refuse it with `fail`");
            let (message, spot) = match successor(&keys, &default, [&before.declared(), &after.declared()]) {
                Some((new, spot)) => {
                    (format!("the value {name} is now {new}, so what users have set is ignored"), spot)
                }
                None => (format!("the chart no longer reads {name}, so what users have set is ignored"), spot.clone()),
            };
            found.push(Finding::new(Fault::new(&REMOVED_VALUE, message).help(help), place_of(&spot)));
        }
    }
    found
}

fn place_of(spot: &Spot) -> Place {
    Place::new(&spot.source, spot.span).of(LineOf::Values)
}

/// Those that an install depends on.
fn changed_files(before: &ReleaseReplay<'_>, after: &ReleaseReplay<'_>) -> Vec<String> {
    let mut templates = after.chart.list("templates").filter_map(|name| after.chart.read(&name));
    let reads_files = templates.any(|template| template.text().contains(".Files"));
    let mut changed = Vec::new();
    for name in BTreeSet::from_iter([before, after].into_iter().flat_map(|side| side.chart.shipped(""))) {
        let text = |side: &ReleaseReplay<'_>| side.chart.read(&name).map(|it| it.text().replace("\r\n", "\n"));
        let is_installed = match name.split_once('/') {
            Some(("templates" | "crds", _)) => true,
            // Only one side may have downloaded its dependencies, and packaging rewrites their `Chart.yaml`.
            Some(("charts", _)) => name.contains("/templates/") && text(before).is_some() && text(after).is_some(),
            Some(("ci" | "tests" | "docs" | "examples", _)) => false,
            Some(_) => reads_files && !name.ends_with(".md"),
            None => name == "values.yaml" || name == "values.schema.json",
        };
        if is_installed && text(before) != text(after) {
            changed.push(name);
        }
    }
    let installed_metadata = |side: &ReleaseReplay<'_>| {
        let dependencies = side.chart.dependencies().into_iter();
        let dependencies = dependencies.flat_map(|it| ["name", "version", "alias", "condition"].map(|key| it.at(key)));
        let own = ["appVersion", "kubeVersion"].map(|key| side.chart.metadata().at(key));
        Vec::from_iter(
            own.iter().cloned().chain(dependencies).map(|it| it.spelling().unwrap_or_default().as_str().to_owned()),
        )
    };
    if installed_metadata(before) != installed_metadata(after) {
        changed.push(CHART_FILE.into());
    }
    changed
}

/// The declared values that had an effect and have none today, each with its default.
fn lost_values(map: &Value, parent: &[String], [was, is]: [&Effects; 2], found: &mut Vec<(Vec<String>, Value)>) {
    for (key, value) in map.entries() {
        let keys = [parent, &[key]].concat();
        if is.depend_on(&keys) {
            lost_values(&value, &keys, [was, is], found);
        } else if was.names(&keys) {
            found.push((keys, value));
        }
    }
}

/// The only new key that has the same default, and the same name or the same parent.
fn successor(old: &[String], default: &Value, [before, after]: [&Value; 2]) -> Option<(String, Spot)> {
    let (mut found, mut pending) = (Vec::new(), vec![(Vec::new(), Some(before.clone()), after.clone())]);
    while let Some((parent, before, after)) = pending.pop() {
        for (key, value) in after.entries() {
            let earlier = before.as_ref().and_then(|before| before.get(&key));
            let is_related = Some(&key) == old.last() || (parent == old[..old.len() - 1] && value.is_true());
            let keys = [&parent[..], &[key]].concat();
            if earlier.is_none() && is_related && value == *default {
                found.extend(value.key.written.clone().map(|spot| (keys.join("."), spot)));
            }
            pending.push((keys, earlier, value));
        }
    }
    if found.len() == 1 { found.pop() } else { None }
}
