//! Choices, comparisons, types, numbers and versions.

use std::cmp::Ordering;

use semver::Version;

use super::call::{Call, integer};
use crate::text::syntax::versions;
use crate::text::template::print;
use crate::text::trace::{Data, Value};

pub fn apply(call: &Call<'_>) -> Option<Value> {
    let all = call.arguments;
    let flag = |flag: bool| call.computed(Data::Bool(flag));
    let whole = |number: i64| call.computed(Data::Int(number));
    let numbers = || all.iter().map(integer);
    Some(match (call.name, all) {
        // The machine has already stopped at any argument that decides.
        ("and" | "or", [.., last]) => last.clone(),
        ("not" | "empty", [value]) => flag(!value.is_true()),
        ("all", _) => flag(all.iter().all(Value::is_true)),
        ("any", _) => flag(all.iter().any(Value::is_true)),
        ("default", [fallback, given @ ..]) => given.iter().find(|value| value.is_true()).unwrap_or(fallback).clone(),
        ("coalesce", _) => all.iter().find(|value| value.is_true()).cloned().unwrap_or_default(),
        ("ternary", [yes, no, condition]) => if condition.is_true() { yes } else { no }.clone(),
        ("eq" | "deepEqual", [first, others @ ..]) => flag(others.contains(first)),
        ("ne", [left, right]) => flag(left != right),
        ("lt", [left, right]) => flag(compare(left, right)?.is_lt()),
        ("le", [left, right]) => flag(compare(left, right)?.is_le()),
        ("gt", [left, right]) => flag(compare(left, right)?.is_gt()),
        ("ge", [left, right]) => flag(compare(left, right)?.is_ge()),
        ("kindOf", [value]) => kind(value).into(),
        ("kindIs", [name, value]) => flag(name.as_str() == kind(value)),
        ("typeOf", [value]) => print::type_name(value).into(),
        ("typeIs" | "typeIsLike", [name, value]) => flag(name.as_str() == print::type_name(value)),
        ("lookup", _) => Value::empty_map(),
        ("semverCompare", [constraint, version]) => {
            flag(versions::admits(constraint.as_str(), &versions::parse(version.as_str())?)?)
        }
        ("semver", [version]) => {
            let Version { major, minor, patch, .. } = versions::parse(version.as_str())?;
            let parts = [("Major", major), ("Minor", minor), ("Patch", patch)];
            Value::map(parts.map(|(key, part)| (key, whole(part as i64))))
        }
        _ if all.iter().any(|value| matches!(value.data, Data::Unknown)) => return None,
        ("int" | "int64" | "atoi", [value]) => whole(integer(value)),
        ("float64", [value]) => call.computed(Data::Float(value.as_number().or_else(|| value.as_str().parse().ok())?)),
        ("add1", [value]) => whole(integer(value).wrapping_add(1)),
        ("add", _) => whole(numbers().fold(0, i64::wrapping_add)),
        ("mul", _) => whole(numbers().fold(1, i64::wrapping_mul)),
        ("sub", _) => whole(numbers().reduce(i64::wrapping_sub)?),
        ("div", [left, right]) => whole(integer(left).checked_div(integer(right))?),
        ("mod", [left, right]) => whole(integer(left).checked_rem(integer(right))?),
        ("max", _) => whole(numbers().max()?),
        ("min", _) => whole(numbers().min()?),
        _ => return None,
    })
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left.as_number(), right.as_number()) {
        (Some(left), Some(right)) => left.partial_cmp(&right),
        _ => Some(left.as_text()?.as_str().cmp(right.as_text()?.as_str())),
    }
}

fn kind(value: &Value) -> &'static str {
    match value.data {
        Data::Nil => "invalid",
        Data::List(_) => "slice",
        Data::Map(_) => "map",
        _ => print::type_name(value),
    }
}
