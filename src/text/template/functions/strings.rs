//! Functions on text. Where they can, they keep each piece's origin.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::call::{Call, integer};
use crate::text::syntax::go_regex::{self, Pattern};
use crate::text::template::print;
use crate::text::trace::{Data, Text, Value};

pub fn apply(call: &Call<'_>) -> Option<Value> {
    formatting(call).map(Value::from).or_else(|| {
        let (subject, options) = call.arguments.split_last()?;
        let subject = subject.as_text()?;
        cutting(call, options, subject).map(Value::from).or_else(|| reading(call, options, subject))
    })
}

/// Functions that take values of any type.
fn formatting(call: &Call<'_>) -> Option<Text> {
    let given = || call.arguments.iter().filter(|value| !value.is_nil()).map(|value| call.text(value));
    Some(match (call.name, call.arguments) {
        ("printf", [format, arguments @ ..]) => print::printf(format.as_text()?, arguments, &call.at),
        ("print" | "toString", all) => {
            let mut text = Text::default();
            for (position, value) in all.iter().enumerate() {
                let is_apart = position > 0 && value.as_text().is_none() && all[position - 1].as_text().is_none();
                text.push_filler(if is_apart { " " } else { "" });
                text.append(&call.text(value));
            }
            text
        }
        ("println", all) => print::surrounded(&Text::joined(all.iter().map(|value| call.text(value)), " "), "", "\n"),
        ("quote" | "squote", [value]) if value.is_nil() => print::action(value, &call.at),
        ("quote", _) => Text::joined(given().map(|text| print::quoted(&text, '"')), " "),
        ("squote", _) => Text::joined(given().map(|text| print::surrounded(&text, "'", "'")), " "),
        ("cat", _) => Text::joined(given(), " "),
        ("join", [separator, list]) if list.is_list() => {
            call.allow_size(list.len(), separator.len())?;
            let items = list.items().into_iter().filter(|item| !item.is_nil());
            Text::joined(items.map(|item| call.text(&item)), separator.as_str())
        }
        ("join", [_, value]) => print::action(value, &call.at),
        ("toYaml" | "toYamlPretty", [value]) => print::to_yaml(value),
        ("toJson" | "toRawJson", [value]) => print::to_json(value),
        ("toPrettyJson", [value]) => print::to_pretty_json(value),
        ("AsConfig", [files]) => {
            let entries = files.entries().into_iter();
            print::to_yaml(&Value::map(entries.map(|(path, file)| (base_name(&path).to_owned(), file))))
        }
        ("indent" | "nindent", [width, value]) => {
            let (width, text) = (usize::try_from(integer(width)).ok()?, call.text(value));
            call.allow_size(text.as_str().lines().count() + 1, width / 8)?;
            print::surrounded(&print::indented(&text, width), if call.name == "nindent" { "\n" } else { "" }, "")
        }
        _ => return None,
    })
}

/// Functions from text to text.
fn cutting(call: &Call<'_>, options: &[Value], text: &Text) -> Option<Text> {
    let string = text.as_str();
    let bound = |offset: i64| string.floor_char_boundary(offset.max(0) as usize);
    Some(match (call.name, options) {
        ("trim", []) => text.part_at(string.trim()),
        ("trimAll", [set]) => {
            call.pay_for_pairs(string.len(), 1 + set.len() / 64)?;
            text.part_at(string.trim_matches(|letter| set.as_str().contains(letter)))
        }
        ("trimPrefix", [prefix]) => text.part_at(string.strip_prefix(prefix.as_str()).unwrap_or(string)),
        ("trimSuffix", [suffix]) => text.part_at(string.strip_suffix(suffix.as_str()).unwrap_or(string)),
        ("base", []) => text.part_at(base_name(string.trim_end_matches('/'))),
        ("dir", []) => string.rsplit_once('/').map_or_else(|| text.rewritten("."), |(folder, _)| text.part_at(folder)),
        ("trunc", [count]) => match integer(count) {
            count @ 0.. => text.part(0..bound(count)),
            count => text.part(bound(string.len() as i64 + count)..string.len()),
        },
        ("substr", [start, end]) => {
            let end = if integer(end) < 0 { string.len() } else { bound(integer(end)) };
            text.part(bound(integer(start)).min(end)..end)
        }
        ("replace", [old, new]) if old.as_text().is_some() => {
            let found = || string.match_indices(old.as_str()).map(|(at, old)| at..at + old.len());
            call.allow_size(found().count(), new.len())?;
            text.splice(found().map(|range| (range.clone(), text.part(range).rewritten(new.as_str()))))
        }
        ("repeat", [count]) => {
            let count = usize::try_from(integer(count)).ok()?;
            call.allow_size(count, string.len()).map(|()| text.rewritten(string.repeat(count)))?
        }
        ("upper", []) => piecewise(text, str::to_uppercase),
        ("lower", []) => piecewise(text, str::to_lowercase),
        ("nospace", []) => piecewise(text, |piece| piece.replace(char::is_whitespace, "")),
        ("b64enc", []) => text.rewritten(BASE64_STANDARD.encode(string)),
        ("b64dec", []) => text.rewritten(String::from_utf8(BASE64_STANDARD.decode(string).ok()?).ok()?),
        _ => return None,
    })
}

/// Functions from text to something else.
fn reading(call: &Call<'_>, options: &[Value], text: &Text) -> Option<Value> {
    let string = text.as_str();
    let flag = |flag: bool| call.computed(Data::Bool(flag));
    Some(match (call.name, options) {
        ("contains", [part]) => flag(string.contains(part.as_str())),
        ("hasPrefix", [part]) => flag(string.starts_with(part.as_str())),
        ("hasSuffix", [part]) => flag(string.ends_with(part.as_str())),
        ("splitList" | "split", [separator]) => {
            call.allow_size(string.matches(separator.as_str()).count(), 8)?;
            let parts: Vec<Value> = string.split(separator.as_str()).map(|part| text.part_at(part).into()).collect();
            call.budget.spend(parts.len()).ok()?;
            match call.name {
                "split" => Value::map(parts.into_iter().enumerate().map(|(index, part)| (format!("_{index}"), part))),
                _ => Value::list(parts),
            }
        }
        ("fromYaml" | "fromJson", []) => {
            parse(call, text)?.into_iter().find(Value::is_map).unwrap_or_else(Value::empty_map)
        }
        ("fromYamlArray" | "fromJsonArray", []) => {
            Value::list(parse(call, text)?.first().map(Value::items).unwrap_or_default())
        }
        _ => return None,
    })
}

/// The documents in a text. They are paid for by the node, since aliases make many from few bytes.
fn parse(call: &Call<'_>, text: &Text) -> Option<Vec<Value>> {
    let documents = Value::parse(text);
    documents.iter().try_for_each(|document| document.pay_for_walk(call.budget)).ok()?;
    call.budget.spend(text.len()).ok().map(|()| documents)
}

pub fn apply_regex(call: &Call<'_>) -> Option<Value> {
    let (name, [pattern, subject, options @ ..]) = (call.name.strip_prefix("regex")?, call.arguments) else {
        return None;
    };
    let text = subject.as_text()?;
    let string = text.as_str();
    let pattern = Pattern::computed(pattern.as_text()?.as_str(), call.budget).ok()?;
    pattern.pay_for_search(string, call.budget).ok()?;
    let regex = pattern.regex().ok()?;
    // Splitting and replacing call this too, to pay for their matches.
    let find_all = |limit| go_regex::find_all(regex, string, limit, call.budget).ok();
    let part = |part: &str| Value::from(text.part_at(part));
    let limit = |count: &Value| usize::try_from(integer(count)).unwrap_or(usize::MAX);
    call.allow_size(string.len(), options.first().map_or(0, Value::len))?;
    Some(match (name, options) {
        ("Match", []) => call.computed(Data::Bool(regex.is_match(string))),
        ("Find", []) => part(regex.find(string).map_or(&string[..0], |found| found.as_str())),
        ("FindAll", [count]) => Value::list(find_all(limit(count))?.into_iter().map(part)),
        ("Split", [count]) => {
            find_all(limit(count))?;
            Value::list(regex.splitn(string, limit(count)).map(part))
        }
        ("ReplaceAll" | "ReplaceAllLiteral", [new]) => {
            call.budget.spend(find_all(usize::MAX)?.len() * (8 + regex.captures_len())).ok()?;
            let edits = regex.captures_iter(string).map(|groups| {
                let mut expanded = String::new();
                match name {
                    "ReplaceAll" => groups.expand(new.as_str(), &mut expanded),
                    _ => expanded.push_str(new.as_str()),
                }
                let range = groups.get_match().range();
                (range.clone(), text.part(range).rewritten(expanded))
            });
            text.splice(edits).into()
        }
        _ => return None,
    })
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn piecewise(text: &Text, change: impl Fn(&str) -> String) -> Text {
    let mut changed = Text::default();
    for (piece, origin) in text.pieces(0..text.len()) {
        changed.push(&change(piece), origin.derived());
    }
    changed
}
