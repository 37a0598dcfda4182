use crate::text::source::Span;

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
    pub(super) fn new(message: impl Into<String>, span: Span) -> Self {
        Self { message: message.into(), span, is_limit: false }
    }

    pub(super) fn limit(message: impl Into<String>, span: Span) -> Self {
        Self { is_limit: true, ..Self::new(message, span) }
    }
}
