//! One fault in the source is one finding, however many targets and objects repeat it.

use rayon::prelude::*;

use crate::model::Finding;

/// Also sorts them, so that the report does not depend on the number of jobs.
pub fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    fn key(finding: &Finding) -> impl Ord {
        let Finding { place, field, .. } = finding;
        // An approximate place stands for many lines, so the field must tell its findings apart.
        let field =
            if place.approximate { field.steps() } else { &field.steps()[field.steps().len().saturating_sub(1)..] };
        (&place.file, place.line, place.column, finding.rule.id, finding.severity, &finding.message, field)
    }
    findings.par_sort_by(|a, b| {
        key(a).cmp(&key(b)).then_with(|| (a.occurrences[0].target, &a.field).cmp(&(b.occurrences[0].target, &b.field)))
    });
    findings.dedup_by(|later, first| {
        let is_same = key(later) == key(first);
        if is_same {
            first.occurrences.append(&mut later.occurrences);
        }
        is_same
    });
    for finding in &mut findings {
        finding.occurrences.dedup();
    }
    findings
}
