//! The fields of custom resources that their CRD admits, and their operator's webhook or controller does not.

mod certificate;
mod monitors;
mod prometheus_rule;

use super::types::{Checked, ValueRule};
use crate::checks::{Cursor, links};
use crate::model::Rule;

pub static RULES: &[&Rule] = &[&prometheus_rule::RULE];

static SPECS: &[&Spec] = &[&certificate::SPEC, &prometheus_rule::SPEC, &monitors::SPEC];

/// What an operator asks of some of its kinds.
struct Spec {
    group: &'static str,
    kinds: &'static [&'static str],
    rule: &'static Rule,
    /// What the operator does with a bad value.
    consequence: &'static str,
    /// Paths, in which `[]` stands for each item of a list.
    fields: &'static [(&'static str, ValueRule)],
    /// For rules across fields. It gets the `spec`.
    across: fn(Cursor<'_>),
}

pub(super) fn check(root: Cursor<'_>) {
    let (group, kind) = (root.object().group(), root.object().kind());
    for spec in SPECS.iter().filter(|spec| spec.group == group && spec.kinds.contains(&kind)) {
        for (path, value) in spec.fields {
            fields(root, path).for_each(|field| spec.judge(field, |text| value.check(text)));
        }
        (spec.across)(root.at("spec"));
    }
}

impl Spec {
    fn judge(&self, field: Cursor<'_>, check: impl FnOnce(&str) -> Checked) {
        judge(field, self.rule, self.consequence, check);
    }

    fn refuse(&self, field: Cursor<'_>, problem: impl Into<String>, help: &str) {
        field.report(super::types::BadValue::new(problem).help(help).into_fault(self.rule, self.consequence));
    }
}

pub(super) fn fields<'a>(from: Cursor<'a>, path: &str) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    from.node().map(|node| links::follow(node, path)).into_iter().flatten().map(move |node| from.to(node))
}

/// Judges a string or a number by its text.
pub(super) fn judge(field: Cursor<'_>, rule: &'static Rule, consequence: &str, check: impl FnOnce(&str) -> Checked) {
    let text = field.node().filter(|node| !node.is_map() && !node.is_list()).map(|node| node.spelling());
    if let Some(Err(flaw)) = text.filter(|text| !text.starts_with("ENC[")).map(check) {
        field.report(flaw.into_fault(rule, consequence));
    }
}
