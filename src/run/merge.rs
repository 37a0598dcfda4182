//! One fault in the source is one finding, however many targets, objects and Kubernetes versions repeat it.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::common::model::{Finding, Report, TargetReport};

/// Also sorts them, so that the report does not depend on the number of jobs.
pub fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    fn key(finding: &Finding) -> impl Ord {
        let Finding { place, field, .. } = finding;
        // An approximate place stands for many lines, so the field must tell its findings apart.
        let field =
            if place.approximate { field.steps() } else { &field.steps()[field.steps().len().saturating_sub(1)..] };
        (&place.file, place.line, place.column, finding.rule.id, finding.severity, &finding.message, field)
    }
    fn preference(finding: &Finding) -> impl Ord {
        (finding.settings.as_ref().map(String::len), finding.occurrences[0].target, &finding.field)
    }
    findings.par_sort_by(|a, b| key(a).cmp(&key(b)).then_with(|| preference(a).cmp(&preference(b))));
    findings.dedup_by(|later, first| {
        let is_same = key(later) == key(first);
        if is_same {
            first.occurrences.append(&mut later.occurrences);
            first.is_new = first.is_new.max(later.is_new);
            first.versions.append(&mut later.versions);
        }
        is_same
    });
    for finding in findings.iter_mut().filter(|finding| finding.occurrences.len() > 1) {
        let mut seen = FxHashSet::default();
        finding.occurrences.sort_by_key(|occurrence| occurrence.target);
        finding.occurrences.retain(|occurrence| seen.insert(occurrence.clone()));
        finding.versions.sort_unstable();
        finding.versions.dedup();
    }
    findings
}

/// Adds the report for another Kubernetes version. A target or an object that both have counts once.
pub fn add_version(report: &mut Report, other: Report) {
    let known: FxHashMap<_, _> = report.targets.iter().map(|target| target.name.clone()).zip(0..).collect();
    let mut positions = Vec::new();
    for target in other.targets {
        let position = known.get(&target.name).copied().unwrap_or(report.targets.len());
        match report.targets.get_mut(position) {
            Some(first) => add_target(first, target),
            None => report.targets.push(target),
        }
        positions.push(position);
    }
    for mut finding in other.findings {
        finding.occurrences.iter_mut().for_each(|occurrence| occurrence.target = positions[occurrence.target]);
        report.findings.push(finding);
    }
    report.findings = merge(std::mem::take(&mut report.findings));
    for ((_, total), (_, time)) in report.stages.iter_mut().zip(other.stages) {
        *total += time;
    }
}

fn add_target(first: &mut TargetReport, other: TargetReport) {
    let known: FxHashMap<_, _> = first.objects.iter().cloned().zip(0..).collect();
    let mut positions = Vec::new();
    for object in other.objects {
        positions.push(known.get(&object).copied().unwrap_or_else(|| {
            first.objects.push(object);
            first.objects.len() - 1
        }));
    }
    first.gaps.extend(other.gaps.into_iter().map(|(object, gap)| (object.map(|object| positions[object]), gap)));
    first.gaps.sort();
    first.gaps.dedup();
    first.notes.extend(other.notes);
    first.notes.sort();
    first.notes.dedup();
    first.render_time += other.render_time;
    first.check_time += other.check_time;
    first.cached &= other.cached;
}
