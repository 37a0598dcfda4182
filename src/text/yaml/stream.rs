//! Cuts a stream into documents where kubectl does, so that they can be parsed apart and in parallel.

use std::sync::Arc;

use serde::de::IgnoredAny;

use super::{Document, Error, events, json, quick};
use crate::text::source::{Source, Span};

/// The server takes 3 MiB for an object; a List of many can be far larger.
const MAX_DOCUMENT_BYTES: usize = 128 << 20;

/// The text of one document, not yet parsed.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub span: Span,
    syntax: Syntax,
}

#[derive(Clone, Copy, Debug)]
enum Syntax {
    Yaml,
    Json,
    /// A whole file with its directives and separators, of which the first document counts.
    Stream,
    BadSeparator,
}

impl Piece {
    pub(super) const EMPTY: Self = Self { span: Span { start: 0, end: 0 }, syntax: Syntax::Yaml };

    pub fn parse(self, source: &Arc<Source>) -> Result<Document, Error> {
        if self.span.range().len() > MAX_DOCUMENT_BYTES {
            let message = format!("the document is larger than the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20);
            return Err(Error::limit(message, Span { end: self.span.start, ..self.span }));
        }
        match self.syntax {
            Syntax::Json => json::parse(source, self.span),
            Syntax::Yaml => quick::parse(source, self.span).map_or_else(|| events::parse(source, self.span), Ok),
            Syntax::Stream => events::parse(source, self.span),
            Syntax::BadSeparator => Err(Error::new("only a comment may follow `---` on its line", self.span)),
        }
    }
}

pub fn split(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut start = split_json(text, &mut pieces);
    let rest = start;
    let later_lines = memchr::memmem::find_iter(&text.as_bytes()[rest..], b"\n---").map(|at| rest + at + 1);
    for separator in text[rest..].starts_with("---").then_some(rest).into_iter().chain(later_lines) {
        let line = text[separator..].lines().next().unwrap_or_default();
        let end = separator + line.len();
        push(&mut pieces, start, separator, Syntax::Yaml);
        if has_content(&line[3..]) {
            push(&mut pieces, separator, end, Syntax::BadSeparator);
        }
        start = text.len().min(end + 1);
    }
    push(&mut pieces, start, text.len(), Syntax::Yaml);
    pieces
}

/// The whole text as one piece, if it starts in a way that YAML allows and that cutting would break.
pub(super) fn uncut(text: &str) -> Option<Piece> {
    let first = text.lines().find(|line| has_content(line))?;
    let is_uncut = first.starts_with('%') || first.strip_prefix("---").is_some_and(has_content);
    is_uncut.then(|| Piece { span: Span::new(0, text.len()), syntax: Syntax::Stream })
}

fn has_content(line: &str) -> bool {
    line.trim_start().starts_with(|first| first != '#')
}

/// Takes the JSON objects at the start of the text, and returns where YAML takes over.
fn split_json(text: &str, pieces: &mut Vec<Piece>) -> usize {
    let mut start = 0;
    loop {
        let rest = text[start..].trim_start_matches([' ', '\t', '\r', '\n']);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        if !rest.starts_with('{') || !matches!(values.next(), Some(Ok(_))) {
            return if start > 0 && rest.is_empty() { text.len() } else { start };
        }
        let first = text.len() - rest.len();
        start = first + values.byte_offset();
        push(pieces, first, start, Syntax::Json);
    }
}

fn push(pieces: &mut Vec<Piece>, start: usize, end: usize, syntax: Syntax) {
    if start < end {
        pieces.push(Piece { span: Span::new(start, end), syntax });
    }
}
