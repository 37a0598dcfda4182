//! The patterns that Argo CD and Go match paths, URLs and names with.

use globset::{Glob, GlobBuilder, GlobMatcher};

/// `None` if the pattern is malformed. `*` matches a slash too, and `**/` is no more than `*/`.
pub fn across_slashes(pattern: &str) -> Option<GlobMatcher> {
    Some(Glob::new(&pattern.replace("**", "*")).ok()?.compile_matcher())
}

/// `*` stays within one segment of a path, and `**` does not.
pub fn by_segment(pattern: &str) -> Option<GlobMatcher> {
    Some(GlobBuilder::new(pattern).literal_separator(true).build().ok()?.compile_matcher())
}

/// As [`across_slashes`], for a pattern that is used once.
pub fn matches(pattern: &str, text: &str) -> bool {
    let is_plain = !pattern.contains(['*', '?', '[', '{', '\\']);
    pattern == "*" || pattern == text || (!is_plain && across_slashes(pattern).is_some_and(|glob| glob.is_match(text)))
}
