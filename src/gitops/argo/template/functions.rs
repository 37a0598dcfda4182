//! The functions of Go, Sprig and Argo CD that are known, and how Go prints and tests a value.

use serde_json::{Map, Value};

use super::MAX_TEXT_BYTES;

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(value) => !value,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
    }
}

pub fn sorted(map: &Map<String, Value>) -> impl Iterator<Item = (&str, &Value)> {
    let mut entries: Vec<_> = map.iter().map(|(key, value)| (key.as_str(), value)).collect();
    entries.sort_unstable_by_key(|(key, _)| *key);
    entries.into_iter()
}

/// As `%v` does.
pub fn print(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", joined(items, " ", print)),
        Value::Object(map) => {
            let entries: Vec<_> = sorted(map).map(|(key, value)| format!("{key}:{}", print(value))).collect();
            format!("map[{}]", entries.join(" "))
        }
        other => other.to_string(),
    }
}

/// Argo CD's way to make text a DNS name.
pub fn normalize(text: &str) -> String {
    let name = text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    name[..name.len().min(253)].trim_matches(['-', '.']).into()
}

fn joined(items: &[Value], separator: &str, show: impl Fn(&Value) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}

/// `None` if the function, or its meaning for these arguments, is not known.
pub fn call(name: &str, arguments: &[Value]) -> Option<Value> {
    use Value::{Array, Bool, Null, Object, String as Text};
    let fits = |count: usize, bytes: usize| (count.saturating_mul(bytes) <= MAX_TEXT_BYTES).then_some(());
    Some(match (name, arguments) {
        ("not" | "empty", [value]) => is_empty(value).into(),
        ("eq", [first, others @ ..]) => others.contains(first).into(),
        ("ne", [a, b]) => (a != b).into(),
        ("default", [fallback, value]) => if is_empty(value) { fallback } else { value }.clone(),
        ("coalesce", values) => values.iter().find(|value| !is_empty(value)).cloned().unwrap_or_default(),
        ("ternary", [a, b, Bool(condition)]) => if *condition { a } else { b }.clone(),

        ("index", [collection, steps @ ..]) => steps.iter().try_fold(collection, step)?.clone(),
        ("dig", [keys @ .., fallback, map @ Object(_)]) => {
            keys.iter().try_fold(map, |map, key| map.get(key.as_str()?)).unwrap_or(fallback).clone()
        }
        ("get", [Object(map), Text(key)]) => map.get(key).cloned().unwrap_or("".into()),
        ("hasKey", [Object(map), Text(key)]) => map.contains_key(key).into(),
        ("has", [item, Array(items)]) => items.contains(item).into(),
        ("list", items) => items.into(),
        ("dict", pairs) => pairs.as_chunks().0.iter().map(|[key, value]| (print(key), value.clone())).collect(),
        ("first", [Array(items)]) => items.first().cloned().unwrap_or_default(),
        ("last", [Array(items)]) => items.last().cloned().unwrap_or_default(),
        ("len", [Array(items)]) => items.len().into(),
        ("len", [Object(map)]) => map.len().into(),
        ("len", [Text(text)]) => text.len().into(),
        ("join", [Text(separator), Array(items)]) => {
            fits(items.len(), separator.len()).map(|()| joined(items, separator, print))?.into()
        }
        ("splitList", [Text(separator), Text(text)]) if !separator.is_empty() => text.split(separator).collect(),

        ("toString", [value]) => print(value).into(),
        ("toJson", [value]) => value.to_string().into(),
        ("toYaml", [value]) => serde_yaml::to_string(value).ok()?.trim_end_matches('\n').into(),
        ("quote" | "squote", [Null]) => "".into(),
        ("quote", [value]) => Text(print(value)).to_string().into(),
        ("squote", [value]) => format!("'{}'", print(value)).into(),
        ("print", texts) if texts.iter().all(Value::is_string) => joined(texts, "", print).into(),
        ("printf", [Text(format), values @ ..]) => printf(format, values)?.into(),

        ("lower", [Text(text)]) => text.to_lowercase().into(),
        ("upper", [Text(text)]) => text.to_uppercase().into(),
        ("trim", [Text(text)]) => text.trim().into(),
        ("normalize", [Text(text)]) => normalize(text).into(),
        ("base", [Text(path)]) => path.rsplit('/').find(|step| !step.is_empty())?.into(),
        ("dir", [Text(path)]) => path.rsplit_once('/').map_or(".", |(folder, _)| folder).into(),
        ("trimPrefix", [Text(prefix), Text(text)]) => text.strip_prefix(prefix).unwrap_or(text).into(),
        ("trimSuffix", [Text(suffix), Text(text)]) => text.strip_suffix(suffix).unwrap_or(text).into(),
        ("trimAll", [Text(set), Text(text)]) => text.trim_matches(|c| set.contains(c)).into(),
        ("hasPrefix", [Text(prefix), Text(text)]) => text.starts_with(prefix).into(),
        ("hasSuffix", [Text(suffix), Text(text)]) => text.ends_with(suffix).into(),
        ("contains", [Text(part), Text(text)]) => text.contains(part).into(),
        ("replace", [Text(old), Text(new), Text(text)]) => {
            fits(text.matches(old).count(), new.len()).map(|()| text.replace(old, new))?.into()
        }
        ("trunc", [length, Text(text)]) => text.get(..text.len().min(length.as_u64()?.try_into().ok()?))?.into(),
        ("indent" | "nindent", [width, Text(text)]) => {
            let width = width.as_u64()?.try_into().ok()?;
            fits(text.lines().count() + 1, width)?;
            let indented = format!("\n{text}").replace('\n', &format!("\n{}", " ".repeat(width)));
            indented[usize::from(name == "indent")..].into()
        }
        _ => return None,
    })
}

fn step<'a>(collection: &'a Value, step: &Value) -> Option<&'a Value> {
    match (collection, step) {
        (Value::Object(map), Value::String(key)) => Some(map.get(key).unwrap_or(&Value::Null)),
        _ => collection.as_array()?.get(usize::try_from(step.as_u64()?).ok()?),
    }
}

/// Verbs without flags or widths.
fn printf(format: &str, values: &[Value]) -> Option<String> {
    let (mut out, mut values, mut characters) = (String::new(), values.iter(), format.chars());
    while let Some(character) = characters.next() {
        match (character, (character == '%').then(|| characters.next()).flatten()) {
            ('%', Some('%')) | (_, None) => out.push(character),
            (_, Some('s' | 'v' | 'd' | 't')) => out.push_str(&print(values.next()?)),
            _ => return None,
        }
    }
    Some(out)
}
