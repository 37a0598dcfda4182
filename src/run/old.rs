//! Tells the findings that a change brings from those that were there before it.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::checks::update;
use crate::common::model::{Fatal, Finding, Occurrence, Report};

/// `earlier` checks the targets of some names as they were. A finding is old if each of its objects had the very same one.
pub fn mark(report: &mut Report, earlier: impl FnOnce(&BTreeSet<&str>) -> Result<Report, Fatal>) -> Result<(), Fatal> {
    fn key(
        report: &Report,
        finding: &Finding,
        Occurrence { target, object }: &Occurrence,
    ) -> impl Eq + std::hash::Hash + use<> {
        let said = (finding.rule.id, finding.severity.name(), finding.message.clone());
        (report.targets[*target].name.clone(), object.clone(), finding.field.to_string(), said)
    }
    let may_be_old = report.findings.iter().filter(|finding| !update::RULES.contains(&finding.rule));
    let names: BTreeSet<_> = may_be_old.flat_map(|finding| report.targets_of(finding)).collect();
    let before = if names.is_empty() { Report::default() } else { earlier(&names)? };
    let mut known = FxHashSet::default();
    for finding in &before.findings {
        known.extend(finding.occurrences.iter().map(|occurrence| key(&before, finding, occurrence)));
    }
    let is_old = |finding: &Finding| finding.occurrences.iter().all(|it| known.contains(&key(report, finding, it)));
    let verdicts: Vec<_> = report.findings.iter().map(is_old).collect();
    for (finding, is_old) in report.findings.iter_mut().zip(verdicts) {
        finding.is_new = Some(!is_old);
    }
    Ok(())
}
