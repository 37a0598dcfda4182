//! Tells the findings that a change brings from those that were there before it.

use std::collections::BTreeSet;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::change::Change;
use super::pipeline::Pipeline;
use super::select::{Selection, upgrade};
use super::triage::{self, Baseline, Triage};
use super::{rules, settings::Setup};
use crate::checks::update;
use crate::common::model::{Fatal, Finding, Occurrence, Report, Severity};

/// A finding is old if a run on the earlier commit reported the very same one in each of its objects.
/// `triage` is today's, which has not been applied yet.
pub fn mark(report: &mut Report, selection: &Selection, change: &Change, triage: Option<&Triage<'_>>) {
    let may_be_old = report.findings.iter().filter(|finding| !update::RULES.contains(&finding.rule));
    let names: BTreeSet<_> = may_be_old.flat_map(|finding| report.targets_of(finding)).collect();
    // Where the earlier commit could not be checked, nothing is old.
    let before = match &change.earlier_setup {
        Some(setup) if !names.is_empty() => earlier_report(&names, change, setup).unwrap_or_default(),
        _ => Report::default(),
    };
    let mut known = FxHashMap::<_, usize>::default();
    for finding in &before.findings {
        for occurrence in &finding.occurrences {
            *known.entry(key(&before, finding, finding.severity, occurrence)).or_default() += 1;
        }
    }
    let edited = change.pairs.iter().filter(|pair| pair.is_edited).map(|pair| pair.target());
    let edited: FxHashSet<_> = edited.flat_map(|target| [target.name.clone(), upgrade::name_of(target)]).collect();

    let mut verdicts = Vec::new();
    for finding in &report.findings {
        let severity = triage.map_or(finding.severity, |triage| triage.severity_of(finding));
        let mut is_old = true;
        for occurrence in &finding.occurrences {
            let left = known.get_mut(&key(report, finding, severity, occurrence)).filter(|left| **left > 0);
            is_old &= left.map(|left| *left -= 1).is_some();
            // The edit itself is behind that failure, so nothing has checked it.
            let target = &report.targets[occurrence.target];
            let is_failure = target.objects.is_empty() || finding.rule.family() != "render";
            is_old &= !(is_failure && triage::hides_objects(finding, occurrence) && edited.contains(&target.name));
        }
        verdicts.push(is_old);
    }
    for (finding, is_old) in report.findings.iter_mut().zip(verdicts) {
        finding.is_new = Some(!is_old);
    }
    drop_old_of_neighbours(report, selection);
}

/// The render, the object, and what is said of it. A fault outside any object has only its file to be known by.
fn key(report: &Report, finding: &Finding, severity: Severity, occurrence: &Occurrence) -> impl Eq + Hash + use<> {
    let render = (report.targets[occurrence.target].name.clone(), finding.settings.clone());
    let file = occurrence.object.is_none().then(|| finding.place.file.clone());
    (render, occurrence.object.clone(), file, finding.field.clone(), finding.rule.id, severity, finding.message.clone())
}

/// What the targets of these names had, under the earlier commit's own ignores, severities and baseline.
fn earlier_report(names: &BTreeSet<&str>, change: &Change, setup: &Setup) -> Result<Report, Fatal> {
    let selection = Selection::of_names(&change.earlier_plan, names, &change.earlier);
    let mut report = Pipeline::new(&change.earlier, &()).check(&selection)?;
    if let Some(file) = &setup.file {
        Triage::new(file, &setup.workspace, rules::named)?.apply(&mut report, false);
    }
    if let Some(path) = &setup.settings.baseline {
        Baseline::read(path, &setup.settings.files)?.apply(&mut report, &setup.workspace, false);
    }
    Ok(report)
}

/// A target that the change does not reach is in the report only for what the change does to it.
fn drop_old_of_neighbours(Report { findings, targets, .. }: &mut Report, selection: &Selection) {
    let selected: FxHashSet<_> = selection.selected().map(|target| &target.name).collect();
    let others: FxHashSet<_> = selection.all().map(|target| &target.name).filter(|it| !selected.contains(it)).collect();
    let mut is_kept: Vec<_> = targets.iter().map(|target| !others.contains(&target.name)).collect();
    findings.retain(|finding| finding.is_new != Some(false) || finding.occurrences.iter().any(|it| is_kept[it.target]));
    findings.iter().flat_map(|finding| &finding.occurrences).for_each(|occurrence| is_kept[occurrence.target] = true);

    let mut positions = Vec::new();
    for (target, is_kept) in std::mem::take(targets).into_iter().zip(is_kept) {
        positions.push(targets.len());
        targets.extend(is_kept.then_some(target));
    }
    for occurrence in findings.iter_mut().flat_map(|finding| &mut finding.occurrences) {
        occurrence.target = positions[occurrence.target];
    }
}
