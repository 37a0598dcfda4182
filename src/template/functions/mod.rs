//! The functions of Go, Sprig and helm that decide what charts print. Any other gives an unknown value.

mod collections;
mod logic;
mod strings;

use super::machine::FUEL;
use super::print;
use crate::trace::text::{Origin, Text};
use crate::trace::value::{Data, Value};

pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [Value],
    /// Where the function's name is written.
    pub at: Origin,
}

impl Call<'_> {
    /// The origin of a result that is computed from all the arguments.
    pub fn origin(&self) -> Origin {
        let origins = self.arguments.iter().map(Value::whole).filter(|origin| origin.written.is_some());
        origins.max_by_key(|origin| origin.layer).unwrap_or_else(|| self.at.clone())
    }

    fn computed(&self, data: Data) -> Value {
        Value::new(data, self.origin())
    }

    fn text(&self, value: &Value) -> Text {
        print::display(value, &self.at)
    }
}

pub fn apply(call: &Call<'_>) -> Option<Value> {
    // `mustMerge` is `merge` but for its errors.
    let lenient = call.name.strip_prefix("must").and_then(|name| name.split_at_checked(1));
    let lenient = lenient.map(|(initial, rest)| initial.to_lowercase() + rest);
    let call = &Call { name: lenient.as_deref().unwrap_or(call.name), arguments: call.arguments, at: call.at.clone() };
    [logic::apply, strings::apply, strings::apply_regex, collections::apply].iter().find_map(|apply| apply(call))
}

/// Whether a function never looks inside the collections in its arguments, which may be all of `$`.
pub fn is_shallow(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "include", "tpl", "required", "dict", "list", "tuple", "get", "set", "unset", "hasKey", "index", "dig", "keys",
        "first", "last", "append", "pick", "omit", "len", "default", "coalesce", "ternary", "empty", "and", "or",
        "not", "kindIs", "kindOf", "typeIs", "typeOf",
    ];
    NAMES.contains(&name)
}

/// Sprig's loose reading of a whole number.
fn integer(value: &Value) -> i64 {
    match &value.data {
        Data::Int(number) => *number,
        Data::Float(number) => *number as i64,
        Data::Bool(flag) => (*flag).into(),
        _ => value.as_str().parse().unwrap_or_default(),
    }
}

/// Refuses, before it is made, a result that no replay could pay for.
fn affordable(count: usize, each: usize) -> Option<()> {
    (count.saturating_mul(each.max(1)) <= FUEL).then_some(())
}
