//! Functions that change the case of words, or make a short name of a text.

use super::call::{Call, integer};
use crate::text::syntax::digest;
use crate::text::trace::Value;

/// Nothing for text on which Sprig's rules for capitals and digits would decide.
pub fn apply(call: &Call<'_>) -> Option<Value> {
    let (subject, options) = call.arguments.split_last()?;
    let text = subject.as_text()?;
    let string = text.as_str();
    let words = || {
        let words: Vec<_> = string.split(['-', '_', ' ']).collect();
        words.iter().all(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase())).then_some(words)
    };
    let made = match (call.name, options) {
        ("sha256sum", []) => digest::sha256(string.as_bytes()),
        ("adler32sum", []) => digest::adler32(string.as_bytes()).to_string(),
        ("kebabcase", []) => words()?.join("-"),
        ("snakecase", []) => words()?.join("_"),
        ("camelcase", []) => words()?.into_iter().map(title).collect(),
        ("title", []) if string.is_ascii() => title(string),
        ("untitle", []) if string.is_ascii() => {
            let words = string.split_inclusive(char::is_whitespace);
            words.map(|word| word[..1].to_lowercase() + &word[1..]).collect()
        }
        ("ext", []) => {
            string.rfind(['.', '/']).map(|at| &string[at..]).filter(|it| it.starts_with('.')).unwrap_or("").into()
        }
        ("splitn", [separator, count]) if !separator.as_str().is_empty() && integer(count) > 0 => {
            let parts = string.splitn(integer(count) as usize, separator.as_str()).enumerate();
            call.allow_size(string.len(), 8)?;
            return Some(Value::map(parts.map(|(index, part)| (format!("_{index}"), text.part_at(part).into()))));
        }
        _ => return None,
    };
    Some(text.rewritten(made).into())
}

fn title(text: &str) -> String {
    let words = text.split_inclusive(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

/// As the Go library `slug` makes one: lower-case words with dashes between. `None` for text that is not ASCII.
pub fn slug(text: &str, longest: usize, keeps_words: bool) -> Option<String> {
    let plain = text.to_lowercase().replace('&', "and").replace('@', "at").replace(['"', '\''], "");
    let words = plain.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let slug = joined.trim_matches(['-', '_']);
    let end = match slug.get(..=longest).filter(|_| longest > 0) {
        Some(start) => start.rfind('-').filter(|_| keeps_words).unwrap_or(longest),
        None => slug.len(),
    };
    text.is_ascii().then(|| slug[..end].into())
}
