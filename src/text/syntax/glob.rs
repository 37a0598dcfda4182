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

/// Only `*` and `?` are special, as in Kyverno and Gatekeeper.
pub fn matches_wildcards(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    // What follows the last star, and where in the text that was last tried.
    let mut retry = None;
    loop {
        let rest = text.clone();
        match (pattern.next(), text.next()) {
            (None, None) => return true,
            (Some('*'), _) => {
                text = rest;
                retry = Some((pattern.clone(), text.clone()));
            }
            (Some(wanted), Some(found)) if wanted == '?' || wanted == found => {}
            _ => {
                let Some((after_star, start)) = &mut retry else { return false };
                if start.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_star.clone(), start.clone());
            }
        }
    }
}

/// As [`across_slashes`], for a pattern that is used once.
pub fn matches(pattern: &str, text: &str) -> bool {
    let is_plain = !pattern.contains(['*', '?', '[', '{', '\\']);
    pattern == "*" || pattern == text || (!is_plain && across_slashes(pattern).is_some_and(|glob| glob.is_match(text)))
}
