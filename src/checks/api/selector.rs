//! Label selectors: their form, and whether they select a pod template.

use super::formats::{DNS_SUBDOMAIN, LABEL_KEY, LABEL_VALUE};
use super::seen::SmallMap;
use super::{REQUIRED, SELECTOR, metadata};
use crate::checks::{Cursor, quoted};
use crate::common::model::Fault;
use crate::kubernetes::selector::satisfies;
use crate::text::path::FieldPath;
use crate::text::syntax::names;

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

pub fn node_selector(selector: Cursor<'_>) {
    selector.at("nodeSelectorTerms").required().each(|term| {
        node_term(term);
        for expression in term.at("matchExpressions").items() {
            expression.at("values").optional().when(term.since(33)).then(label_values);
        }
    });
}

/// A term of a node selector. The server checks its label values only where the term is required.
pub fn node_term(term: Cursor<'_>) {
    for expression in term.at("matchExpressions").items() {
        expression.at("key").required().format(&LABEL_KEY);
        operator_and_values(expression, &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
    }
    for expression in term.at("matchFields").items() {
        expression.at("key").required().one_of(&["metadata.name"]);
        expression.at("operator").required().one_of(&["In", "NotIn"]);
        expression.at("values").required().max_items(1).each(|name| _ = name.required().format(&DNS_SUBDOMAIN));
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
    values: SmallMap<&'a str, &'a str>,
    /// Where they are written, unless the server generates them.
    field: Option<Cursor<'a>>,
}

impl<'a> Labels<'a> {
    pub fn of(template: Cursor<'a>) -> Self {
        let field = template.at("metadata").at("labels");
        Self { values: field.entries().map(|(key, value)| (key, value.text())).collect(), field: Some(field) }
    }

    /// The labels that the server gives a Job's pods, and that alone its selector may ask for.
    pub fn generated(values: SmallMap<&'a str, &'a str>) -> Self {
        Self { values, field: None }
    }

    pub fn are_selected_by(&self, selector: Cursor<'a>) {
        self.include(selector.at("matchLabels"));
        for expression in selector.at("matchExpressions").items() {
            let key = expression.at("key").text();
            // A malformed expression has its own finding.
            let form = (expression.at("operator").text(), expression.at("values").len());
            let is_well_formed = matches!(form, ("In" | "NotIn", 1..) | ("Exists" | "DoesNotExist", 0));
            let holds = expression.node().is_some_and(|node| satisfies(node, self.values.get(key)));
            if is_well_formed && !holds && names::qualified_name(key).is_ok() {
                let message = format!("the selector's expression on {key} rules out the workload's own pods");
                self.missed(expression, key, message);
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
                self.missed(field, key, format!("the selector asks for {key}={value}, but the pods have {found}"));
            }
        }
    }

    /// A selector cannot change once it is applied, so the fault lies with the labels where there are any.
    fn missed(&self, term: Cursor<'_>, key: &str, message: String) {
        let Some(labels) = self.field else {
            let help =
                "remove the selector: without manualSelector: true only the labels that the server generates count";
            return term.refuse(&SELECTOR, message, help);
        };
        let fault = Fault::new(&SELECTOR, message).help("make the pod template's labels satisfy the selector");
        labels.report(fault.at(FieldPath::of(&[key])).related("the selector", None, term.path()));
    }
}
