//! What the templates of an ApplicationSet and of a ResourceSet have in common: their limits, values and failures.

use serde_json::Value as Json;

use super::draft::{Followed, NotFollowed};
use super::field::Field;
use super::rules::{FAN_OUT, SPEC};
use crate::text::budget::{Bounds, Budget, Exceeded};
use crate::text::syntax::excerpt::quoted;
use crate::text::template::Failure;
use crate::text::trace::{Data, Value};

/// What all the generators and templates of one set may use together.
pub const BOUNDS: Bounds = Bounds { steps: 5_000_000, bytes: 1 << 20, depth: 200 };

/// Pays for work on a field.
pub fn spend(steps: usize, field: &Field<'_>, budget: &Budget) -> Followed<()> {
    budget.spend(steps).and(budget.check()).map_err(|bound| over_budget(field, bound))
}

/// Pays for a value that was made from a field, and hands it on.
pub fn paid_for(json: Json, field: &Field<'_>, budget: &Budget) -> Followed<Json> {
    fn steps(json: &Json) -> usize {
        match json {
            Json::Array(items) => 2 + items.iter().map(steps).sum::<usize>(),
            Json::Object(map) => 2 + map.iter().map(|(key, value)| 2 + key.len() / 8 + steps(value)).sum::<usize>(),
            single => 2 + single.as_str().map_or(0, str::len) / 8,
        }
    }
    spend(steps(&json), field, budget).map(|()| json)
}

pub fn over_budget(field: &Field<'_>, bound: Exceeded) -> NotFollowed {
    let fault = field.fault(&FAN_OUT, format!("the set {bound}"));
    fault.help("nothing that it makes is checked; split it, or make its loops smaller").into()
}

/// What a failure of the template in a field means.
pub fn stop(field: &Field<'_>, failure: Failure) -> NotFollowed {
    let fault = |message: String, help| field.fault(&SPEC, message).help(help).into();
    match failure {
        Failure::MissingKey(key) => fault(
            format!("the template reads .{key}, which is not given to it"),
            "give it in every set of parameters or inputs, or read it with `dig` or `get`",
        ),
        Failure::UnknownFunction(name) => fault(
            format!("the template calls {}, which is no function", quoted(&name)),
            "in a Go template, the name of a parameter starts with a dot",
        ),
        Failure::Refused(message) => {
            fault(format!("the template fails: {}", quoted(&message)), "give it what it asks for")
        }
        Failure::Unsupported(what) => NotFollowed::gap(
            format!("the template of a set has {what}, which is not evaluated"),
            "the folders that it deploys are checked on their own",
        ),
        Failure::Exceeded(bound) => over_budget(field, bound),
    }
}

/// The controllers decode parameters as Go decodes JSON, so every number is a float.
pub fn template_value(json: &Json) -> Value {
    match json {
        Json::Null => Value::default(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => Data::Float(number.as_f64().unwrap_or_default()).into(),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::list(items.iter().map(template_value)),
        Json::Object(map) => Value::map(map.iter().map(|(key, value)| (key, template_value(value)))),
    }
}
