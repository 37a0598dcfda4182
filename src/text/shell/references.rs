//! The references to variables that `envsubst` replaces in a text.

pub struct Reference<'a> {
    pub name: &'a str,
    /// Of `${NAME:-default}` and its like, which some programs of that name read.
    pub default: Option<&'a str>,
    /// The default follows `:=` or `=`.
    pub assigns: bool,
}

/// Replaces each `$NAME` and `${NAME}` for which there is a value.
pub fn replace<'a>(text: &'a str, mut value_of: impl FnMut(Reference<'a>) -> Option<String>) -> String {
    let (mut out, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('$') {
        out += before;
        rest = after;
        match reference(after).and_then(|(reference, length)| Some((value_of(reference)?, length))) {
            Some((value, length)) => {
                out += &value;
                rest = &after[length..];
            }
            None => out.push('$'),
        }
    }
    out + rest
}

pub fn all(text: &str) -> Vec<Reference<'_>> {
    text.match_indices('$').filter_map(|(at, _)| Some(reference(&text[at + 1..])?.0)).collect()
}

/// The one that follows a `$`, and its length.
fn reference(text: &str) -> Option<(Reference<'_>, usize)> {
    const MAX_DEFAULT_BYTES: usize = 1024;
    let inner = text.strip_prefix('{').unwrap_or(text);
    let (name, after) =
        inner.split_at(inner.bytes().take_while(|it| it.is_ascii_alphanumeric() || *it == b'_').count());
    if !name.starts_with(|first: char| !first.is_ascii_digit()) {
        return None;
    } else if inner.len() == text.len() {
        return Some((Reference { name, default: None, assigns: false }, name.len()));
    }
    let operand = &after[..after.bytes().take(MAX_DEFAULT_BYTES).position(|it| it == b'}')?];
    let default = [":-", ":=", "-", "="].iter().find_map(|operator| operand.strip_prefix(operator));
    let is_sound = operand.is_empty() || default.is_some_and(|it| !it.contains(['\n', '{']));
    is_sound.then_some((
        Reference { name, default, assigns: operand.trim_start_matches(':').starts_with('=') },
        name.len() + operand.len() + 2,
    ))
}
