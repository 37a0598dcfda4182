//! Encrypted files and references to secret stores. Neither is ever opened: samples take the place of their values.

use std::sync::LazyLock;

use regex::Regex;

use crate::plan::deployers::evaluation::{Evaluation, with_strings};
use crate::render::tool::failure::pattern;
use crate::text::trace::{Text, Value};

/// SOPS leaves the keys of a file readable, so only its single values are unknown.
pub fn without_ciphertext(values: &Value, evaluation: &Evaluation<'_>) -> Value {
    if values.get("sops").is_some_and(|record| record.is_map()) {
        values.remove("sops");
    }
    with_strings(values, "", &mut |key, text| {
        if text.as_str().starts_with("ENC[") { evaluation.sample(key, &text.origin()) } else { text.clone() }
    })
}

/// The strings of a `secrets` file that are stored as they are. No report may show them.
pub fn readable(values: &Value, evaluation: &Evaluation<'_>) -> Vec<String> {
    let mut strings = Vec::new();
    with_strings(values, "", &mut |_, text| {
        if !evaluation.holds_sample(text.as_str()) {
            strings.push(text.as_str().to_owned());
        }
        text.clone()
    });
    strings
}

pub fn has_references(text: &Text) -> bool {
    text.as_str().contains("ref+")
}

/// A reference such as `ref+vault://team/db#password` ends at a `+`, or with its string.
pub fn without_references(values: &Value, evaluation: &Evaluation<'_>) -> Value {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:secret)?ref\+[a-z0-9]+://[^+\n]*\+?"));
    with_strings(values, "value", &mut |key, text| {
        if !has_references(text) {
            return text.clone();
        }
        let found = REFERENCE.find_iter(text.as_str());
        text.splice(found.map(|found| (found.range(), evaluation.sample(key, &text.suspect(found.range())))))
    })
}
