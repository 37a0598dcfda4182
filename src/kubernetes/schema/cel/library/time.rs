//! Durations and timestamps.

use chrono::{DateTime, Datelike, FixedOffset, Timelike};

use super::overload::Returns::Is;
use super::overload::{Arguments, INT, Overload, TEXT, function, method};
use crate::kubernetes::schema::cel::value::Kind::{Duration, Int, Timestamp};
use crate::kubernetes::schema::cel::value::{Error, Outcome, Value};
use crate::text::syntax::go;

const NOT_A_TIME: Error = Error::failed("a value is not an RFC 3339 time");

/// Each getter of a timestamp, with and without a time zone.
macro_rules! with_getters {
    ([$($other:expr,)*], $($name:literal => $part:expr,)*) => {
        &[$($other,)* $(
            method($name, &[Timestamp], INT, |a| part(a, $part)),
            method($name, &[Timestamp, TEXT], INT, |a| part(a, $part)),
        )*]
    };
}

pub(super) const ALL: &[Overload] = with_getters!(
    [
        function("duration", &[Duration], Is(Duration), |a| a.values[0].read()),
        function("duration", &[TEXT], Is(Duration), |a| {
            go::duration(a.text(0)?).map(Value::Duration).ok_or(Error::failed("a value is not a duration"))
        }),
        function("timestamp", &[Timestamp], Is(Timestamp), |a| a.values[0].read()),
        function("timestamp", &[TEXT], Is(Timestamp), |a| {
            DateTime::parse_from_rfc3339(a.text(0)?).map(Value::Timestamp).map_err(|_| NOT_A_TIME)
        }),
        function("timestamp", &[Int], Is(Timestamp), |a| {
            let time = a.int(0).and_then(|seconds| DateTime::from_timestamp(seconds, 0));
            time.map(|time| Value::Timestamp(time.into())).ok_or(Error::OVERFLOW)
        }),
        method("getHours", &[Duration], INT, |a| in_units(a, 3_600_000_000_000)),
        method("getMinutes", &[Duration], INT, |a| in_units(a, 60_000_000_000)),
        method("getSeconds", &[Duration], INT, |a| in_units(a, 1_000_000_000)),
        method("getMilliseconds", &[Duration], INT, |a| in_units(a, 1_000_000)),
    ],
    "getFullYear" => |time| time.year().unsigned_abs(),
    "getMonth" => Datelike::month0,
    "getDate" => Datelike::day,
    "getDayOfMonth" => Datelike::day0,
    "getDayOfYear" => Datelike::ordinal0,
    "getDayOfWeek" => |time| time.weekday().num_days_from_sunday(),
    "getHours" => Timelike::hour,
    "getMinutes" => Timelike::minute,
    "getSeconds" => Timelike::second,
    "getMilliseconds" => DateTime::timestamp_subsec_millis,
);

fn in_units<'a>(arguments: &Arguments<'a, '_>, unit: i64) -> Outcome<'a> {
    let Value::Duration(nanoseconds) = arguments.values[0] else { return Err(Error::WRONG_TYPE) };
    Ok(Value::Int(nanoseconds / unit))
}

fn part<'a>(arguments: &Arguments<'a, '_>, get: fn(&DateTime<FixedOffset>) -> u32) -> Outcome<'a> {
    let Value::Timestamp(time) = arguments.values[0] else { return Err(Error::WRONG_TYPE) };
    let zone = match arguments.values.get(1).map_or(Ok("UTC"), Value::to_str)? {
        "UTC" => "+00:00",
        other => other,
    };
    let zone = zone.parse::<FixedOffset>().map_err(|_| Error::unknown("it names a time zone"))?;
    Ok(Value::Int(get(&time.with_timezone(&zone)).into()))
}
