//! A fault with the places in the repository that it comes from.

use serde::{Deserialize, Serialize};

use super::{Identity, Rule, Severity};
use crate::path::FieldPath;
use crate::repository;
use crate::source::{Source, Span};

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    /// Empty for a finding on a whole object or target.
    pub field: FieldPath,
    /// The line to edit.
    pub place: Place,
    /// Further places, each with a label: the template that prints a value, or another object.
    pub related: Vec<Place>,
    /// What exploring set to show it: `with --set ingress.enabled=true`.
    pub settings: Option<String>,
    /// In a run on several Kubernetes versions, the minor numbers of those that it holds for.
    pub versions: Vec<u8>,
    /// In the check of a change, whether the change brings it.
    pub is_new: Option<bool>,
    /// Where the fault shows, in the order of the targets. Empty for a finding on the settings.
    pub occurrences: Vec<Occurrence>,
}

impl Finding {
    pub fn version_names(&self) -> Vec<String> {
        self.versions.iter().map(|minor| format!("1.{minor}")).collect()
    }

    /// The first object that it shows in.
    pub fn object(&self) -> Option<&Identity> {
        self.occurrences.first()?.object.as_ref()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Occurrence {
    /// A position in the report's targets.
    pub target: usize,
    pub object: Option<Identity>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// Relative to the working directory; `-` for standard input.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// The nearest known parent stands in for the line itself.
    pub approximate: bool,
    /// The line prints a value that no file holds, and that value is at fault.
    pub prints_given: bool,
    pub label: Option<String>,
    pub snippet: Option<Snippet>,
    pub line_of: LineOf,
}

/// What a line belongs to. `show` decides by this whether a report may quote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LineOf {
    Object,
    SecretMetadata,
    /// The data of a Secret, or text that cannot be parsed and may be that.
    SecretData,
    /// A kustomization's list of files.
    FileList,
    /// An input of a render that failed, so that its Secrets are not known.
    FailedRender,
    /// A values file. The place is on a key.
    Values,
}

/// One line, or a window on a long one, with the bytes to underline.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Snippet {
    pub text: String,
    pub start: usize,
    pub end: usize,
}

impl Snippet {
    /// Whether the line is a key with an empty value or none.
    pub fn is_blank_value(&self) -> bool {
        let value = self.text.split_once(':').map(|(_, rest)| rest.split(" #").next().unwrap_or_default().trim());
        matches!(value, Some("" | "\"\"" | "''" | "~" | "null"))
    }

    /// Whether the mark is within a template's `{{ }}` that prints one value, not a block of YAML.
    pub fn is_in_plain_action(&self) -> bool {
        let opened = self.text[..self.text.floor_char_boundary(self.start + 2)].rsplit_once("{{");
        opened.is_some_and(|(_, inside)| !inside.contains("}}"))
            && !self.text.contains("indent")
            && !self.text.contains("toYaml")
    }
}

/// How many bytes of a line a snippet keeps before and after the start of its mark.
const SNIPPET_REACH: usize = 160;

impl Place {
    pub fn new(source: &Source, span: Span) -> Self {
        let line = source.line_of(span.start);
        let bounds = source.line_span(line);
        let text = &source.text()[bounds.range()];
        let within = |offset: u32| text.floor_char_boundary(offset.saturating_sub(bounds.start) as usize);
        let start = within(span.start);
        let from = text.floor_char_boundary(start.saturating_sub(SNIPPET_REACH));
        let to = text.floor_char_boundary(start + SNIPPET_REACH);
        let end = within(span.end).clamp(start, to);
        Self {
            file: source.path().map_or_else(|| "-".into(), repository::display),
            line,
            column: source.characters_in(Span { end: bounds.start + start as u32, ..bounds }) + 1,
            approximate: false,
            prints_given: false,
            label: None,
            line_of: LineOf::Object,
            snippet: Some(Snippet { text: text[from..to].into(), start: start - from, end: end - from }),
        }
    }

    /// A file as a whole.
    pub fn file(file: String) -> Self {
        let (prints_given, label, snippet) = Default::default();
        Self { file, line: 1, column: 1, approximate: true, prints_given, label, snippet, line_of: LineOf::Object }
    }

    pub fn approximate(self) -> Self {
        Self { approximate: true, ..self }
    }

    pub fn of(self, line_of: LineOf) -> Self {
        Self { line_of, ..self }
    }

    pub fn labelled(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }
}
