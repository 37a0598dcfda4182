//! Fills in `--var` values, which a later step of the user's pipeline supplies.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::yaml::Document;

/// `$$` comes first so that an escaped reference is passed over.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\$|\$\(([A-Za-z0-9_.-]+)\)|\$\{([A-Za-z0-9_.-]+)(?::?[-=][^}]*)?\}").expect("the pattern is valid")
});

pub fn fill(document: &mut Document, vars: &BTreeMap<String, String>) {
    if vars.is_empty() {
        return;
    }
    document.rewrite_strings(|_, text| {
        if !text.contains('$') {
            return None;
        }
        let filled = REFERENCE.replace_all(text, |reference: &Captures<'_>| {
            let name = reference.get(1).or(reference.get(2));
            name.and_then(|name| vars.get(name.as_str())).map_or(&reference[0], String::as_str).to_owned()
        });
        (filled != text).then(|| filled.into_owned())
    });
}
