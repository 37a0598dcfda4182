//! Finds secrets by where they stand: below a key such as `password`, in a Secret at any depth, in a URL, and in the
//! YAML or the `NAME=value` within a string.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_yaml::Value;

use super::keys::{Secrecy, may_tell};
use super::mask::{HIDDEN, hide_ranges};
use crate::common::model::Object;
use crate::text::path::FieldPath;
use crate::text::source::Source;
use crate::text::syntax::login;
use crate::text::yaml::{self, Node};

/// How many times YAML within a string is read within another string.
const MAX_NESTING: usize = 3;

/// Whether the value of a field is, or holds, a secret.
pub fn is_secret_field(object: &Object, field: &FieldPath) -> bool {
    let (node, steps) = object.root().nearest(field.steps());
    object.is_secret(field) || (steps == field.steps().len() && !in_scalar(node, secrecy_of(node), 0).is_empty())
}

/// Visits each secret at or below a node.
pub(super) fn each_secret(node: Node<'_>, visit: &mut dyn FnMut(&str)) {
    walk(node, secrecy_of(node), &mut |scalar, secrecy| {
        in_scalar(scalar, secrecy, 0).into_iter().for_each(|range| visit(&scalar.spelling()[range]));
    });
}

/// A copy of a node without its secrets. A string keeps its number of lines, unless all of it is secret.
pub(super) fn redacted(node: Node<'_>) -> Value {
    fn copy(node: Node<'_>, secrecy: Secrecy) -> Value {
        if node.is_map() {
            let entries = node.entries().map(|(key, value)| (key.into(), copy(value, secrecy_in(node, key, secrecy))));
            return Value::Mapping(entries.collect());
        }
        if node.is_list() {
            return Value::Sequence(items_of(node, secrecy).map(|(item, secrecy)| copy(item, secrecy)).collect());
        }
        match in_scalar(node, secrecy, 0) {
            ranges if ranges.is_empty() => serde_yaml::to_value(node).expect("a JSON value is valid YAML"),
            _ if secrecy >= Secrecy::Password => HIDDEN.into(),
            ranges => hide_ranges(node.spelling(), by_line(node.spelling(), ranges)).as_ref().into(),
        }
    }
    copy(node, secrecy_of(node))
}

/// Whether a line of a file holds a secret, by its own words.
pub(super) fn is_in_line(line: &str) -> bool {
    !in_text(line, MAX_NESTING).is_empty()
}

/// A sentence without the password of a URL or of a `NAME=value`. It is for the log, which knows no values yet.
pub fn without_passwords(sentence: &str) -> Cow<'_, str> {
    let mut found = in_assignments(sentence);
    found.retain(|range| sentence[..range.start].trim_end_matches(['"', '\'']).ends_with('='));
    hide_ranges(sentence, [found, login::passwords_in(sentence)].concat())
}

fn secrecy_of(node: Node<'_>) -> Secrecy {
    let Some(parent) = node.parent() else { return Secrecy::Public };
    match node.key() {
        Some(key) if parent.is_map() => secrecy_in(parent, key.spelling(), secrecy_of(parent)),
        // A List may have thousands of items, and no flag holds for those.
        _ if node.is_map() => secrecy_of(parent),
        _ => items_of(parent, secrecy_of(parent))
            .find(|(item, _)| item.id() == node.id())
            .map_or(Secrecy::Public, |it| it.1),
    }
}

/// The items of a list that has this secrecy, each with its own. In a list of arguments, a flag holds for the next item.
fn items_of(list: Node<'_>, secrecy: Secrecy) -> impl Iterator<Item = (Node<'_>, Secrecy)> {
    let mut of_flag = Secrecy::Public;
    list.items().map(move |item| {
        let flag = item.as_str().and_then(|text| text.strip_prefix("--"));
        let own = if flag.is_some() { secrecy } else { secrecy.max(of_flag) };
        of_flag =
            flag.filter(|flag| !flag.contains(['=', ' '])).map_or(Secrecy::Public, |flag| Secrecy::Public.below(flag));
        (item, own)
    })
}

/// That of the value under `key`. The other keys of the map may say more than that one does.
fn secrecy_in(map: Node<'_>, key: &str, of_map: Secrecy) -> Secrecy {
    let has = |keys: &[&str]| keys.iter().any(|key| map.get(key).is_some());
    match key {
        _ if of_map == Secrecy::Data => of_map,
        "data" if map.str_at("kind").eq_ignore_ascii_case("Secret") => Secrecy::Data,
        // A variable of a container, or a parameter of Argo CD.
        "value" if has(&["name"]) => of_map.below(map.str_at("name")).max(of_map),
        // A JSON patch.
        "value" if has(&["op"]) => map.str_at("path").split('/').fold(of_map, Secrecy::below),
        "secretKey" if has(&["remoteRef", "secretName", "existingSecret"]) => Secrecy::Possible,
        // A schema describes fields, and holds no values.
        _ if has(&["type"]) && (has(&["description"]) || has(&["properties"])) => Secrecy::Public,
        _ => of_map.below(key),
    }
}

fn walk<'a>(node: Node<'a>, secrecy: Secrecy, visit: &mut dyn FnMut(Node<'a>, Secrecy)) {
    items_of(node, secrecy).for_each(|(item, secrecy)| walk(item, secrecy, visit));
    node.entries().for_each(|(key, value)| walk(value, secrecy_in(node, key, secrecy), visit));
    if !node.is_map() && !node.is_list() {
        visit(node, secrecy);
    }
}

/// The secret parts of a string or a number. Any other node has none.
fn in_scalar(node: Node<'_>, secrecy: Secrecy, nesting: usize) -> Vec<Range<usize>> {
    if node.is_map() || node.is_list() || node.is_null() || node.as_bool().is_some() {
        return Vec::new();
    }
    let text = node.spelling();
    if secrecy.hides(text.trim()) { Vec::from_iter(Some(0..text.len())) } else { in_text(text, nesting) }
}

fn in_text(text: &str, nesting: usize) -> Vec<Range<usize>> {
    let mut found = [login::passwords_in(text), by_form(text)].concat();
    if !text.contains([':', '=', ' ']) || !may_tell(text) {
        return found;
    }
    let is_document = text.trim().contains('\n') || text.trim_start().starts_with(['{', '[']);
    let in_yaml = if is_document && nesting < MAX_NESTING { in_documents(text, nesting + 1) } else { None };
    found.extend(in_yaml.unwrap_or_else(|| in_lines(text)));
    found
}

/// What is a secret under any key.
fn by_form(text: &str) -> Vec<Range<usize>> {
    static FORMS: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.+?)(?:-----END|$)",
            r"\b(?:Bearer|Basic) ([A-Za-z0-9._~+/=-]{16,})",
            // The address of a database, as Go's drivers write it.
            r"[A-Za-z0-9_]:([^\s@]+)@(?:tcp|unix)\(",
            r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9/_-]+)",
            r"(?i:<[a-z_.-]*(?:password|token|apikey)>)([^<]+)<",
        ];
        Regex::new(&format!("(?:{})", forms.join(")|(?:"))).expect("the pattern is valid")
    });
    if !text.contains([' ', ':', '<']) {
        return Vec::new();
    }
    let secrets = FORMS.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    secrets.filter(|secret| Secrecy::Password.hides(secret.as_str())).map(|secret| secret.range()).collect()
}

/// `None` unless the text is YAML that holds maps or lists.
fn in_documents(text: &str, nesting: usize) -> Option<Vec<Range<usize>>> {
    let (source, mut found) = (Source::generated(text), Vec::new());
    for document in yaml::documents(&source) {
        let document = document.ok().filter(|it| it.root().is_map() || it.root().is_list() || it.root().is_null())?;
        // As in an INI file, whose first line is a list to YAML.
        if document.dropped_text().is_some() {
            return None;
        }
        walk(document.root(), Secrecy::Public, &mut |scalar, secrecy| {
            let span = scalar.span().range();
            for range in in_scalar(scalar, secrecy, nesting) {
                let secret = &scalar.spelling()[range];
                let written = scalar.written().match_indices(secret).map(|(at, _)| span.start + at);
                let before = found.len();
                found.extend(written.map(|start| start..start + secret.len()));
                // It is written with escapes, or over several lines.
                if found.len() == before {
                    found.push(span.clone());
                }
            }
        });
    }
    // Comments and repeated keys are not in the tree.
    found.extend(in_assignments(text).into_iter().filter(|range| {
        let line_start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        text[line_start..range.start].contains('#')
    }));
    (source.text() == text).then_some(found)
}

/// For text that does not parse, such as a template or an INI file. A key holds for the lines that are indented below it.
fn in_lines(text: &str) -> Vec<Range<usize>> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^([ \t-]*)(?:(?:export )?["']?([\w./-]+)["']?[ \t]*(?:=|:(?:[ \t]|$)))?[ \t]*(.*?)[\s,]*$"#)
            .expect("the pattern is valid")
    });
    let is_secret_kind = text.contains("kind: Secret");
    let (mut found, mut above, mut name, mut start) = (in_assignments(text), Vec::<(usize, Secrecy)>::new(), "", 0);
    for line in text.split('\n') {
        if let Some(entry) = ENTRY.captures(line).filter(|_| !line.trim().is_empty() && !line.trim().starts_with("{{"))
        {
            let (indent, value) = (entry[1].len(), entry.get(3).expect("the group always matches"));
            while above.pop_if(|(outer, _)| *outer >= indent).is_some() {}
            let outer = above.last().map_or(Secrecy::Public, |(_, secrecy)| *secrecy);
            let secrecy = match entry.get(2).map(|key| key.as_str()) {
                None => outer,
                Some("data") if is_secret_kind => Secrecy::Data,
                Some("value") => outer.below(name).max(outer),
                Some(key) => outer.below(key),
            };
            let bare = value.as_str().trim_matches(['"', '\'']);
            if entry.get(2).is_some_and(|key| key.as_str() == "name") {
                name = bare;
            }
            if bare.trim_matches(['|', '>', '-', '+', '{', '[', '}', ']']).is_empty() {
                above.push((indent, secrecy));
            } else if secrecy.hides(bare) {
                let at = start + value.start() + value.as_str().find(bare).unwrap_or_default();
                found.push(at..at + bare.len());
            }
        }
        start += line.len() + 1;
    }
    found
}

/// `NAME=value`, `name: value` and `--name value` anywhere in a line.
fn in_assignments(text: &str) -> Vec<Range<usize>> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([\w.-]+)["']?[ \t]*(?:=|:[ \t"'])[ \t]*|--([\w-]+)[ \t]+"#).expect("the pattern is valid")
    });
    let mut found = Vec::new();
    for assignment in KEY.captures_iter(text) {
        let key = assignment.get(1).or(assignment.get(2)).map_or("", |key| key.as_str());
        let (secrecy, end) = (Secrecy::Public.below(key), assignment.get_match().end());
        let start = end + usize::from(text[end..].starts_with(['"', '\'']));
        let rest = &text[start..];
        let value = match text[..start].chars().next_back() {
            _ if secrecy == Secrecy::Public || ["{{", "${", "$("].iter().any(|it| rest.starts_with(it)) => continue,
            Some(quote @ ('"' | '\'')) => rest.split([quote, '\n']).next(),
            _ if rest.starts_with(['{', '[', '-', '|', '>']) => continue,
            // In a program, only a literal is a secret. A reviewer must see the code.
            _ if ["const ", "let ", "var "].iter().any(|it| text[..assignment.get_match().start()].ends_with(it)) => {
                continue;
            }
            _ => rest.split(char::is_whitespace).next().map(|word| word.trim_end_matches([',', ';', '}', '"', '\''])),
        };
        let value = value.unwrap_or_default();
        if secrecy.hides(value) {
            found.push(start..start + value.len());
        }
    }
    found
}

/// Cuts ranges at the ends of lines, and leaves the indentation out of them.
fn by_line(text: &str, ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    for range in ranges {
        let mut start = range.start;
        for line in text[range].split('\n') {
            if !line.trim().is_empty() {
                pieces.push(start + line.len() - line.trim_start().len()..start + line.len());
            }
            start += line.len() + 1;
        }
    }
    pieces
}
