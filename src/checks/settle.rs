//! One fault gives one finding: drops the faults of an object that only follow from another.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Verdict;
use super::api::REQUIRED;
use super::schema::WRONG_TYPE;
use crate::common::model::{Fault, Focus, Severity};
use crate::text::path::Step;

/// At one field, an error of an earlier family hides what later families say.
const PRECEDENCE: [&str; 6] = ["schema", "api", "value", "contract", "deploy", "ref"];

pub fn settle(verdict: Verdict) -> Vec<Fault> {
    let Verdict { faults, muted, .. } = verdict;
    let muted: FxHashSet<&[Step]> = muted.iter().map(|field| field.steps()).collect();
    // Other checks read a value of the wrong type as absent.
    let is_mistyped = |fault: &&Fault| fault.rule == &WRONG_TYPE && fault.severity == Severity::Error;
    let mistyped: FxHashSet<&[Step]> = faults.iter().filter(is_mistyped).map(|fault| fault.field.steps()).collect();
    let mut first_error = FxHashMap::default();
    for fault in faults.iter().filter(|fault| fault.severity == Severity::Error) {
        if let Some(rank) = rank(fault) {
            let first = first_error.entry(spot(fault)).or_insert(rank);
            *first = rank.min(*first);
        }
    }

    let mut refused = FxHashSet::default();
    let mut kept = Vec::new();
    for fault in &faults {
        let rank = rank(fault);
        if let Some(field) = covering(&muted, fault)
            && rank.is_some()
        {
            if fault.severity == Severity::Error {
                refused.insert(field);
            }
            continue;
        }
        let follows_type = rank > Some(0) && fault.focus != Focus::Key && covering(&mistyped, fault).is_some();
        let is_outranked = rank.zip(first_error.get(&spot(fault))).is_some_and(|(rank, &first)| first < rank);
        if !follows_type && !is_outranked {
            kept.push(fault.clone());
        }
    }
    // A placeholder that hides an error is as certain as that error.
    for fault in &mut kept {
        if fault.rule.family() == "placeholder" && refused.contains(fault.field.steps()) {
            fault.severity = Severity::Error;
        }
        fault.is_omission |= fault.rule == &REQUIRED;
    }
    kept
}

fn rank(fault: &Fault) -> Option<usize> {
    PRECEDENCE.iter().position(|family| *family == fault.rule.family())
}

fn spot(fault: &Fault) -> (&[Step], bool) {
    (fault.field.steps(), fault.focus == Focus::Key)
}

/// The one of `fields` that the fault lies at or below.
fn covering<'a>(fields: &FxHashSet<&'a [Step]>, fault: &Fault) -> Option<&'a [Step]> {
    let steps = fault.field.steps();
    (0..=steps.len()).find_map(|length| fields.get(&steps[..length]).copied())
}
