//! A suggestion as changes to the bytes of a file.

use serde::Serialize;

use crate::text::source::Span;

/// One way to fix a finding. It changes only the finding's line, and adds no line.
#[derive(Clone, Debug, Serialize)]
pub struct Fix {
    pub title: String,
    /// Nothing else can have been meant. `--fix` tries only these.
    #[serde(rename = "certain")]
    pub is_certain: bool,
    /// From left to right. They repeat nothing of the value, which may be a secret.
    pub edits: Vec<TextEdit>,
    /// The whole line after the edits, if a report may quote it.
    #[serde(rename = "fixedLine")]
    pub fixed_line: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TextEdit {
    /// Of the file as it is stored.
    pub bytes: Span,
    /// From 1, in characters.
    pub column: usize,
    /// That of the first character that stays.
    pub end_column: usize,
    pub text: String,
}
