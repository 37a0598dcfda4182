//! The shape of a file that a Go program reads strictly, as tables, and the walk that holds a file to them.

use rustc_hash::FxHashSet;

use crate::checks::Cursor;
use crate::common::model::{Fault, Help, Rule, Severity, Suggestion};
use crate::text::syntax::suggest::nearest;
use crate::text::syntax::url::Url;
use crate::text::syntax::{go_regex, promql};
use crate::text::yaml::{Node, Value};

pub enum Shape {
    Any,
    /// Any scalar.
    Text,
    Bool,
    Int,
    /// As Prometheus writes them: `1h30m`.
    Duration,
    /// With `http` or `https`, and a host.
    HttpUrl,
    Regex,
    /// One of these words, in any case.
    Word(&'static str),
    /// What the text must be, and whether it is.
    Code(&'static str, fn(&str) -> bool),
    List(&'static Shape),
    /// Any keys.
    Map(&'static Shape),
    Fields(&'static Record),
}

/// In these tables, names have spaces between them.
pub struct Record {
    pub fields: &'static [(&'static str, Shape)],
    /// Its fields stand beside those of this one.
    pub inline: Option<&'static Record>,
    /// One name of each entry must be set.
    pub required: &'static [&'static str],
    /// At most one name of each entry may be set.
    pub exclusive: &'static [&'static str],
    /// New releases seldom add a field here, so an unknown one is worth a warning.
    pub is_closed: bool,
    pub across: fn(&Program, Cursor<'_>),
}

pub const CLOSED: Record =
    Record { fields: &[], inline: None, required: &[], exclusive: &[], is_closed: true, across: |_, _| {} };
pub const OPEN: Record = Record { is_closed: false, ..CLOSED };
pub const TEXTS: Shape = Shape::List(&Shape::Text);
pub const LABELS: Shape = Shape::Map(&Shape::Text);

/// Who reads the file.
pub struct Program {
    pub rule: &'static Rule,
    pub consequence: &'static str,
}

impl Record {
    fn all_fields(&self) -> impl Iterator<Item = (&'static str, &'static Shape)> {
        let records = std::iter::successors(Some(self), |record| record.inline);
        records.flat_map(|it| it.fields).flat_map(|(names, shape)| names.split(' ').map(move |name| (name, shape)))
    }
}

/// Whether a later step, such as an init container, is likely to fill the value in.
pub fn is_unfilled(node: Node<'_>) -> bool {
    let text = node.as_str().unwrap_or(node.written());
    let is_shouted = text.contains('_') && !text.contains(|it: char| it.is_lowercase());
    let is_variable = text.contains("${") || text.contains("$(") || (text.starts_with('$') && text.len() > 1);
    if node.is_map() || node.is_list() {
        return text.starts_with("{{");
    }
    is_shouted
        || is_variable
        || text.contains("{{")
        || ["<", "%", "@", "ENC[", "ref+", "op://", "vault:"].iter().any(|it| text.starts_with(it))
}

impl Program {
    pub fn fault(&self, problem: impl AsRef<str>, help: impl Into<Help>) -> Fault {
        Fault::new(self.rule, format!("{}; {}", problem.as_ref(), self.consequence)).help(help)
    }

    pub fn check(&self, root: Cursor<'_>, record: &'static Record) {
        for key in root.object().document().repeated_keys() {
            let holder = key.parent().and_then(|map| map.get(key.spelling())).unwrap_or(key);
            root.to(holder).report(self.fault("the key is written twice", "remove one").on_key());
        }
        self.value(root, &Shape::Fields(record));
    }

    /// Reports each name that an earlier one repeats, and gives the names.
    pub fn distinct<'a>(&self, names: impl Iterator<Item = Cursor<'a>>, what: &str) -> FxHashSet<&'a str> {
        let mut seen = FxHashSet::default();
        for name in names {
            if name.node().is_some_and(|node| !seen.insert(node.spelling()) && !node.spelling().is_empty()) {
                name.report(
                    self.fault(format!("a second {what} is called {}", name.shown()), "rename it, or join the two"),
                );
            }
        }
        seen
    }

    fn value(&self, field: Cursor<'_>, shape: &Shape) {
        let Some(node) = field.node().filter(|node| !is_unfilled(*node)) else { return };
        let (is_scalar, text) = (!node.is_map() && !node.is_list(), node.spelling());
        let (fits, expected) = match shape {
            Shape::Any => return,
            Shape::List(item) if node.is_list() => return field.items().for_each(|it| self.value(it, item)),
            Shape::Map(entry) if node.is_map() => return field.entries().for_each(|(_, it)| self.value(it, entry)),
            Shape::Fields(record) if node.is_map() => return self.record(field, node, record),
            Shape::List(_) => (false, "a list".into()),
            Shape::Map(_) | Shape::Fields(_) => (false, "a map".into()),
            Shape::Text => (is_scalar, "a string".into()),
            Shape::Bool => (node.as_bool().is_some(), "true or false, without quotes".into()),
            Shape::Int => (matches!(node.value(), Value::Int(_) | Value::Float(_)), "a number, without quotes".into()),
            Shape::Duration => (promql::duration(text).is_some(), "a duration such as 1h30m".into()),
            Shape::HttpUrl => (is_scalar && is_http_url(text), "a URL with http or https".into()),
            Shape::Regex => (is_scalar && is_regex(text), "a regular expression of Go".into()),
            Shape::Word(words) => (
                words.split(' ').any(|word| word.eq_ignore_ascii_case(text)),
                format!("one of {}", words.replace(' ', ", ")),
            ),
            Shape::Code(what, holds) => (is_scalar && holds(text), (*what).to_owned()),
        };
        if !fits {
            let name = if field.is_secret() { "the field" } else { field.name() };
            field.report(self.fault(format!("{name:.80} cannot be {}", field.shown()), format!("write {expected}")));
        }
    }

    fn record<'a>(&self, field: Cursor<'a>, node: Node<'a>, record: &'static Record) {
        let mut has_unknown = false;
        for (key, child) in node.entries() {
            match record.all_fields().find(|(name, _)| *name == key) {
                Some((_, shape)) => self.value(field.to(child), shape),
                None => has_unknown |= self.unknown(field.to(child), key, record),
            }
        }
        let set = |names: &'static str| names.split(' ').filter(move |name| !field.at(name).is_zero());
        for record in std::iter::successors(Some(record), |record| record.inline) {
            for names in record.required.iter().filter(|names| !has_unknown && set(names).next().is_none()) {
                field.report(self.fault(format!("`{}` is not set", names.replace(' ', "` or `")), "set it"));
            }
            for names in record.exclusive {
                if let [first, second, ..] = set(names).collect::<Vec<_>>()[..] {
                    field
                        .at(second)
                        .report(self.fault(format!("both `{first}` and `{second}` are set"), "remove one").on_key());
                }
            }
            (record.across)(self, field);
        }
    }

    /// Says whether it has reported the key.
    fn unknown(&self, field: Cursor<'_>, key: &str, record: &Record) -> bool {
        let names = || record.all_fields().map(|(name, _)| name);
        let squeezed = |name: &str| name.replace(['-', '_'], "").to_lowercase();
        let meant = nearest(key, names()).or_else(|| names().find(|name| squeezed(name) == squeezed(key)));
        if (meant.is_none() && !record.is_closed) || key.contains(['$', '{']) {
            return false;
        }
        let problem = if field.is_secret() {
            "a field is not known".into()
        } else {
            format!("there is no field `{key:.80}` here")
        };
        let help =
            Help::either(meant.map(Suggestion::rename_key), "look at its indentation; or a newer release may know it");
        let severity = if meant.is_some() && record.is_closed { self.rule.severity } else { Severity::Warning };
        field.report(self.fault(problem, help).severity(severity).on_key());
        true
    }
}

fn is_http_url(text: &str) -> bool {
    let has_scheme = ["http://", "https://"]
        .iter()
        .any(|it| text.get(..it.len()).is_some_and(|start| start.eq_ignore_ascii_case(it)));
    has_scheme && Url::parse(text).is_some_and(|url| !url.hostname().is_empty() || !url.port().is_empty())
}

pub fn is_regex(text: &str) -> bool {
    !matches!(go_regex::check(&format!("^(?:{text})$")), Err(go_regex::Error::Invalid(_)))
}
