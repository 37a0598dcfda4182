//! The files of CI services: which jobs there are, and what each step's shell is given.

mod actions;
mod azure;
mod circleci;
mod expression;
mod github;
mod gitlab;
mod jenkins;
mod listed;

use std::collections::BTreeMap;

use super::explore::{Entry, Explorer};
use super::machine::{Machine, Script};
use super::unknown::Line;
use super::workspace::{file_name, is_yaml};
use super::{Callers, StepFile, has_deploy_command};
use crate::text::yaml::{self, Document, Node};

/// A larger matrix is read with its first rows.
const MAX_ROWS: usize = 64;

/// The values of one row of a matrix, or the arguments of a call.
type Row = BTreeMap<String, String>;

/// Whether a path from the root is that of a file with steps, or of one that such a file may call.
pub(super) fn is_pipeline(name: &str) -> bool {
    let is_in_folder =
        [".github/", ".gitea/", ".forgejo/", ".circleci/", ".gitlab/"].iter().any(|it| name.starts_with(it));
    let is_named = name.contains("gitlab-ci") || file_name(name).starts_with("action.") || is_of_azure(name);
    is_jenkinsfile(name) || (is_yaml(name) && (is_in_folder || is_named || listed::service(name).is_some()))
}

fn is_jenkinsfile(name: &str) -> bool {
    file_name(name).starts_with("Jenkinsfile")
}

fn is_of_azure(name: &str) -> bool {
    name.contains("azure-pipeline") || [".azuredevops/", ".azure/", ".pipelines/"].iter().any(|it| name.starts_with(it))
}

pub(super) fn read(explorer: &mut Explorer<'_>, file: &StepFile, callers: &Callers) {
    if is_jenkinsfile(&file.name) {
        return jenkins::read(explorer, file);
    }
    let Some(document) = is_yaml(&file.name).then(|| yaml::parse(&file.source).ok()).flatten() else { return };
    if file.name.split('/').nth(1) == Some("workflows") && document.root().get("jobs").is_some() {
        github::read(explorer, document.root(), callers);
    } else if file.name.starts_with(".circleci/") {
        circleci::read(explorer, document.root(), callers);
    } else if file.name.starts_with(".gitlab-ci.y") {
        gitlab::read(explorer, document, callers);
    } else if is_of_azure(&file.name) {
        azure::read(explorer, document.root());
    } else if let Some(tool) = listed::service(&file.name) {
        listed::read(explorer, document.root(), tool);
    }
}

fn line_of(node: Node<'_>) -> Line {
    let source = node.document().source();
    Line { source: source.clone(), number: source.line_of(node.span().start) }
}

fn entry(job: Node<'_>, tool: &'static str, name: &str, row: &Row) -> Entry {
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
fn script_at(node: Node<'_>) -> Script {
    let (mut start, is_block) = (line_of(node), node.written().starts_with(['|', '>']));
    start.number += usize::from(is_block);
    Script { start, keeps_lines: node.written().starts_with('|') }
}

fn entries<'a>(node: Option<Node<'a>>) -> impl Iterator<Item = (&'a str, Node<'a>)> {
    node.into_iter().flat_map(Node::entries)
}

/// The items of a list, or a single value as a list of one.
fn one_or_more<'a>(node: Option<Node<'a>>) -> Vec<Node<'a>> {
    node.map_or_else(Vec::new, |node| if node.is_list() { node.items().collect() } else { vec![node] })
}

/// A single value as text. A null is empty.
fn text_of(node: Node<'_>) -> &str {
    if node.is_null() || node.is_map() || node.is_list() { "" } else { node.spelling() }
}

/// Every combination of one value for each key. A value that is a map gives dotted keys.
fn rows<'a>(axes: impl Iterator<Item = (&'a str, Node<'a>)>) -> Vec<Row> {
    let mut rows = vec![Row::new()];
    for (key, values) in axes {
        let values = one_or_more(Some(values));
        let with = |row: &Row, value| row.clone().into_iter().chain(flattened(key, value)).collect();
        rows = rows.iter().flat_map(|row| values.iter().map(move |value| with(row, *value))).take(MAX_ROWS).collect();
    }
    rows
}

fn flattened(key: &str, value: Node<'_>) -> Row {
    if !value.is_map() {
        return Row::from([(key.into(), text_of(value).into())]);
    }
    value.entries().flat_map(|(name, inner)| flattened(&format!("{key}.{name}"), inner)).collect()
}

impl Machine<'_> {
    /// A YAML file of the repository that the step depends on.
    fn document_at(&mut self, path: &str) -> Option<Document> {
        let source = self.source_at(path)?;
        self.reading.inputs.insert(self.real(path));
        self.budget.spend(source.text().len() / 64).ok()?;
        yaml::parse(&source).ok()
    }

    /// Replaces each span between two delimiters.
    fn interpolate(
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
