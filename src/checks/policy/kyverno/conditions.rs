//! The conditions of `preconditions`, `deny` and exceptions: a key, an operator and a value.

use std::cmp::Ordering;

use jmespath::Variable;

use super::jmespath::{Scope, Stop, at, items_at, pay_for_walk, text_at, to_text};
use super::{pattern, variables};
use crate::text::syntax::glob::matches_wildcards;
use crate::text::syntax::go;
use crate::text::syntax::quantity::Quantity;

pub fn preconditions_hold(owner: &Variable, scope: &Scope<'_>) -> Result<bool, Stop> {
    at(owner, "preconditions").map_or(Ok(true), |block| hold(block, scope))
}

/// A block has `any` and `all`, or in the older form is a list of conditions that must all hold.
pub fn hold(block: &Variable, scope: &Scope<'_>) -> Result<bool, Stop> {
    if let Some(conditions) = block.as_array() {
        return decide(false, conditions.iter().map(|it| holds(it, scope)));
    }
    let each = |key| items_at(block, key).map(|it| holds(it, scope));
    let any = if at(block, "any").is_some() { decide(true, each("any")) } else { Ok(true) };
    if matches!(any, Err(Stop::Absent(_) | Stop::Failed(_))) {
        return any;
    }
    decide(false, [decide(false, each("all")), any].into_iter())
}

/// Stops at the first answer that is `decisive`, which also outweighs an earlier one that is not known.
fn decide(decisive: bool, answers: impl Iterator<Item = Result<bool, Stop>>) -> Result<bool, Stop> {
    let mut unknown = None;
    for answer in answers {
        match answer {
            Ok(answer) if answer == decisive => return Ok(decisive),
            Ok(_) => {}
            Err(stop @ Stop::Unknown(_)) => unknown = unknown.or(Some(stop)),
            Err(stop) => return Err(unknown.unwrap_or(stop)),
        }
    }
    unknown.map_or(Ok(!decisive), Err)
}

fn holds(condition: &Variable, scope: &Scope<'_>) -> Result<bool, Stop> {
    let filled = |key| variables::substitute(at(condition, key).unwrap_or(&Variable::Null), scope);
    let (key, value) = (filled("key")?, filled("value")?);
    // Each part of the key may be compared with each part of the value.
    scope.budget.spend(pay_for_walk(&key, scope.budget)?.saturating_mul(pay_for_walk(&value, scope.budget)?) / 8)?;
    let operator = text_at(condition, "operator").to_ascii_lowercase();
    let is = |test: fn(Ordering) -> bool| {
        if operator.starts_with("duration") {
            as_durations(&key, &value).or_else(|| as_numbers(&key, &value))
        } else {
            order(&key, &value)
        }
        .is_some_and(test)
    };
    let among =
        |test: fn(&[bool]) -> bool| memberships(&key, &value, operator.starts_with('a')).is_some_and(|it| test(&it));
    Ok(match operator.strip_prefix("duration").unwrap_or(&operator) {
        "equal" | "equals" => !key.is_null() && is_equal(&key, &value),
        "notequal" | "notequals" => !key.is_null() && !is_equal(&key, &value),
        "anyin" => among(|each| each.contains(&true)),
        "allin" | "in" => among(|each| !each.contains(&false)),
        "anynotin" | "notin" => among(|each| each.contains(&false)),
        "allnotin" => among(|each| !each.contains(&true)),
        "greaterthan" => is(Ordering::is_gt),
        "greaterthanorequals" => is(Ordering::is_ge),
        "lessthan" => is(Ordering::is_lt),
        "lessthanorequals" => is(Ordering::is_le),
        _ => return Err(Stop::Unknown("a condition has an operator that kubevet does not know".into())),
    })
}

fn is_equal(key: &Variable, value: &Variable) -> bool {
    match (key, value) {
        (Variable::String(text), _) => match (as_durations(key, value), value.as_string()) {
            (Some(order), _) => order.is_eq(),
            (None, Some(other)) => match Quantity::parse(text) {
                Some(quantity) => Quantity::parse(other) == Some(quantity),
                None => matches_wildcards(other, text),
            },
            (None, None) => false,
        },
        (Variable::Number(_), Variable::String(text)) => go::float(text) == key.as_number(),
        _ => key == value,
    }
}

/// One side must be written as a duration. The other may be a number of seconds.
fn as_durations(key: &Variable, value: &Variable) -> Option<Ordering> {
    let written = |it: &Variable| it.as_string().filter(|text| *text != "0").and_then(|text| go::duration(text));
    let nanoseconds = |it: &Variable| written(it).or_else(|| (it.as_number()? as i64).checked_mul(go::SECOND));
    written(key).or(written(value))?;
    Some(nanoseconds(key)?.cmp(&nanoseconds(value)?))
}

fn as_numbers(key: &Variable, value: &Variable) -> Option<Ordering> {
    let number = |it: &Variable| it.as_number().or_else(|| go::float(it.as_string()?));
    number(key)?.partial_cmp(&number(value)?)
}

fn order(key: &Variable, value: &Variable) -> Option<Ordering> {
    let quantity = |it: &Variable| Quantity::parse(it.as_string()?);
    let version = |it: &Variable| semver::Version::parse(it.as_string()?).ok();
    as_durations(key, value)
        .or_else(|| Some(quantity(key)?.cmp(&quantity(value)?)))
        .or_else(|| as_numbers(key, value))
        .or_else(|| Some(version(key)?.cmp_precedence(&version(value)?)))
}

/// For the key, or each item of it, whether it is in the value. `None` if the two cannot be compared, which makes
/// every operator false. The deprecated `In` and `NotIn` are not `is_lenient`: they take fewer forms.
fn memberships(key: &Variable, value: &Variable, is_lenient: bool) -> Option<Vec<bool>> {
    let keys = match key {
        Variable::Array(items) => items.iter().map(|item| to_text(item)).collect(),
        Variable::String(_) | Variable::Number(_) | Variable::Bool(_) => vec![to_text(key)],
        _ => return None,
    };
    let each = |test: &dyn Fn(&String) -> bool| Some(keys.iter().map(test).collect());
    let values: Vec<String> = match value {
        Variable::Array(items) => items.iter().map(|item| to_text(item)).collect(),
        Variable::String(text) if !key.is_array() && matches_wildcards(text, &keys[0]) => return Some(vec![true]),
        Variable::String(text) if keys == [text.as_str()] => return Some(vec![true]),
        Variable::String(text) if is_lenient && pattern::range_of(text).is_some_and(|range| range.2) => {
            return each(&|key| pattern::matches_term(&Variable::String(key.clone()), text));
        }
        Variable::String(text) => match serde_json::from_str(text) {
            Ok(json) => serde_json::from_value(json).ok()?,
            Err(_) if is_lenient => vec![text.clone()],
            Err(_) => return None,
        },
        Variable::Number(_) | Variable::Bool(_) if is_lenient && key.is_array() => vec![to_text(value)],
        _ => return None,
    };
    let has_wildcards = if key.is_array() { is_lenient } else { value.is_array() };
    if has_wildcards {
        each(&|key| values.iter().any(|value| matches_wildcards(value, key) || matches_wildcards(key, value)))
    } else {
        each(&|key| values.contains(key))
    }
}
