//! A value of the wrong type, and how to write the right one in YAML.

use super::rules::WRONG_TYPE;
use crate::checks::Cursor;
use crate::common::model::{Fault, Focus};
use crate::common::model::{Help, Suggestion};
use crate::common::show::is_secret_field;
use crate::kubernetes::schema::builtin::Shape;
use crate::text::yaml::{Node, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    String,
    Bool,
    Integer,
    Number,
    IntOrString,
    Quantity,
    List,
    Map,
}

impl Expected {
    pub(super) fn of(shape: &Shape) -> Self {
        match shape {
            Shape::String | Shape::Bytes | Shape::Time | Shape::MicroTime => Self::String,
            Shape::Bool => Self::Bool,
            Shape::Int32 | Shape::Int64 => Self::Integer,
            Shape::Number => Self::Number,
            Shape::IntOrString => Self::IntOrString,
            Shape::Quantity => Self::Quantity,
            Shape::List(..) => Self::List,
            Shape::Map(_) | Shape::Struct(_) | Shape::Any => Self::Map,
            Shape::SchemaOrSchemas | Shape::SchemaOrBool | Shape::SchemaOrStrings => Self::Map,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Bool => "true or false",
            Self::Integer => "a whole number",
            Self::Number => "a number",
            Self::IntOrString => "a whole number or a string",
            Self::Quantity => "a quantity",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

#[cold]
pub fn wrong_type(at: Cursor<'_>, expected: Expected) {
    let Some(node) = at.node() else { return };
    // What was written tells more than what it became: `NO`, not `false`.
    let written = Some(node.written()).filter(|text| text.len() <= 40 && !is_secret_field(at.object(), &at.path()));
    let described = |kind: &str| written.map_or(format!("a {kind}"), |text| format!("the {kind} {text}"));
    let found = match node.value() {
        Value::Bool(_) => described("boolean"),
        Value::Int(_) | Value::Float(_) => described("number"),
        Value::Str(_) if written.is_some() => format!("the string {}", at.shown()),
        Value::Str(_) => "a string".into(),
        Value::Null | Value::List | Value::Map => at.shown(),
    };
    let subject = if node.parent().is_some_and(Node::is_list) { "each item of " } else { "" };
    let message = format!("{subject}{} must be {}, not {found}", at.name().escape_debug(), expected.name());
    let is_unquoted = expected == Expected::String && !node.is_map() && !node.is_list() && !node.is_null();
    let focus = if is_unquoted { Focus::Unquoted } else { Focus::Value };
    at.report(Fault { help: remedy(node.value(), expected, written), focus, ..Fault::new(&WRONG_TYPE, message) });
}

fn remedy(found: Value<'_>, expected: Expected, written: Option<&str>) -> Option<Help> {
    let advice = match (expected, found) {
        (Expected::String, Value::Bool(_) | Value::Int(_) | Value::Float(_)) => {
            return Some(Suggestion::Quote(written.map(String::from)).into());
        }
        (Expected::String, Value::Map) => "check the indentation; text that holds `: ` or starts with `{` needs quotes",
        (Expected::String, Value::List) => "give one value; text that starts with `[` needs quotes",
        (Expected::Integer, Value::Str(text)) if text.parse::<i64>().is_ok() => {
            return Some(Suggestion::Unquote.into());
        }
        (Expected::Number, Value::Str(text)) if text.parse::<f64>().is_ok() => return Some(Suggestion::Unquote.into()),
        (Expected::Bool, Value::Str(text)) if text.to_lowercase().parse::<bool>().is_ok() => {
            return Some(Suggestion::Unquote.into());
        }
        (Expected::Integer | Expected::Number, Value::Str(_)) => "write digits only, with no unit or quotes",
        (Expected::Integer | Expected::IntOrString, Value::Float(_)) => "leave out the fraction",
        (Expected::Bool, _) => "write true or false, without quotes",
        (Expected::List, Value::Map) => "start each item with `- `",
        (Expected::List, _) => "write it as an item: in `[ ]`, or after `- ` on a line of its own",
        (Expected::Map, Value::List) => "write `key: value` lines without `- `; an empty map is `{}`",
        (Expected::Map, _) => "write `key: value`, with a space after the colon",
        _ => return None,
    };
    Some(advice.into())
}
