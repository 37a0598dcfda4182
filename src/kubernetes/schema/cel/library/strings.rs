//! Functions on text, regular expressions among them. Positions count characters, not bytes.

use regex::Regex;

use super::overload::Returns::ListOf;
use super::overload::{Arguments, BOOL, INT, Overload, STRING, TEXT, function, method};
use super::printf;
use crate::kubernetes::schema::cel::value::Kind::{Int, List};
use crate::kubernetes::schema::cel::value::{Error, Outcome, Value};
use crate::text::syntax::go_regex::{self, Pattern};

pub(super) const ALL: &[Overload] = &[
    method("contains", &[TEXT, TEXT], BOOL, |a| Ok(a.text(0)?.contains(a.text(1)?).into())),
    method("startsWith", &[TEXT, TEXT], BOOL, |a| Ok(a.text(0)?.starts_with(a.text(1)?).into())),
    method("endsWith", &[TEXT, TEXT], BOOL, |a| Ok(a.text(0)?.ends_with(a.text(1)?).into())),
    method("lowerAscii", &[TEXT], STRING, |a| Ok(Value::computed(&a.text(0)?.to_ascii_lowercase()))),
    method("upperAscii", &[TEXT], STRING, |a| Ok(Value::computed(&a.text(0)?.to_ascii_uppercase()))),
    method("trim", &[TEXT], STRING, |a| Ok(Value::computed(a.text(0)?.trim()))),
    method("charAt", &[TEXT, Int], STRING, char_at),
    method("indexOf", &[TEXT, TEXT], INT, index_of),
    method("indexOf", &[TEXT, TEXT, Int], INT, index_of),
    method("lastIndexOf", &[TEXT, TEXT], INT, last_index_of),
    method("lastIndexOf", &[TEXT, TEXT, Int], INT, last_index_of),
    method("substring", &[TEXT, Int], STRING, substring),
    method("substring", &[TEXT, Int, Int], STRING, substring),
    method("replace", &[TEXT, TEXT, TEXT], STRING, replace),
    method("replace", &[TEXT, TEXT, TEXT, Int], STRING, replace),
    method("split", &[TEXT, TEXT], ListOf(TEXT), split),
    method("split", &[TEXT, TEXT, Int], ListOf(TEXT), split),
    method("join", &[List], STRING, join),
    method("join", &[List, TEXT], STRING, join),
    method("format", &[TEXT, List], STRING, printf::format).since(30),
    function("strings.quote", &[TEXT], STRING, |a| Ok(Value::computed(&printf::quoted(a.text(0)?, a.budget)?)))
        .since(30),
    function("matches", &[TEXT, TEXT], BOOL, matches),
    method("matches", &[TEXT, TEXT], BOOL, matches),
    method("find", &[TEXT, TEXT], STRING, find),
    method("findAll", &[TEXT, TEXT], ListOf(TEXT), find_all),
    method("findAll", &[TEXT, TEXT, Int], ListOf(TEXT), find_all),
];

/// The byte at which a character starts; the end of the text for a position past it.
fn offset(text: &str, position: usize) -> usize {
    text.char_indices().nth(position).map_or(text.len(), |(offset, _)| offset)
}

/// An optional count, where a negative one means no limit.
fn limit(arguments: &Arguments, position: usize) -> usize {
    arguments.int(position).and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX)
}

fn found_at<'a>(text: &str, offset: Option<usize>) -> Value<'a> {
    offset.map_or(Value::Int(-1), |offset| Value::count(text[..offset].chars().count()))
}

fn char_at<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let text = arguments.text(0)?;
    let position = arguments.position(1, text.chars().count())?.unwrap_or(0);
    Ok(Value::computed(&text[offset(text, position)..offset(text, position + 1)]))
}

fn index_of<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let text = arguments.text(0)?;
    let start = offset(text, arguments.position(2, usize::MAX)?.unwrap_or(0));
    Ok(found_at(text, text[start..].find(arguments.text(1)?).map(|found| start + found)))
}

fn last_index_of<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let (text, wanted) = (arguments.text(0)?, arguments.text(1)?);
    let end = match arguments.position(2, usize::MAX)? {
        Some(start) if start >= text.chars().count() && !wanted.is_empty() => return Ok(Value::Int(-1)),
        Some(start) => offset(text, start.saturating_add(wanted.chars().count())),
        None => text.len(),
    };
    Ok(found_at(text, text[..end].rfind(wanted)))
}

fn substring<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let text = arguments.text(0)?;
    let length = text.chars().count();
    let end = arguments.position(2, length)?.unwrap_or(length);
    let start = arguments.position(1, end)?.unwrap_or(0);
    Ok(Value::computed(&text[offset(text, start)..offset(text, end)]))
}

fn replace<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let (text, old, new) = (arguments.text(0)?, arguments.text(1)?, arguments.text(2)?);
    let count = text.matches(old).take(limit(arguments, 3)).count();
    arguments.budget.spend_bytes(count.saturating_mul(8 + new.len()))?;
    Ok(Value::computed(&text.replacen(old, new, count)))
}

fn split<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let (text, separator, limit) = (arguments.text(0)?, arguments.text(1)?, limit(arguments, 2));
    arguments.budget.spend(text.matches(separator).count())?;
    if !separator.is_empty() {
        return Ok(Value::list(text.splitn(limit, separator).map(Value::computed)));
    }
    // Go splits between characters, without the empty ends that Rust gives.
    let pieces = text.splitn(limit.saturating_add(1), separator).filter(|piece| !piece.is_empty() && limit > 0);
    Ok(Value::list(pieces.map(Value::computed)))
}

fn join<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    let separator = arguments.values.get(1).map_or(Ok(""), Value::to_str)?;
    let pieces = arguments.list(0)?.iter().map(Value::to_str).collect::<Result<Vec<_>, _>>()?;
    arguments.budget.spend_bytes(pieces.iter().map(|piece| piece.len() + separator.len()).sum())?;
    Ok(Value::computed(&pieces.join(separator)))
}

/// Runs the pattern in the second argument on the text in the first.
fn search<'a>(arguments: &Arguments<'a, '_>, run: impl FnOnce(&Regex, &str) -> Outcome<'a>) -> Outcome<'a> {
    let (text, source) = (arguments.text(0)?, arguments.text(1)?);
    let pattern = match arguments.literal {
        Some(literal) => Pattern::literal(literal, arguments.budget)?,
        None => Pattern::computed(source, arguments.budget)?.into(),
    };
    pattern.pay_for_search(text, arguments.budget)?;
    match pattern.regex() {
        Ok(regex) => run(regex, text),
        Err(error @ go_regex::Error::Invalid(_)) => Err(Error::Failed(format!("a pattern is invalid: {error}").into())),
        Err(error) => Err(Error::Unknown(error.to_string().into())),
    }
}

fn matches<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    search(arguments, |regex, text| Ok(regex.is_match(text).into()))
}

fn find<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    search(arguments, |regex, text| Ok(Value::computed(regex.find(text).map_or("", |found| found.as_str()))))
}

fn find_all<'a>(arguments: &Arguments<'a, '_>) -> Outcome<'a> {
    search(arguments, |regex, text| {
        let found = go_regex::find_all(regex, text, limit(arguments, 2), arguments.budget)?;
        Ok(Value::list(found.into_iter().map(Value::computed)))
    })
}
