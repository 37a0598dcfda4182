//! A user's text as it stands in a message. A cut always ends in `...`, by which masking knows it.

const SHOWN_BYTES: usize = 80;

/// Quoted, escaped and cut short.
pub fn quoted(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(SHOWN_BYTES)) {
        (all, "") => format!("{all:?}"),
        (start, _) => format!("{start:?}..."),
    }
}

/// Cut after `bytes`.
pub fn shortened(text: &str, bytes: usize) -> String {
    match text.split_at(text.floor_char_boundary(bytes)) {
        (all, "") => all.into(),
        (start, _) => format!("{start}..."),
    }
}
