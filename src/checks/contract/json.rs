//! JSON as Go decodes it into a struct: names match in any case, unknown fields are skipped,
//! `null` fits anywhere, and types are strict.

use serde_json::Value;

use super::types::Flaw;
use crate::syntax::quantity::Quantity;

pub enum Shape {
    Any,
    Text,
    Bool,
    Int32,
    IntOrText,
    Quantity,
    /// RFC 3339.
    Time,
    List(&'static Shape),
    Map(&'static Shape),
    Struct(&'static [(&'static str, Shape)]),
}

pub fn decode(text: &str, shape: &Shape) -> Result<Value, Flaw> {
    let value = serde_json::from_str(text).map_err(|error| match text.trim() {
        "" => Flaw::new("an empty value is not JSON").help("remove the key"),
        _ => Flaw::new(format!("the value is not JSON: {error}"))
            .help("JSON takes double quotes, and no comma before a bracket"),
    })?;
    match mismatch(&value, shape) {
        None => Ok(value),
        Some((path, expected)) => {
            let subject = if path.is_empty() {
                "the JSON".into()
            } else {
                format!("`{:.120}` in the JSON", path.trim_start_matches('.'))
            };
            Err(Flaw::new(format!("{subject} is not {expected}")).help(format!("write {expected} there")))
        }
    }
}

/// A field of a decoded struct; null if it is absent.
pub fn field<'a>(value: &'a Value, name: &str) -> &'a Value {
    let mut entries = value.as_object().into_iter().flatten();
    entries.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}

pub fn text<'a>(value: &'a Value, name: &str) -> &'a str {
    field(value, name).as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn quantity(value: &Value) -> Option<Quantity> {
    match value {
        Value::String(text) => Quantity::parse(text.trim()),
        Value::Number(number) => Quantity::parse(&number.to_string()),
        _ => None,
    }
}

/// The path to the first value that does not fit, and what belongs there.
fn mismatch(value: &Value, shape: &Shape) -> Option<(String, &'static str)> {
    let below = |step: &dyn std::fmt::Display, value, shape| {
        mismatch(value, shape).map(|(path, expected)| (format!("{step}{path}"), expected))
    };
    let is_int32 = value.as_i64().is_some_and(|number| i32::try_from(number).is_ok());
    let (fits, expected) = match (shape, value) {
        (Shape::Any, _) | (_, Value::Null) => return None,
        (Shape::List(item), Value::Array(items)) => {
            return items.iter().enumerate().find_map(|(index, value)| below(&format_args!("[{index}]"), value, item));
        }
        (Shape::Map(item), Value::Object(entries)) => {
            return entries.iter().find_map(|(key, value)| below(&format_args!(".{key}"), value, item));
        }
        (Shape::Struct(fields), Value::Object(_)) => {
            return fields.iter().find_map(|(name, shape)| below(&format_args!(".{name}"), field(value, name), shape));
        }
        (Shape::List(_), _) => (false, "an array"),
        (Shape::Map(_) | Shape::Struct(_), _) => (false, "an object"),
        (Shape::Text, _) => (value.is_string(), "a string"),
        (Shape::Bool, _) => (value.is_boolean(), "true or false"),
        (Shape::Int32, _) => (is_int32, "an integer without quotes"),
        (Shape::IntOrText, _) => (is_int32 || value.is_string(), "an integer or a string"),
        (Shape::Quantity, _) => (quantity(value).is_some(), "a quantity"),
        (Shape::Time, _) => {
            let is_time =
                |text: &str| !text.contains([' ', 't', 'z']) && chrono::DateTime::parse_from_rfc3339(text).is_ok();
            (value.as_str().is_some_and(is_time), "an RFC 3339 time")
        }
    };
    (!fits).then(|| (String::new(), expected))
}
