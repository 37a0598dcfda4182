//! `'%s has %d'.format([name, count])`.

use super::conversions::scalar_text;
use super::overload::Arguments;
use crate::kubernetes::schema::cel::value::{Error, Outcome, Value};
use crate::text::budget::Budget;

const UNSUPPORTED: Error = Error::unknown("kubevet does not have one of its format clauses");
/// More digits than a double has.
const MAX_PRECISION: usize = 100;

pub(super) fn format<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let mut values = arguments.list(1)?.iter();
    let mut rest = arguments.text(0)?;
    let mut out = String::new();
    while let Some((literal, clause)) = rest.split_once('%') {
        out.push_str(literal);
        let (precision, clause) = clause.split_at(clause.find(|c: char| c != '.' && !c.is_ascii_digit()).unwrap_or(0));
        let precision = precision.trim_start_matches('.').parse().unwrap_or(6).min(MAX_PRECISION);
        let verb;
        (verb, rest) = clause.split_at_checked(1).ok_or(UNSUPPORTED)?;
        if verb == "%" {
            out.push('%');
        } else {
            let value = values.next().ok_or(Error::failed("format() has too few values"))?;
            out.push_str(&formatted(verb, precision, value, arguments.budget)?);
        }
    }
    out.push_str(rest);
    Ok(Value::computed(&out))
}

fn formatted(verb: &str, precision: usize, value: &Value, budget: &Budget) -> Result<String, Error> {
    Ok(match (verb, value, value.whole().filter(|&number| number >= 0)) {
        ("s", ..) | ("d", Value::Int(_) | Value::Uint(_), _) => shown(value, budget)?,
        ("f", Value::Double(number), _) => format!("{number:.precision$}"),
        ("x", _, Some(number)) => format!("{number:x}"),
        ("X", _, Some(number)) => format!("{number:X}"),
        ("o", _, Some(number)) => format!("{number:o}"),
        ("b", _, Some(number)) => format!("{number:b}"),
        _ => return Err(UNSUPPORTED),
    })
}

/// `%s`, which quotes the strings inside a list or map.
fn shown(value: &Value, budget: &Budget) -> Result<String, Error> {
    budget.spend_bytes(value.extent())?;
    let inner =
        |value: &Value| if let Value::String(text) = value { quoted(text, budget) } else { shown(value, budget) };
    Ok(match value {
        Value::Null => "null".to_owned(),
        Value::List(items, _) => format!("[{}]", items.iter().map(inner).collect::<Result<Vec<_>, _>>()?.join(", ")),
        Value::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| Ok(format!("{}:{}", inner(&key.into())?, inner(value)?)));
            format!("{{{}}}", entries.collect::<Result<Vec<_>, Error>>()?.join(", "))
        }
        scalar => scalar_text(scalar).map_err(|_| UNSUPPORTED)?,
    })
}

pub(super) fn quoted(text: &str, budget: &Budget) -> Result<String, Error> {
    const SPECIAL: &str = "\x07\x08\x0c\n\r\t\x0b\\\"";
    const LETTERS: &[u8] = b"abfnrtv\\\"";
    budget.spend(text.len() / 2)?;
    let mut out = String::from('"');
    for character in text.chars() {
        match SPECIAL.find(character) {
            Some(position) => out.extend(['\\', LETTERS[position].into()]),
            None => out.push(character),
        }
    }
    Ok(out + "\"")
}
