//! What the readers of pipelines take from YAML alike.

use std::collections::BTreeMap;

use crate::plan::deployers::scripts::callers::has_deploy_command;
use crate::plan::deployers::scripts::machine::{Entry, Machine, Script};
use crate::plan::deployers::scripts::unknown::Line;
use crate::text::yaml::{self, Document, Node};

/// A larger matrix is read with its first rows.
pub const MAX_ROWS: usize = 64;

/// The values of one row of a matrix, or the arguments of a call.
pub type Row = BTreeMap<String, String>;

pub fn line_of(node: Node<'_>) -> Line {
    let source = node.document().source();
    Line { source: source.clone(), number: source.line_of(node.span().start) }
}

pub fn entry(job: Node<'_>, tool: &'static str, name: &str, row: &Row) -> Entry {
    let values = row.values().filter(|value| value.len() <= 24).take(3).map(String::as_str);
    let label = [name].into_iter().chain(values).collect::<Vec<_>>().join(" ");
    Entry {
        line: line_of(job.key().unwrap_or(job)),
        tool,
        label,
        is_started_by_hand: false,
        is_direct: has_deploy_command(job.document().text()),
    }
}

/// Where the text of a string stands.
pub fn script_at(node: Node<'_>) -> Script {
    let (mut start, is_block) = (line_of(node), node.written().starts_with(['|', '>']));
    start.number += usize::from(is_block);
    Script { start, keeps_lines: node.written().starts_with('|') }
}

pub fn entries<'a>(node: Option<Node<'a>>) -> impl Iterator<Item = (&'a str, Node<'a>)> {
    node.into_iter().flat_map(Node::entries)
}

/// The items of a list, or a single value as a list of one.
pub fn one_or_more<'a>(node: Option<Node<'a>>) -> Vec<Node<'a>> {
    node.map_or_else(Vec::new, |node| if node.is_list() { node.items().collect() } else { vec![node] })
}

/// A single value as text. A null is empty.
pub fn text_of(node: Node<'_>) -> &str {
    if node.is_null() || node.is_map() || node.is_list() { "" } else { node.spelling() }
}

/// Every combination of one value for each key. A value that is a map gives dotted keys.
pub fn rows<'a>(axes: impl Iterator<Item = (&'a str, Node<'a>)>) -> Vec<Row> {
    let mut rows = vec![Row::new()];
    for (key, values) in axes {
        let values = one_or_more(Some(values));
        let with = |row: &Row, value| row.clone().into_iter().chain(flattened(key, value)).collect();
        rows = rows.iter().flat_map(|row| values.iter().map(move |value| with(row, *value))).take(MAX_ROWS).collect();
    }
    rows
}

pub fn flattened(key: &str, value: Node<'_>) -> Row {
    if !value.is_map() {
        return Row::from([(key.into(), text_of(value).into())]);
    }
    value.entries().flat_map(|(name, inner)| flattened(&format!("{key}.{name}"), inner)).collect()
}

impl Machine<'_> {
    /// A YAML file of the repository that the step depends on.
    pub(super) fn document_at(&mut self, path: &str) -> Option<Document> {
        let source = self.source_at(path)?;
        self.reading.inputs.insert(self.real(path));
        self.budget.spend(source.text().len() / 64).ok()?;
        yaml::parse(&source).ok()
    }

    /// Replaces each span between two delimiters.
    pub(super) fn interpolate(
        &mut self,
        text: &str,
        (open, close): (&str, &str),
        value_of: &mut dyn FnMut(&mut Self, &str) -> Option<String>,
    ) -> String {
        let (mut out, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once(open)
            && let Some((inner, later)) = after.split_once(close)
            && self.budget.spend_bytes(inner.len()).and(self.budget.allow_size(out.len())).is_ok()
        {
            out += before;
            match value_of(self, inner.trim()) {
                Some(value) => (out, rest) = (out + &value, later),
                None => (out, rest) = (out + open, after),
            }
        }
        out + rest
    }
}
