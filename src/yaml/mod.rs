//! YAML and JSON, read as kubectl reads them, into a compact tree with spans.

mod builder;
mod events;
mod json;
mod quick;
mod scalar;
mod stream;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

pub use scalar::resolve;
pub use stream::{Piece, split};
pub use tree::{Document, Node, NodeId, Value};

use crate::source::{Source, Span};

/// Why a document cannot be read. The message never quotes the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub span: Span,
    /// The text may be sound, but is past one of kubevet's limits.
    pub is_limit: bool,
}

impl Error {
    fn new(message: impl Into<String>, span: Span) -> Self {
        Self { message: message.into(), span, is_limit: false }
    }

    fn limit(message: impl Into<String>, span: Span) -> Self {
        Self { is_limit: true, ..Self::new(message, span) }
    }
}

/// Every document of a source, empty ones included.
pub fn documents(source: &Arc<Source>) -> impl Iterator<Item = Result<Document, Error>> {
    split(source.text()).into_iter().map(|piece| piece.parse(source))
}

/// The first document that is not empty, for files that hold one. Its root is null if there is none.
pub fn parse(source: &Arc<Source>) -> Result<Document, Error> {
    documents(source)
        .find(|document| !matches!(document, Ok(empty) if empty.root().is_null()))
        .unwrap_or_else(|| Piece::EMPTY.parse(source))
}

/// [`parse`] for text that no file holds.
pub fn parse_str(text: &str) -> Result<Document, Error> {
    parse(&Source::generated(text))
}

/// Panics unless the quick parser, where it takes a document, builds what the event parser does.
/// Returns how many it took.
#[cfg(any(test, fuzzing))]
pub fn assert_parsers_agree(text: &str) -> usize {
    fn spans(node: Node<'_>, all: &mut Vec<Span>) {
        all.extend(node.key().map(Node::span).into_iter().chain([node.span()]));
        node.items().chain(node.entries().map(|(_, value)| value)).for_each(|child| spans(child, all));
    }
    let outline = |document: &Document| {
        let mut all: Vec<_> = document.repeated_keys().map(Node::span).chain(document.dropped_text()).collect();
        spans(document.root(), &mut all);
        (document.root().to_json(), all)
    };
    let source = Source::generated(text);
    let mut taken = 0;
    // Only the quick parser knows this escape of kubectl's.
    for piece in split(source.text()).into_iter().filter(|_| !text.contains("\\'")) {
        if let Some(document) = quick::parse(&source, piece.span) {
            assert_eq!(
                Ok(outline(&document)),
                events::parse(&source, piece.span).map(|full| outline(&full)),
                "{text:?}"
            );
            taken += 1;
        }
    }
    taken
}
