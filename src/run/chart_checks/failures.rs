//! helm stops at the first fault of a chart's templates. This adds the others, each at its own line.

use crate::common::model::{Complaint, Finding, Helm, Render, Target};
use crate::render::Renderer;
use crate::render::helm::ReleaseReplay;

/// `findings` are those of one release. In a trial, only helm's own finding is improved.
pub fn complete(
    findings: &mut Vec<Finding>,
    (target, recipe, render): (&Target, &Helm, &Render),
    renderer: &Renderer,
    is_trial: bool,
) {
    let is_of_text = |it: &Finding| matches!(it.complaint, Some(Complaint::Unparsed | Complaint::Crash));
    let (Some(position), []) = (findings.iter().position(is_of_text), &render.sources[..]) else { return };
    let helms = findings[position].clone();
    let mut is_replaced = false;
    for (fault, place) in ReleaseReplay::with(target, recipe, &renderer.charts, |replay| replay.template_faults()) {
        // Where helm has parsed every file, a fault of syntax is a mistake of kubevet's.
        if fault.complaint == Some(Complaint::Unparsed) && helms.complaint != fault.complaint {
            continue;
        }
        let is_alike = fault.complaint == helms.complaint && place.path == helms.place.path;
        let own = Finding { occurrences: helms.occurrences.clone(), ..Finding::new(fault, place) };
        let own = Finding { versions: helms.versions.clone(), ..own };
        let is_same = is_alike && (own.place.line == helms.place.line || own.complaint == Some(Complaint::Unparsed));
        if is_same && !is_replaced {
            findings[position] = Finding { severity: helms.severity, ..own };
            is_replaced = true;
        } else if !is_trial {
            findings.push(Finding { severity: own.severity.min(helms.severity), ..own });
        }
    }
}
