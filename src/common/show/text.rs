//! Wording that the formats share, and the means to keep a repository's text from acting on its reader.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::syntax::url::Url;

/// How many names a sentence lists before it only counts.
const NAMES_LISTED: usize = 5;

/// `1 error`, `2 errors`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, c, d, e and 7 more`.
pub fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = names.len().saturating_sub(NAMES_LISTED);
    let listed = names.take(NAMES_LISTED).collect::<Vec<_>>().join(", ");
    if more == 0 { listed } else { format!("{listed} and {more} more") }
}

/// A URL without the parts that may hold a credential.
pub fn shown_url(url: &str) -> String {
    Url::parse(url).map_or("the URL".into(), |url| format!("{}://{}{}", url.scheme, url.host, url.path))
}

pub fn without_credentials(text: &str) -> Cow<'_, str> {
    static USER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(https?://)[^/@\s]+@").expect("the pattern is valid"));
    if text.contains('@') { USER.replace_all(text, "$1") } else { text.into() }
}

/// Controls, line separators, the marks that reorder text, and what XML forbids.
fn is_unprintable(character: char) -> bool {
    (character.is_control() && character != '\t')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// The text on one line, with nothing in it that a terminal or a CI system would obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    // GitHub and Azure take these for commands anywhere in a line.
    match spell_out(text) {
        text if text.contains("##") => text.replace("##[", "##\\[").replace("##vso[", "##vso\\[").into(),
        text => text,
    }
}

/// Spells out every unprintable character, as `\n` or `\u{1b}`.
pub fn spell_out(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unprintable) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_unprintable(character) { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown.into()
}

/// The text as one line of GitHub's Markdown that shows it literally, in a table cell too.
pub fn markdown(text: &str) -> String {
    let text = spell_out(text);
    let mut escaped = String::with_capacity(text.len() + 8);
    for (at, character) in text.char_indices() {
        let starts_link = text[at..].starts_with("://") || (character == '.' && text[..at].ends_with("www"));
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // No escape keeps `@name` from notifying someone; a word joiner does.
            '@' => escaped.push_str("@&#8288;"),
            '_' if text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric) => {
                escaped.push('_');
            }
            _ if starts_link || "\\`*_[]|~$#".contains(character) => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// A block of code in Markdown. No run of backticks in the body is long enough to close it.
pub fn fenced(language: &str, body: &str) -> String {
    let longest_run = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest_run + 1));
    format!("{fence}{language}\n{body}\n{fence}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unprintable_characters_are_spelt_out() {
        assert_eq!(printable("a\r\n\x1b[31m\u{9b}\u{202e}é\t"), "a\\r\\n\\u{1b}[31m\\u{9b}\\u{202e}é\t");
    }

    #[test]
    fn commands_within_a_line_are_broken_up() {
        assert_eq!(printable("a ##[error]b ##vso[c] ## d"), r"a ##\[error]b ##vso\[c] ## d");
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(some_of(["a", "b"].into_iter()), "a, b");
        assert_eq!(some_of(["a"; 7].into_iter()), "a, a, a, a, a and 2 more");
    }
}
