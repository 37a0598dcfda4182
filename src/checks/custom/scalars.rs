//! The bounds that a schema sets on one value, and how each is put into words.

use super::violation::Problem;
use crate::checks::quoted;
use crate::common::model::Gap;
use crate::common::model::{Help, Suggestion};
use crate::common::show::text;
use crate::kubernetes::schema::crd::{Bound, Count, ListType, Schema};
use crate::text::yaml::{Node, Value};

/// What is wrong, to follow the field's name, and what to do.
pub(super) type Complaint = (String, String);

const SHOWN_CHOICES: usize = 12;

pub(super) fn not_a_choice<'a>(
    name: &str,
    value: Node<'_>,
    choices: impl Iterator<Item = Node<'a>> + Clone,
) -> Problem<'a> {
    let shown = |node: Node<'_>| match node.value() {
        Value::Str(text) => quoted(text),
        Value::List | Value::Map => "this value".into(),
        _ => node.to_json().to_string(),
    };
    let words = choices.clone().filter_map(Node::as_str);
    let meant = value.as_str().and_then(|text| Suggestion::among(text, words, Suggestion::set_value));
    let help = meant.clone().map(Help::from).unwrap_or_else(|| {
        let more = if choices.clone().count() > SHOWN_CHOICES { ", ..." } else { "" };
        let listed = choices.take(SHOWN_CHOICES).map(|choice| choice.to_json().to_string());
        format!("use one of {}{more}", listed.collect::<Vec<_>>().join(", ")).into()
    });
    Problem::Choice { message: format!("{name} cannot be {}", shown(value)), help, is_slip: meant.is_some() }
}

pub(super) fn repeated(list_type: &ListType, earlier: &str) -> Complaint {
    let ListType::Map(keys) = list_type else { return (format!("repeats {earlier}"), "remove one of the two".into()) };
    let keys = keys.join(" and ");
    (format!("has the same {keys} as {earlier}"), format!("merge the two, or give each its own {keys}"))
}

pub(super) fn count(count: usize, allowed: Count, unit: &str) -> Option<Complaint> {
    let (side, limit) = match allowed.max {
        Some(max) if count > max => ("most", max),
        _ if count < allowed.min => ("least", allowed.min),
        _ => return None,
    };
    let units = |count| text::count(count, unit);
    let found = if count == 0 { "is empty".into() } else { format!("has {}", units(count)) };
    Some((found, format!("give it at {side} {}", units(limit))))
}

pub(super) fn text(text: &str, schema: &Schema) -> Result<Option<Complaint>, Gap> {
    if (schema.length.min > 0 || schema.length.max.is_some())
        && let complaint @ Some(_) = count(text.chars().count(), schema.length, "character")
    {
        return Ok(complaint);
    }
    if let Some(pattern) = &schema.pattern {
        let regex = pattern.regex().map_err(|error| {
            let reason = format!("the pattern {} was not run: {error}", quoted(pattern.source()));
            Gap::new(reason, "check it with a server-side dry run")
        })?;
        if !regex.is_match(text) {
            let help = format!("it must match {}", pattern.source());
            return Ok(Some((format!("is {}, which does not match its pattern", quoted(text)), help)));
        }
    }
    let unmet = schema.format.filter(|format| !format.admits(text));
    Ok(unmet.map(|it| (format!("does not have the format {}", it.name), format!("write {}", it.description))))
}

pub(super) fn number(value: Value<'_>, schema: &Schema) -> Option<Complaint> {
    // The server cuts the fraction off a bound before it compares a whole number with it.
    let (number, adjusted): (f64, fn(f64) -> f64) = match value {
        Value::Int(number) => (number as f64, f64::trunc),
        Value::Float(number) => (number, std::convert::identity),
        _ => return None,
    };
    let passes = |bound: &Bound, sign: f64| {
        let margin = sign * (number - adjusted(bound.limit));
        margin > 0.0 || (margin == 0.0 && !bound.is_exclusive)
    };
    if let Some(bound) = schema.minimum.filter(|bound| !passes(bound, 1.0)) {
        let relation = if bound.is_exclusive { "more than" } else { "at least" };
        return Some((format!("is {number}, which is too low"), format!("make it {relation} {}", bound.limit)));
    }
    if let Some(bound) = schema.maximum.filter(|bound| !passes(bound, -1.0)) {
        let relation = if bound.is_exclusive { "less than" } else { "at most" };
        return Some((format!("is {number}, which is too high"), format!("make it {relation} {}", bound.limit)));
    }
    let factor = schema.multiple_of?;
    if adjusted(factor) <= 0.0 {
        let help = format!("the server refuses it, since the schema's multipleOf is {factor}; change the schema");
        return Some((format!("cannot be the whole number {number}"), help));
    }
    let quotient = number / adjusted(factor);
    let tolerance = if matches!(value, Value::Int(_)) { 0.0 } else { 1e-9 * quotient.abs() };
    ((quotient - quotient.round()).abs() > tolerance).then(|| {
        (format!("is {number}, which is not a multiple of {factor}"), format!("round it to a multiple of {factor}"))
    })
}
