//! A contract on the fields of an object, as `terms` has those on labels and annotations.

use super::types::{BadValue, Checked, ValueRule};
use crate::checks::{Cursor, links};
use crate::common::model::Rule;

/// What an operator asks of some of its kinds.
pub struct Spec {
    pub group: &'static str,
    pub kinds: &'static [&'static str],
    pub rule: &'static Rule,
    /// What the operator does with a bad value.
    pub consequence: &'static str,
    /// Paths, in which `[]` stands for each item of a list.
    pub fields: &'static [(&'static str, ValueRule)],
    /// For rules across fields. It gets the `spec`.
    pub across: fn(Cursor<'_>),
}

impl Spec {
    pub fn judge(&self, field: Cursor<'_>, check: impl FnOnce(&str) -> Checked) {
        judge(field, self.rule, self.consequence, check);
    }

    pub fn refuse(&self, field: Cursor<'_>, problem: impl Into<String>, help: &str) {
        field.report(BadValue::new(problem).help(help).into_fault(self.rule, self.consequence));
    }
}

pub fn fields<'a>(from: Cursor<'a>, path: &str) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    from.node().map(|node| links::follow(node, path)).into_iter().flatten().map(move |node| from.to(node))
}

/// Judges a string or a number by its text.
pub fn judge(field: Cursor<'_>, rule: &'static Rule, consequence: &str, check: impl FnOnce(&str) -> Checked) {
    let text = field.node().filter(|node| !node.is_map() && !node.is_list()).map(|node| node.spelling());
    if let Some(Err(flaw)) = text.filter(|text| !text.starts_with("ENC[")).map(check) {
        field.report(flaw.into_fault(rule, consequence));
    }
}
