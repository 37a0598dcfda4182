//! Values as text: as Go formats them, and as YAML and JSON.

use crate::text::syntax::go;
use crate::text::trace::{Data, Fit, Layer, Origin, Text, Value};
use crate::text::yaml;

/// What `{{ value }}` prints. Helm erases Go's `<no value>`.
pub fn action(value: &Value, at: &Origin) -> Text {
    if value.is_nil() { Text::new("", value.origin.clone()) } else { display(value, at) }
}

/// Go's `%v`. `at` is the call that formats it.
pub fn display(value: &Value, at: &Origin) -> Text {
    let scalar = |string: String| Text::new(string, value.origin.derived());
    match &value.data {
        Data::Nil => misprint("<nil>", value, at),
        Data::Bool(flag) => scalar(flag.to_string()),
        Data::Int(number) => scalar(number.to_string()),
        // Go turns to an exponent from a million on.
        Data::Float(number) => scalar(go::shortest_float(*number, 6)),
        Data::Str(text) => Text::clone(text),
        Data::Unknown => Text::new("unknown", value.origin.clone().fitting(Fit::Unknown)),
        Data::List(_) => {
            let items: Vec<_> = value.items().iter().map(|item| display(item, at).as_str().to_owned()).collect();
            misprint(&format!("[{}]", items.join(" ")), value, at)
        }
        Data::Map(_) => {
            let entry = |(key, value): &(String, Value)| format!("{key}:{}", display(value, at).as_str());
            misprint(&format!("map[{}]", value.entries().iter().map(entry).collect::<Vec<_>>().join(" ")), value, at)
        }
    }
}

/// Text for a value that the call cannot format. With a chart's own values that is the call's fault,
/// unless a number or a flag stands where a string is expected.
fn misprint(string: &str, value: &Value, at: &Origin) -> Text {
    let set = value.whole();
    let is_unquoted = set.layer == Layer::Default && !value.is_nil() && string.starts_with("%!s");
    let origin = if set.layer == Layer::Override || is_unquoted {
        set.through(at.written.as_ref(), "formatted here")
    } else {
        at.clone().through(set.written.as_ref(), "the value is set here")
    };
    Text::new(string, origin)
}

pub fn type_name(value: &Value) -> &'static str {
    match value.data {
        Data::Nil => "<nil>",
        Data::Bool(_) => "bool",
        Data::Int(_) => "int",
        Data::Float(_) => "float64",
        Data::Str(_) | Data::Unknown => "string",
        Data::List(_) => "[]interface {}",
        Data::Map(_) => "map[string]interface {}",
    }
}

pub fn printf(format: &Text, arguments: &[Value], at: &Origin) -> Text {
    let (mut edits, mut arguments, mut done) = (Vec::new(), arguments.iter(), 0);
    while let Some(start) = format.as_str()[done..].find('%').map(|offset| done + offset) {
        let rest = &format.as_str()[start + 1..];
        let Some((flags, verb)) = rest.char_indices().find(|(_, letter)| !"+-# .0123456789".contains(*letter)) else {
            break;
        };
        done = start + 1 + flags + verb.len_utf8();
        let here = || format.suspect(start..done).derived();
        let text = match (verb != '%').then(|| arguments.next()) {
            None => Text::new("%", here()),
            Some(None) => Text::new(format!("%!{verb}(MISSING)"), here()),
            Some(Some(value)) if flags > 0 => Text::new("0", value.whole().fitting(Fit::Unknown)),
            Some(Some(value)) => formatted(verb, value, at),
        };
        edits.push((start..done, text));
    }
    let mut text = format.splice(edits);
    let extra: Vec<_> = arguments.map(|value| typed(value, at)).collect();
    if !extra.is_empty() {
        text.push(&format!("%!(EXTRA {})", extra.join(", ")), at.clone());
    }
    text
}

fn formatted(verb: char, value: &Value, at: &Origin) -> Text {
    match (verb, &value.data) {
        ('q', Data::Str(text)) => quoted(text, '"'),
        ('f', Data::Float(number)) => Text::new(format!("{number:.6}"), value.whole()),
        ('v', _) | ('s', Data::Str(_)) | ('d', Data::Int(_)) | ('g', Data::Float(_)) | ('t', Data::Bool(_)) => {
            display(value, at)
        }
        (_, Data::Unknown | Data::List(_) | Data::Map(_)) => display(value, at),
        _ => misprint(&format!("%!{verb}({})", typed(value, at)), value, at),
    }
}

fn typed(value: &Value, at: &Origin) -> String {
    if value.is_nil() { "<nil>".into() } else { format!("{}={}", type_name(value), display(value, at).as_str()) }
}

pub fn surrounded(text: &Text, before: &str, after: &str) -> Text {
    let mut whole = Text::default();
    whole.push_filler(before);
    whole.append(text);
    whole.push_filler(after);
    whole
}

/// In YAML's single or double quotes; the latter are Go's and JSON's too.
pub fn quoted(text: &Text, quote: char) -> Text {
    let escapes = text.as_str().char_indices().filter_map(|(at, letter)| {
        let escape = match (quote, letter) {
            ('\'', '\'') => "''".into(),
            ('"', '"' | '\\' | '\n' | '\t' | '\r') => letter.escape_default().to_string(),
            ('"', _) if letter.is_ascii_control() => format!("\\u{:04x}", u32::from(letter)),
            _ => return None,
        };
        Some((at..at + 1, Text::new(escape, text.suspect(at..at + 1).derived())))
    });
    let quote = quote.to_string();
    surrounded(&text.splice(escapes), &quote, &quote)
}

pub fn indented(text: &Text, width: usize) -> Text {
    let line_break = Text::new(format!("\n{}", " ".repeat(width)), Origin::default());
    let breaks = text.as_str().match_indices('\n').map(|(at, _)| (at..at + 1, line_break.clone()));
    surrounded(&text.splice(breaks), &line_break.as_str()[1..], "")
}

/// It starts with an empty piece that stands for the value as a whole.
pub fn to_yaml(value: &Value) -> Text {
    let mut text = Text::new("", value.whole().fitting(Fit::Opening));
    write_yaml(value, 0, &mut text);
    text
}

fn write_yaml(value: &Value, indent: usize, out: &mut Text) {
    let new_line = |indent: usize| format!("\n{}", " ".repeat(indent));
    match &value.data {
        Data::Map(_) if value.is_true() => {
            for (position, (key, child)) in value.entries().into_iter().enumerate() {
                out.push_filler(&if position > 0 { new_line(indent) } else { String::new() });
                out.append(&yaml_string(&child.key_text(key), None));
                let inner = if child.is_list() { indent } else { indent + 2 };
                let is_block = child.is_true() && (child.is_map() || child.is_list());
                out.push_filler(&format!(":{}", if is_block { new_line(inner) } else { " ".into() }));
                write_yaml(&child, inner, out);
            }
        }
        Data::List(_) if value.is_true() => {
            for (position, child) in value.items().iter().enumerate() {
                out.push_filler(&if position > 0 { new_line(indent) } else { String::new() });
                out.push("- ", child.whole());
                write_yaml(child, indent + 2, out);
            }
        }
        Data::Str(text) => out.append(&yaml_string(text, Some(indent.max(2)))),
        _ => write_json(value, out),
    }
}

/// `block` is the indentation for the lines of a block scalar, where one may stand.
fn yaml_string(text: &Text, block: Option<usize>) -> Text {
    let string = text.as_str();
    if string.contains('\n') {
        let fits_a_block = !string.starts_with([' ', '\n']) && !string.contains(" \n");
        let (Some(indent), true) = (block, fits_a_block) else { return quoted(text, '"') };
        let body = string.strip_suffix('\n');
        let header = body.map_or("|-\n", |body| if body.ends_with('\n') { "|+\n" } else { "|\n" });
        return surrounded(&indented(&text.part_at(body.unwrap_or(string)), indent), header, "");
    }
    let is_word = string.starts_with(char::is_alphabetic)
        && string.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_' | '.' | '/'));
    if is_word && matches!(yaml::resolve(string), yaml::Value::Str(_)) {
        return text.clone();
    }
    match yaml::parse_str(string).as_ref().map(|document| document.root().value()) {
        Ok(yaml::Value::Str(read)) if read == string => text.clone(),
        Ok(yaml::Value::Str(_) | yaml::Value::List | yaml::Value::Map) | Err(_) => quoted(text, '\''),
        Ok(_) => quoted(text, '"'),
    }
}

/// Indented by two spaces. Each piece keeps its origin.
pub fn to_pretty_json(value: &Value) -> Text {
    let compact = to_json(value);
    let (mut edits, mut depth, mut is_quoted, mut is_escaped) = (Vec::new(), 0usize, false, false);
    let bytes = compact.as_str().as_bytes();
    for (at, &byte) in bytes.iter().enumerate() {
        let (place, indent) = match byte {
            _ if std::mem::take(&mut is_escaped) => continue,
            b'"' | b'\\' => {
                (is_quoted, is_escaped) = (is_quoted != (byte == b'"'), byte == b'\\');
                continue;
            }
            _ if is_quoted => continue,
            b':' => (at + 1, None),
            b',' => (at + 1, Some(depth)),
            b'{' | b'[' if !matches!(bytes.get(at + 1), Some(b'}' | b']')) => (at + 1, Some(depth + 1)),
            b'}' | b']' if !matches!(bytes[at - 1], b'{' | b'[') => (at, Some(depth.saturating_sub(1))),
            _ => continue,
        };
        depth = indent.unwrap_or(depth);
        let mut space = Text::default();
        space.push_filler(&indent.map_or(" ".into(), |depth| format!("\n{}", "  ".repeat(depth))));
        edits.push((place..place, space));
    }
    compact.splice(edits)
}

pub fn to_json(value: &Value) -> Text {
    let mut text = Text::default();
    write_json(value, &mut text);
    text
}

fn write_json(value: &Value, out: &mut Text) {
    match &value.data {
        Data::Nil => out.push("null", value.origin.clone()),
        Data::Float(number) => out.push(&number.to_string(), value.origin.derived()),
        Data::Str(text) => out.append(&quoted(text, '"')),
        Data::List(_) => {
            out.push("[", value.whole());
            for (position, item) in value.items().iter().enumerate() {
                out.push_filler(if position > 0 { "," } else { "" });
                write_json(item, out);
            }
            out.push_filler("]");
        }
        Data::Map(_) => {
            out.push("{", value.whole());
            for (position, (key, child)) in value.entries().into_iter().enumerate() {
                out.push_filler(if position > 0 { "," } else { "" });
                out.append(&quoted(&child.key_text(key), '"'));
                out.push_filler(":");
                write_json(&child, out);
            }
            out.push_filler("}");
        }
        Data::Bool(_) | Data::Int(_) | Data::Unknown => out.append(&display(value, &value.origin)),
    }
}

pub fn as_json(value: &Value) -> serde_json::Value {
    serde_json::from_str(to_json(value).as_str()).unwrap_or_default()
}
