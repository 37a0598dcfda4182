//! Label selectors: their form, and whether they select a pod template.

use super::formats::{LABEL_KEY, LABEL_VALUE};
use super::seen::Table;
use super::{REQUIRED, SELECTOR, metadata};
use crate::checks::{Cursor, quoted};
use crate::model::Fault;
use crate::syntax::names;

pub const OPERATORS: &[&str] = &["In", "NotIn", "Exists", "DoesNotExist"];

pub fn label_selector(selector: Cursor<'_>) {
    if !selector.is_set() {
        return;
    }
    metadata::labels(selector.at("matchLabels"));
    for expression in selector.at("matchExpressions").items() {
        expression.at("key").required().format(&LABEL_KEY);
        operator_and_values(expression, OPERATORS);
        label_values(expression.at("values"));
    }
}

pub fn label_values(values: Cursor<'_>) {
    for value in values.items() {
        value.optional().format(&LABEL_VALUE);
    }
}

/// An expression's operator, and the number of values that it takes.
pub fn operator_and_values(expression: Cursor<'_>, operators: &[&str]) {
    let values = expression.at("values");
    match expression.at("operator").required().one_of(operators).passed().map(Cursor::text) {
        Some("In" | "NotIn") => _ = values.required(),
        Some("Gt" | "Lt") => _ = values.required().max_items(1),
        Some(_) => values.optional().forbidden("when the operator only asks whether the key exists"),
        None => {}
    }
}

/// The selector of a workload: it has to be there, and to select the workload's own pods.
pub fn workload_selector(selector: Cursor<'_>, template: Cursor<'_>) {
    if selector.at("matchLabels").len() + selector.at("matchExpressions").len() == 0 {
        let state = if selector.is_set() { "empty" } else { "missing" };
        let help = "repeat the pod template's labels under selector.matchLabels";
        return selector.refuse(&REQUIRED, format!("selector is {state}"), help);
    }
    label_selector(selector);
    Labels::of(template).are_selected_by(selector);
}

/// The labels that a selector has to match.
pub struct Labels<'a> {
    values: Table<&'a str, &'a str>,
    /// Where they are written.
    field: Cursor<'a>,
    help: &'static str,
}

impl<'a> Labels<'a> {
    pub fn of(template: Cursor<'a>) -> Self {
        let field = template.at("metadata").at("labels");
        let values = field.entries().map(|(key, value)| (key, value.text())).collect();
        Self { values, field, help: "give the pod template every label that the selector asks for" }
    }

    /// Labels that the server adds to the template, and that alone may be selected.
    pub fn generated(template: Cursor<'a>, values: Table<&'a str, &'a str>, help: &'static str) -> Self {
        Self { values, field: template, help }
    }

    pub fn are_selected_by(&self, selector: Cursor<'a>) {
        self.include(selector.at("matchLabels"));
        for expression in selector.at("matchExpressions").items() {
            let (key, values) = (expression.at("key").text(), expression.at("values"));
            let actual = self.values.get(key);
            let is_listed = || values.items().any(|value| Some(value.text()) == actual);
            let holds = match (expression.at("operator").text(), values.len()) {
                ("In", 1..) => is_listed(),
                ("NotIn", 1..) => !is_listed(),
                ("Exists", 0) => actual.is_some(),
                ("DoesNotExist", 0) => actual.is_none(),
                _ => true,
            };
            if !holds && names::qualified_name(key).is_ok() {
                self.missed(
                    expression,
                    format!("the selector's expression on {key} rules out the workload's own pods"),
                );
            }
        }
    }

    /// Checks a selector that is a plain map. A malformed label on either side has its own finding.
    pub fn include(&self, wanted: Cursor<'a>) {
        for (key, field) in wanted.entries() {
            let (value, actual) = (field.text(), self.values.get(key));
            if actual == Some(value) {
                continue;
            }
            let is_well_formed = names::qualified_name(key).and(names::label_value(value)).is_ok()
                && actual.is_none_or(|actual| names::label_value(actual).is_ok());
            if is_well_formed {
                let found = actual.map_or("no such label".into(), quoted);
                self.missed(field, format!("the selector asks for {key}={value}, but the pods have {found}"));
            }
        }
    }

    fn missed(&self, term: Cursor<'_>, message: String) {
        let fault = Fault::new(&SELECTOR, message).help(self.help);
        term.report(fault.related("the pods that it has to select", None, self.field.path()));
    }
}
