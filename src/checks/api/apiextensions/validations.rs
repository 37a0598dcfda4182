//! The CEL rules of a CRD: they must compile against their schema, and be cheap enough.

use super::super::rules::{CONFLICT, INVALID};
use super::keywords::SchemaPosition;
use crate::checks::Cursor;
use crate::kubernetes::schema::cel::{Kind, Program, Type};
use crate::kubernetes::schema::crd::field_path;

/// The server's limits on the estimated cost of one expression, and of all in one schema.
const MAX_COST: u64 = 10_000_000;
const MAX_TOTAL_COST: u64 = 100_000_000;
const COST_HELP: &str =
    "set maxItems, maxProperties and maxLength on what it reads, and on the lists and maps around it";

/// The costs of the expressions that are not too costly by themselves.
#[derive(Default)]
pub(super) struct Costs<'a> {
    total: u64,
    has_broken_rule: bool,
    highest: Option<(u64, Cursor<'a>)>,
}

impl<'a> Costs<'a> {
    fn add(&mut self, expression: Cursor<'a>, cost: u64) {
        if cost > MAX_COST {
            let message =
                format!("the estimated cost of the {} is over the server's limit of {MAX_COST}", expression.name());
            return expression.refuse(&INVALID, message, COST_HELP);
        }
        self.total += cost;
        self.highest = self.highest.filter(|(highest, _)| *highest >= cost).or(Some((cost, expression)));
    }

    /// Whether every rule compiles.
    pub(super) fn is_complete(&self) -> bool {
        !self.has_broken_rule
    }

    pub(super) fn check_total(self) {
        if self.total > MAX_TOTAL_COST
            && let Some((_, expression)) = self.highest
        {
            let message = format!(
                "the schema's rules together cost more than the server's limit of {MAX_TOTAL_COST}, this one most"
            );
            expression.refuse(&INVALID, message, COST_HELP);
        }
    }
}

pub(super) fn check<'a>(schema: Cursor<'a>, position: SchemaPosition, costs: &mut Costs<'a>) {
    let rules = schema.at("x-kubernetes-validations");
    let Some(own_type) = schema.node().and_then(|node| Type::of_schema(node, position.is_root)) else {
        let help = "give the field a type, and its items or values too";
        return rules.refuse(&CONFLICT, "rules cannot read a value whose schema has no type", help);
    };
    let occurrences = position.occurrences.unwrap_or_else(|| own_type.most_in_a_request());
    for entry in rules.items() {
        texts(entry, schema);
        let optional_old_self = entry.at("optionalOldSelf");
        // Kubernetes 1.29 drops the field.
        let is_optional = optional_old_self.is_true() && schema.since(30);
        let old_type = if is_optional { own_type.clone().optional() } else { own_type.clone() };
        let compile = |expression: Cursor<'a>, result| {
            let variables = vec![("self", own_type.clone()), ("oldSelf", old_type.clone())];
            let minor = schema.context().settings.kubernetes_minor;
            let cost = Program::shared(expression.text()).check(variables, result, minor);
            if let Err(reason) = &cost {
                let message = format!("the {} does not compile: {reason}", expression.name());
                let help = "an expression may read only what the schema declares, with its types";
                expression.refuse(&INVALID, message, help);
            }
            cost.ok()
        };
        let rule = entry.at("rule");
        let Some(cost) = rule.required().passed().and_then(|rule| compile(rule, Kind::Bool)) else {
            costs.has_broken_rule = true;
            continue;
        };
        costs.add(rule, cost.saturating_mul(occurrences));
        if let Some(message) = entry.at("messageExpression").optional().passed() {
            costs.add(message, compile(message, Kind::String).unwrap_or(0));
        }
        if !Program::shared(rule.text()).mentions("oldSelf") {
            optional_old_self.if_set().when(schema.since(30)).forbidden("on a rule that does not read oldSelf");
        } else if !position.has_old_value {
            let help = "make each list around it x-kubernetes-list-type: map, or move the rule up to the list";
            rule.refuse(&CONFLICT, "oldSelf has no meaning inside a list whose items have no keys", help);
        }
    }
}

/// The parts of a rule that are not CEL.
fn texts(entry: Cursor<'_>, schema: Cursor<'_>) {
    let has_line_break = |text: Cursor| text.text().trim().contains(['\n', '\r']);
    let is_one_line = |message: Cursor| !message.text().trim().is_empty() && !has_line_break(message);
    let message = entry.at("message");
    message.optional().must(is_one_line, "must be one line of text", "fold it with >-");
    if message.is_zero() && has_line_break(entry.at("rule")) {
        message.refuse(&CONFLICT, "a rule of several lines needs a message", "add a message");
    }
    let reasons = ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];
    entry.at("reason").if_set().one_of(&reasons);
    let declared = |path: Cursor| field_path::schema_at(schema.node()?, &field_path::parse(path.text())?).map(drop);
    let help = "write a path such as .size or .labels['app']";
    entry.at("fieldPath").optional().must(|path| declared(path).is_some(), "names no field of this schema", help);
}
