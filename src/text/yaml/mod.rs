//! YAML and JSON, read as kubectl reads them, into a compact tree with spans.

mod builder;
mod error;
mod events;
mod json;
mod quick;
mod scalar;
mod stream;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

pub use error::Error;
pub use scalar::resolve;
pub use stream::{Piece, split};
pub use tree::{Document, Node, NodeId, Value};

use crate::text::source::Source;

/// Every document of a source, empty ones included.
pub fn documents(source: &Arc<Source>) -> impl Iterator<Item = Result<Document, Error>> {
    split(source.text()).into_iter().map(|piece| piece.parse(source))
}

/// The first document that is not empty, for files that hold one. Its root is null if there is none.
/// Such files are read by a YAML library, so they may start with a directive or with content after `---`.
pub fn parse(source: &Arc<Source>) -> Result<Document, Error> {
    if let Some(whole) = stream::uncut(source.text()) {
        return whole.parse(source);
    }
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
    fn spans(node: Node<'_>, all: &mut Vec<crate::text::source::Span>) {
        all.extend(node.key().map(Node::span).into_iter().chain([node.span()]));
        node.items().chain(node.entries().map(|(_, value)| value)).for_each(|child| spans(child, all));
    }
    let outline = |document: &Document| {
        let mut all: Vec<_> = document.repeated_keys().map(Node::span).chain(document.dropped_text()).collect();
        spans(document.root(), &mut all);
        (document.root().to_json(), all)
    };
    // Only the quick parser knows this escape of kubectl's.
    if text.contains("\\'") {
        return 0;
    }
    let source = Source::generated(text);
    let mut taken = 0;
    for piece in split(source.text()) {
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
