//! JSON as Go decodes it into a struct: names match in any case, unknown fields are skipped,
//! `null` fits anywhere, and types are strict.

use serde_json::Value;

use super::go::is_time;
use super::quantity::Quantity;

pub enum GoType {
    Any,
    Text,
    Bool,
    Int32,
    IntOrText,
    Quantity,
    /// RFC 3339.
    Time,
    List(&'static GoType),
    Map(&'static GoType),
    Struct(&'static [(&'static str, GoType)]),
}

/// The first value that does not fit: the way to it, as `.ports[0]`, and what belongs there.
pub struct Mismatch {
    pub path: String,
    pub expected: &'static str,
}

/// The value with the fields of each struct under the names that its type gives them. An absent one is null.
pub fn decode(value: &Value, of_type: &GoType) -> Result<Value, Mismatch> {
    let below = |step: String, value, of_type| {
        decode(value, of_type).map_err(|found| Mismatch { path: step + &found.path, ..found })
    };
    let is_int32 = value.as_i64().is_some_and(|number| i32::try_from(number).is_ok());
    let (fits, expected) = match (of_type, value) {
        (GoType::Any, _) | (_, Value::Null) => (true, ""),
        (GoType::List(item), Value::Array(items)) => {
            return items.iter().enumerate().map(|(index, value)| below(format!("[{index}]"), value, item)).collect();
        }
        (GoType::Map(item), Value::Object(entries)) => {
            return entries.iter().map(|(key, value)| Ok((key, below(format!(".{key}"), value, item)?))).collect();
        }
        (GoType::Struct(fields), Value::Object(entries)) => {
            let written = |name| entries.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
            let field = |name, of_type| below(format!(".{name}"), written(name).unwrap_or(&Value::Null), of_type);
            return fields.iter().map(|(name, of_type)| Ok((*name, field(name, of_type)?))).collect();
        }
        (GoType::List(_), _) => (false, "an array"),
        (GoType::Map(_) | GoType::Struct(_), _) => (false, "an object"),
        (GoType::Text, _) => (value.is_string(), "a string"),
        (GoType::Bool, _) => (value.is_boolean(), "true or false"),
        (GoType::Int32, _) => (is_int32, "an integer without quotes"),
        (GoType::IntOrText, _) => (is_int32 || value.is_string(), "an integer or a string"),
        (GoType::Quantity, _) => (value.is_number() || Quantity::parse(text(value).trim()).is_some(), "a quantity"),
        (GoType::Time, _) => (is_time(text(value)), "an RFC 3339 time"),
    };
    if fits { Ok(value.clone()) } else { Err(Mismatch { path: String::new(), expected }) }
}

/// The string, or Go's zero value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
