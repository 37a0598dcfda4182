//! Fills in `--var` values, which a later step of the user's pipeline supplies.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::schema::WRONG_TYPE;
use crate::model::Fault;
use crate::yaml::{self, Document, Node};

/// `$$` comes first so that an escaped reference is passed over.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\$|\$\(([A-Za-z0-9_.-]+)\)|\$\{([A-Za-z0-9_.-]+)(?::?[-=][^}]*)?\}").expect("the pattern is valid")
});

/// A filled value stays a string.
pub fn fill(document: &mut Document, vars: &BTreeMap<String, String>) {
    if vars.is_empty() {
        return;
    }
    document.rewrite_strings(|text| {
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

/// Whether a fault only says that a filled value is a string, where replacing the unquoted
/// reference in the text gives a number or a boolean, as in `replicas: ${COUNT}`.
pub fn excuses(fault: &Fault, root: Node<'_>) -> bool {
    let (node, _) = root.nearest(fault.field.steps());
    fault.rule == &WRONG_TYPE
        && node.written().starts_with('$')
        && node.as_str().is_some_and(|filled| !matches!(yaml::resolve(filled), yaml::Value::Str(_)))
}
