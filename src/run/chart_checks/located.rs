//! Makes findings of the faults that are found in a release after its checks.

use super::places;
use crate::common::guard::guarded;
use crate::common::model::{Fault, Finding, Object, Occurrence, Place, Render, Target};
use crate::render::Renderer;
use crate::render::locate::{Locator, Trace};
use crate::run::triage;

/// Each shows in its object, as if the release were the first target of the report.
pub fn locate(faults: Vec<(Object, Fault)>, target: &Target, render: &Render, renderer: &Renderer) -> Vec<Finding> {
    let mut findings = Vec::new();
    if faults.is_empty() {
        return findings;
    }
    Locator::with(target, render, renderer, |locator| {
        for (object, fault) in faults.into_iter().filter(|(object, fault)| !triage::is_silenced(object, fault.rule)) {
            let trace = guarded(|| locator.field(&object, &fault.field, &fault.focus));
            let Trace { place, via } = trace.unwrap_or_else(|_| Place::target(target.name.clone()).into());
            let occurrences = vec![Occurrence { target: 0, object: Some(object.identity()) }];
            findings.push(Finding { related: via, occurrences, ..Finding::new(fault, place) });
        }
    });
    places::point_at_templates(&mut findings, &target.repository);
    findings
}

/// Gives a finding to the target at a position of the report.
pub fn settle_in(mut finding: Finding, position: usize, target: &Target, renderer: &Renderer) -> Finding {
    if finding.occurrences.is_empty() {
        finding.occurrences.push(Occurrence { target: position, object: None });
    }
    finding.occurrences.iter_mut().for_each(|occurrence| occurrence.target = position);
    Finding { versions: vec![renderer.settings().of(target).kubernetes_minor], ..finding }
}
