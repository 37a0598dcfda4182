//! `size`, `type`, conversions between the basic types, and optionals.

use chrono::SecondsFormat;

use super::overload::Returns::{Element, Is, OptionalOfSame, Same};
use super::overload::{Arguments, BOOL, INT, Overload, STRING, TEXT, function, method};
use crate::kubernetes::schema::cel::value::Kind::{
    self, Bool, Bytes, Double, Duration, Dyn, Int, List, Map, Optional, Timestamp, Uint,
};
use crate::kubernetes::schema::cel::value::{Error, Outcome, Value};
use crate::text::syntax::go;

const NOT_CONVERTIBLE: Error = Error::failed("a value cannot be converted");

pub(super) const ALL: &[Overload] = &[
    function("size", &[TEXT], INT, size),
    function("size", &[Bytes], INT, size),
    function("size", &[List], INT, size),
    function("size", &[Map], INT, size),
    method("size", &[TEXT], INT, size),
    method("size", &[Bytes], INT, size),
    method("size", &[List], INT, size),
    method("size", &[Map], INT, size),
    function("type", &[Dyn], Is(Kind::Type), |a| Ok(Value::Type(a.values[0].kind()))),
    function("dyn", &[Dyn], Is(Dyn), |a| a.values[0].read()),
    function("bool", &[Bool], BOOL, |a| a.values[0].read()),
    function("bool", &[TEXT], BOOL, to_bool),
    function("bytes", &[Bytes], Is(Bytes), |a| a.values[0].read()),
    function("bytes", &[TEXT], Is(Bytes), |a| Ok(Value::Bytes(a.text(0)?.as_bytes().into()))),
    function("int", &[Int], INT, to_int),
    function("int", &[Uint], INT, to_int),
    function("int", &[Double], INT, to_int),
    function("int", &[TEXT], INT, to_int),
    function("int", &[Duration], INT, to_int),
    function("int", &[Timestamp], INT, to_int),
    function("uint", &[Int], Is(Uint), to_uint),
    function("uint", &[Uint], Is(Uint), to_uint),
    function("uint", &[Double], Is(Uint), to_uint),
    function("uint", &[TEXT], Is(Uint), to_uint),
    function("double", &[Int], Is(Double), to_double),
    function("double", &[Uint], Is(Double), to_double),
    function("double", &[Double], Is(Double), to_double),
    function("double", &[TEXT], Is(Double), to_double),
    function("string", &[TEXT], STRING, |a| a.values[0].read()),
    function("string", &[Bool], STRING, to_string),
    function("string", &[Int], STRING, to_string),
    function("string", &[Uint], STRING, to_string),
    function("string", &[Double], STRING, to_string),
    function("string", &[Bytes], STRING, to_string),
    function("string", &[Duration], STRING, to_string),
    function("string", &[Timestamp], STRING, to_string),
    function("string", &[Kind::Ip], STRING, to_string),
    function("string", &[Kind::Cidr], STRING, to_string),
    function("optional.none", &[], Is(Optional), |_| Ok(Value::Optional(None))),
    function("optional.of", &[Dyn], OptionalOfSame, |a| Ok(Value::optional(Some(a.values[0].clone())))),
    function("optional.ofNonZeroValue", &[Dyn], OptionalOfSame, |a| {
        Ok(Value::optional(Some(a.values[0].clone()).filter(|value| !is_zero(value))))
    }),
    method("hasValue", &[Optional], BOOL, |a| Ok(matches!(a.values[0], Value::Optional(Some(_))).into())),
    method("value", &[Optional], Element, |a| match &a.values[0] {
        Value::Optional(Some(inner)) => inner.read(),
        _ => Err(Error::failed("value() is called on an empty optional")),
    }),
    // The evaluator calls these two only for an empty receiver.
    method("or", &[Optional, Optional], Same, |a| a.values[1].read()),
    method("orValue", &[Optional, Dyn], Element, |a| a.values[1].read()),
];

fn size<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    Ok(Value::count(match &arguments.values[0] {
        Value::String(text) => text.chars().count(),
        other => other.extent(),
    }))
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::Duration(0) => true,
        Value::String(_) | Value::Bytes(_) | Value::List(..) | Value::Map(_) => value.extent() == 0,
        _ => value.whole() == Some(0),
    }
}

fn to_bool<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    go::boolean(arguments.text(0)?).map(Value::Bool).ok_or(NOT_CONVERTIBLE)
}

fn to_whole(value: &Value) -> Option<i128> {
    match value {
        Value::Double(number) => Value::Double(number.trunc()).whole(),
        Value::String(text) => text.parse().ok(),
        Value::Duration(nanoseconds) => Some((*nanoseconds).into()),
        Value::Timestamp(time) => Some(time.timestamp().into()),
        other => other.whole(),
    }
}

fn to_int<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    to_whole(&arguments.values[0]).and_then(|number| number.try_into().ok()).map(Value::Int).ok_or(NOT_CONVERTIBLE)
}

fn to_uint<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    to_whole(&arguments.values[0]).and_then(|number| number.try_into().ok()).map(Value::Uint).ok_or(NOT_CONVERTIBLE)
}

fn to_double<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let number = match &arguments.values[0] {
        Value::Double(number) => Some(*number),
        Value::String(text) => text.parse().ok(),
        other => other.whole().map(|number| number as f64),
    };
    number.map(Value::Double).ok_or(NOT_CONVERTIBLE)
}

fn to_string<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    Ok(Value::computed(&scalar_text(&arguments.values[0])?))
}

/// What `string(value)` gives.
pub(super) fn scalar_text(value: &Value) -> Result<String, Error> {
    Ok(match value {
        Value::String(text) => text.to_string(),
        Value::Bool(value) => value.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Uint(number) => number.to_string(),
        Value::Double(number) => go::shortest_float(*number, 21),
        Value::Bytes(bytes) => str::from_utf8(bytes).map_err(|_| NOT_CONVERTIBLE)?.to_owned(),
        Value::Duration(nanoseconds) => format!("{}s", *nanoseconds as f64 / 1e9),
        Value::Timestamp(time) => time.to_rfc3339_opts(SecondsFormat::AutoSi, true),
        Value::Ip(address) => address.to_string(),
        Value::Cidr(network) => network.to_string(),
        _ => return Err(Error::WRONG_TYPE),
    })
}
