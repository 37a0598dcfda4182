//! Quantities, semantic versions and named formats.

use std::cmp::Ordering;
use std::rc::Rc;

use semver::Version;

use super::overload::Returns::Is;
use super::overload::{Arguments, BOOL, INT, Overload, TEXT, function, method};
use crate::kubernetes::schema::cel::value::Kind::{self, Bool, Double, Format, Int, Optional, Semver};
use crate::kubernetes::schema::cel::value::{Error, Outcome, Value};
use crate::kubernetes::schema::formats;
use crate::text::syntax::names;
use crate::text::syntax::quantity::Quantity;

const QUANTITY: Kind = Kind::Quantity;

/// The table of formats, and a function `format.NAME()` for each.
macro_rules! with_formats {
    ([$($other:expr,)*], $($name:literal => $test:expr,)*) => {
        const FORMATS: &[(&str, fn(&str) -> bool)] = &[$(($name, $test),)*];

        pub(super) const ALL: &[Overload] = &[
            $($other,)*
            $(function(concat!("format.", $name), &[], Is(Format), |_| Ok(Value::Format($name))).since(32),)*
        ];
    };
}

with_formats!(
    [
        function("quantity", &[TEXT], Is(QUANTITY), |a| {
            Quantity::parse(a.text(0)?).map(Value::Quantity).ok_or(Error::failed("a value is not a quantity"))
        }),
        function("isQuantity", &[TEXT], BOOL, |a| Ok(Quantity::parse(a.text(0)?).is_some().into())),
        function("sign", &[QUANTITY], INT, |a| Ok(Value::Int(quantity(a, 0)?.cmp(&Quantity::ZERO) as i64))),
        method("isInteger", &[QUANTITY], BOOL, |a| Ok(quantity(a, 0)?.as_int().is_some().into())),
        method("asInteger", &[QUANTITY], INT, |a| {
            quantity(a, 0)?.as_int().map(Value::Int).ok_or(Error::failed("a quantity is not an integer"))
        }),
        method("asApproximateFloat", &[QUANTITY], Is(Double), |a| Ok(Value::Double(quantity(a, 0)?.as_float()))),
        method("add", &[QUANTITY, QUANTITY], Is(QUANTITY), add),
        method("add", &[QUANTITY, Int], Is(QUANTITY), add),
        method("sub", &[QUANTITY, QUANTITY], Is(QUANTITY), subtract),
        method("sub", &[QUANTITY, Int], Is(QUANTITY), subtract),
        method("isLessThan", &[QUANTITY, QUANTITY], BOOL, |a| Ok(compare(a)?.is_lt().into())),
        method("isGreaterThan", &[QUANTITY, QUANTITY], BOOL, |a| Ok(compare(a)?.is_gt().into())),
        method("compareTo", &[QUANTITY, QUANTITY], INT, |a| Ok(Value::Int(compare(a)? as i64))),
        function("semver", &[TEXT], Is(Semver), to_semver).since(34),
        function("semver", &[TEXT, Bool], Is(Semver), to_semver).since(34),
        function("isSemver", &[TEXT], BOOL, |a| Ok(to_semver(a).is_ok().into())).since(34),
        function("isSemver", &[TEXT, Bool], BOOL, |a| Ok(to_semver(a).is_ok().into())).since(34),
        method("major", &[Semver], INT, |a| version_part(a, |version| version.major)),
        method("minor", &[Semver], INT, |a| version_part(a, |version| version.minor)),
        method("patch", &[Semver], INT, |a| version_part(a, |version| version.patch)),
        method("isLessThan", &[Semver, Semver], BOOL, |a| Ok(compare(a)?.is_lt().into())),
        method("isGreaterThan", &[Semver, Semver], BOOL, |a| Ok(compare(a)?.is_gt().into())),
        method("compareTo", &[Semver, Semver], INT, |a| Ok(Value::Int(compare(a)? as i64))),
        function("format.named", &[TEXT], Is(Optional), named_format).since(32),
        method("validate", &[Format, TEXT], Is(Optional), validate),
    ],
    "dns1123Label" => |text| names::dns_label(text).is_ok(),
    "dns1123Subdomain" => |text| names::dns_subdomain(text).is_ok(),
    "dns1035Label" => |text| names::dns_1035_label(text).is_ok(),
    "dns1123LabelPrefix" => |text| names::dns_label(&completed(text)).is_ok(),
    "dns1123SubdomainPrefix" => |text| names::dns_subdomain(&completed(text)).is_ok(),
    "dns1035LabelPrefix" => |text| names::dns_1035_label(&completed(text)).is_ok(),
    "qualifiedName" => |text| names::qualified_name(text).is_ok(),
    "labelValue" => |text| names::label_value(text).is_ok(),
    "uri" => formats::is_uri,
    "uuid" => formats::is_uuid,
    "byte" => formats::is_base64,
    "date" => |text| formats::date(text).is_some(),
    "datetime" => formats::is_date_time,
);

fn quantity(arguments: &Arguments, position: usize) -> Result<Quantity, Error> {
    match arguments.values[position] {
        Value::Quantity(quantity) => Ok(quantity),
        Value::Int(number) => Ok(Quantity::from_int(number)),
        _ => Err(Error::WRONG_TYPE),
    }
}

fn add<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    Ok(Value::Quantity(quantity(arguments, 0)? + quantity(arguments, 1)?))
}

fn subtract<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    Ok(Value::Quantity(quantity(arguments, 0)? - quantity(arguments, 1)?))
}

fn compare(arguments: &Arguments) -> Result<Ordering, Error> {
    match arguments.values {
        [Value::Semver(left), Value::Semver(right)] => Ok(left.cmp_precedence(right)),
        _ => Ok(quantity(arguments, 0)?.cmp(&quantity(arguments, 1)?)),
    }
}

fn to_semver<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let text = arguments.text(0)?;
    let is_lenient = matches!(arguments.values.get(1), Some(Value::Bool(true)));
    let version = if is_lenient { Version::parse(&normalized(text)) } else { Version::parse(text) };
    Ok(Value::Semver(Rc::new(version.map_err(|_| Error::failed("a value is not a semantic version"))?)))
}

/// A version without its `v` and leading zeros, and with all three numbers.
fn normalized(version: &str) -> String {
    let parts = version.strip_prefix('v').unwrap_or(version).splitn(3, '.').chain(["0", "0"]).take(3);
    let parts = parts.map(|part| {
        let digits = part.bytes().take_while(u8::is_ascii_digit).count();
        &part[part.bytes().take(digits.saturating_sub(1)).take_while(|&digit| digit == b'0').count()..]
    });
    let is_short_with_suffix = version.matches('.').count() < 2 && version.contains(['-', '+']);
    if is_short_with_suffix { String::new() } else { parts.collect::<Vec<_>>().join(".") }
}

fn version_part<'a>(arguments: &Arguments<'a, '_>, part: fn(&Version) -> u64) -> Outcome<'a> {
    let Value::Semver(version) = &arguments.values[0] else { return Err(Error::WRONG_TYPE) };
    part(version).try_into().map(Value::Int).map_err(|_| Error::OVERFLOW)
}

/// A name that starts with the prefix, which may end in a dash.
fn completed(prefix: &str) -> String {
    let stem = prefix.strip_suffix('-').filter(|stem| !stem.is_empty());
    stem.map_or_else(|| prefix.to_owned(), |stem| format!("{stem}a"))
}

fn named_format<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let wanted = arguments.text(0)?;
    Ok(Value::optional(FORMATS.iter().find(|(name, _)| *name == wanted).map(|(name, _)| Value::Format(name))))
}

/// Nothing for valid text, and otherwise a list of complaints.
fn validate<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let (Value::Format(format), text) = (&arguments.values[0], arguments.text(1)?) else {
        return Err(Error::WRONG_TYPE);
    };
    let is_valid = FORMATS.iter().any(|(name, test)| name == format && test(text));
    Ok(Value::optional((!is_valid).then(|| Value::list([Value::computed(&format!("not a valid {format}"))]))))
}
