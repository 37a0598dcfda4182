//! The values that a release is given.

use std::path::PathBuf;

use crate::text::path::FieldPath;
use crate::text::trace::TracedText;

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Values {
    File(PathBuf),
    /// The text of `--values -`.
    Piped(String),
    /// A values document that planning has made from pieces of files.
    Traced(TracedText),
    /// A values document, with the field of the owner that holds it (as a map or as text) or names it.
    Inline {
        yaml: String,
        written: Option<FieldPath>,
    },
    /// `KEY=VALUE`, for `--set` or `--set-string`.
    Set {
        assignment: String,
        as_string: bool,
        written: Option<FieldPath>,
    },
}

impl Values {
    pub fn set(assignment: String, as_string: bool) -> Self {
        Self::Set { assignment, as_string, written: None }
    }

    pub fn file(&self) -> Option<&PathBuf> {
        if let Self::File(file) = self { Some(file) } else { None }
    }
}
