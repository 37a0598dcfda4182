//! Fills in the defaults of `${NAME:=default}`, which a later step takes unless it is given a value.

use memchr::memmem;

use super::schema::WRONG_TYPE;
use crate::common::model::{Fault, Target, TargetKind};
use crate::text::shell::references::{self, Reference};
use crate::text::yaml::{self, Document, Node};

/// A filled value stays a string.
pub fn fill(document: &mut Document, target: &Target) {
    // Only envsubst and its like read `${NAME:=default}`. Neither helm nor a controller runs one unasked.
    let takes_defaults = target.owner.is_none() && target.recipe.kind() != TargetKind::Helm;
    if !takes_defaults || memmem::find(document.text().as_bytes(), b"${").is_none() {
        return;
    }
    // An empty default asks for a value, and one with quotes or brackets is meant to be parsed.
    let default = |reference: Reference<'_>| {
        let default = reference.default.filter(|it| reference.assigns && it.starts_with(|it| !"\"'[{".contains(it)));
        default.map(String::from)
    };
    document.rewrite_strings(|text| {
        // `$$` escapes a reference.
        let filled = || text.split("$$").map(|part| references::replace(part, default)).collect::<Vec<_>>().join("$$");
        text.contains("${").then(filled).filter(|filled| filled != text)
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
