//! A spot in a file, as a report shows it and as an edit needs it.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::text::source::{FileName, Source, Span};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// As reports name it: relative to the working directory, `-` for standard input, or the name of a target.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// Absolute. `None` where no file holds the text.
    pub path: Option<Arc<Path>>,
    /// The marked bytes of the file, as it is stored. `None` for a whole file, and for one that is not UTF-8.
    pub bytes: Option<Span>,
    pub form: Form,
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

/// How the marked text is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Form {
    /// On a line without a template's action.
    Literal,
    /// A key with `""`, `~` or `null` as its value.
    Blank,
    /// A key with nothing after it on its line.
    BareKey,
    /// Within a template's `{{ }}` that prints one value.
    ValueAction,
    /// Within one that prints a block of YAML.
    BlockAction,
    /// Outside the actions of a line that has some.
    BesideAction,
}

impl Form {
    fn of(line: &str, start: usize) -> Self {
        if line.contains("{{") {
            let opened = line[..line.floor_char_boundary(start + 2)].rsplit_once("{{");
            return match opened {
                Some((_, inside)) if inside.contains("}}") => Self::BesideAction,
                Some(_) if line.contains("indent") || line.contains("toYaml") => Self::BlockAction,
                Some(_) => Self::ValueAction,
                None => Self::BesideAction,
            };
        }
        match line.split_once(':').map(|(_, rest)| rest.split(" #").next().unwrap_or_default().trim()) {
            Some("") => Self::BareKey,
            Some("\"\"" | "''" | "~" | "null") => Self::Blank,
            _ => Self::Literal,
        }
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
            file: source.name().map_or_else(|| "-".into(), |name| name.shown.clone()),
            path: source.name().map(|name| name.path.clone()),
            bytes: source.in_file(span),
            form: Form::of(&text[from..to], start - from),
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
    pub fn file(FileName { path, shown }: FileName) -> Self {
        Self { path: Some(path), ..Self::target(shown) }
    }

    /// A target as a whole, where none of its files can stand for it.
    pub fn target(name: String) -> Self {
        Self {
            file: name,
            line: 1,
            column: 1,
            path: None,
            bytes: None,
            form: Form::Literal,
            approximate: true,
            prints_given: false,
            label: None,
            snippet: None,
            line_of: LineOf::Object,
        }
    }

    pub fn is_at_or_below(&self, path: &Path) -> bool {
        self.path.as_ref().is_some_and(|own| own.starts_with(path))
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
