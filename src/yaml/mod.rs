//! YAML and JSON, read as kubectl reads them, into a compact tree with spans.

mod builder;
mod events;
mod json;
mod scalar;
mod stream;
mod tree;

use std::sync::Arc;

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
