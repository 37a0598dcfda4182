//! Replays the filling of kustomize's `$(NAME)` and Flux's `${NAME}`.

use super::inputs::ReplayInputs;
use crate::text::trace::{Fit, Text};

/// The text with its variables filled. `var` looks up one of kustomize's.
pub fn filled(text: &Text, inputs: &ReplayInputs<'_>, var: impl Fn(&str) -> Option<Text>) -> Text {
    let string = text.as_str();
    let (mut edits, mut done) = (Vec::new(), 0);
    while let Some(start) = string[done..].find('$').map(|offset| done + offset) {
        done = start + 1;
        let closing = match string[done..].chars().next() {
            Some('(') => ')',
            Some('{') if inputs.target.substitution.is_some() => '}',
            _ => continue,
        };
        let inner = &string[done + 1..];
        let Some(length) = inner.find([closing, '$', '\n']).filter(|&end| inner[end..].starts_with(closing)) else {
            continue;
        };
        let (inner, token) = (&inner[..length], start..done + length + 2);
        let value = match (closing, inner.split_once(":=").or_else(|| inner.split_once(":-"))) {
            (')', _) => var(inner),
            (_, Some((name, fallback))) => {
                inputs.variable(name).filter(|value| value.len() > 0).or(Some(text.part_at(fallback)))
            }
            (_, None) => inputs
                .variable(inner)
                .or_else(|| Some(Text::new("", text.suspect(token.clone()).fitting(Fit::Derived)))),
        };
        if let Some(value) = value {
            done = token.end;
            edits.push((token.clone(), value.through(text.spot(token).as_ref(), "filled in here")));
        }
    }
    text.splice(edits)
}

/// Whether filling the variables of `written` in some way gives `rendered`.
pub fn may_become(written: &str, rendered: &str) -> bool {
    let Some(start) = written.find("${").into_iter().chain(written.find("$(")).min() else { return false };
    let Some(end) = written.rfind(['}', ')']) else { return false };
    rendered.starts_with(&written[..start]) && rendered.ends_with(&written[end + 1..])
}
