//! Findings as diagnostics, and their edits as code actions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::shared::Document;
use super::uri;
use crate::common::files::Repository;
use crate::common::model::{Finding, Fix, Place, Report, Severity};
use crate::common::show::text::some_of;

const ERROR: u8 = 1;
const WARNING: u8 = 2;
const INFORMATION: u8 = 3;

/// All that one job publishes.
pub struct Sheet<'a> {
    documents: &'a BTreeMap<PathBuf, Document>,
    /// By URI.
    pub diagnostics: BTreeMap<String, Vec<Value>>,
    pub actions: BTreeMap<PathBuf, Vec<Value>>,
}

/// A line of a file. The protocol counts lines from 0, and columns in UTF-16.
struct Line {
    number: usize,
    text: String,
}

impl Line {
    fn of(place: &Place, repository: &Repository) -> Self {
        let source = place.path.as_ref().and_then(|path| repository.read_input(path).ok());
        let text = source.map(|source| source.text()[source.line_span(place.line).range()].to_owned());
        Self { number: place.line.saturating_sub(1), text: text.unwrap_or_default() }
    }

    /// The columns count characters, from 1.
    fn range(&self, columns: [usize; 2]) -> Value {
        let [start, end] = columns.map(|column| {
            let units: usize = self.text.chars().take(column.saturating_sub(1)).map(char::len_utf16).sum();
            json!({"line": self.number, "character": units})
        });
        json!({"start": start, "end": end})
    }

    /// What a place marks, or else the rest of the line.
    fn marked(&self, place: &Place) -> Value {
        let bytes = place.bytes.map(|span| span.range().len()).filter(|bytes| *bytes > 0).unwrap_or(usize::MAX);
        let start = self.text.char_indices().nth(place.column.saturating_sub(1)).map_or(self.text.len(), |(at, _)| at);
        let length = self.text[start..].char_indices().take_while(|(at, _)| *at < bytes).count();
        self.range([place.column, place.column + length])
    }
}

impl<'a> Sheet<'a> {
    pub fn new(documents: &'a BTreeMap<PathBuf, Document>) -> Self {
        Self { documents, diagnostics: BTreeMap::new(), actions: BTreeMap::new() }
    }

    /// An open file has the URI that the editor gave, which may lead through a link.
    fn uri(&self, path: &Path) -> String {
        self.documents.get(path).map_or_else(|| uri::of(path), |document| document.uri.clone())
    }

    pub fn add_failure(&mut self, path: &Path, message: &str) {
        self.add_to_file(path, ERROR, &format!("the check could not be made: {message}"));
    }

    fn add_to_file(&mut self, path: &Path, severity: u8, message: &str) {
        let range = json!({"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 0}});
        let diagnostic = json!({"range": range, "severity": severity, "source": "kubevet", "message": message});
        self.diagnostics.entry(self.uri(path)).or_default().push(diagnostic);
    }

    /// What has no file of its own is shown in the `open` files.
    pub fn add_report(&mut self, report: &Report, repository: &Repository, open: &[&Path]) {
        for finding in &report.findings {
            match &finding.place.path {
                Some(path) if repository.files.is_file(path) => self.add_finding(finding, path, report, repository),
                _ => open.iter().for_each(|path| self.add_to_file(path, severity(finding), &message(finding, report))),
            }
        }
        // Without this, a file of which nothing was checked would look clean.
        if report.targets.iter().all(|target| target.objects.is_empty()) {
            for (_, gap) in BTreeSet::from_iter(report.targets.iter().flat_map(|target| &target.gaps)) {
                let message = format!("not checked: {}\nhelp: {}", gap.reason, gap.remedy);
                open.iter().for_each(|path| self.add_to_file(path, INFORMATION, &message));
            }
        }
    }

    fn add_finding(&mut self, finding: &Finding, path: &Path, report: &Report, repository: &Repository) {
        let related = finding.related.iter().filter_map(|place| {
            let location =
                json!({"uri": self.uri(place.path.as_ref()?), "range": Line::of(place, repository).marked(place)});
            Some(json!({"location": location, "message": place.label.as_deref().unwrap_or("see also")}))
        });
        let (uri, line) = (self.uri(path), Line::of(&finding.place, repository));
        let diagnostic = json!({
            "range": line.marked(&finding.place),
            "severity": severity(finding),
            "code": finding.rule.id,
            "source": "kubevet",
            "message": message(finding, report),
            "relatedInformation": related.collect::<Value>(),
        });
        for Fix { title, is_certain, edits, .. } in &finding.fixes {
            let edits =
                edits.iter().map(|it| json!({"range": line.range([it.column, it.end_column]), "newText": it.text}));
            self.actions.entry(path.into()).or_default().push(json!({
                "title": title,
                "kind": "quickfix",
                "isPreferred": is_certain,
                "diagnostics": [&diagnostic],
                "edit": {"changes": {uri.as_str(): edits.collect::<Value>()}},
            }));
        }
        self.diagnostics.entry(uri).or_default().push(diagnostic);
    }
}

fn severity(finding: &Finding) -> u8 {
    if finding.severity == Severity::Error { ERROR } else { WARNING }
}

fn message(finding: &Finding, report: &Report) -> String {
    let mut lines = vec![finding.message.clone()];
    lines.extend(finding.help.as_ref().map(|help| format!("help: {help}")));
    lines.extend(finding.object().map(|object| format!("in {object}")));
    let targets: Vec<_> = report.targets_of(finding).collect();
    if !targets.is_empty() {
        lines.push(format!("rendered by {}", some_of(targets.into_iter())));
    }
    lines.extend(finding.settings.as_ref().map(|settings| format!("the finding appears {settings}")));
    lines.join("\n")
}
