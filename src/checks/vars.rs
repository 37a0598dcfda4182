//! Fills in `--var` values, which a later step of the user's pipeline supplies, and the defaults of `${NAME:=default}`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use memchr::memmem;
use regex::{Captures, Regex};

use super::schema::WRONG_TYPE;
use crate::common::model::{Fault, Target, TargetKind};
use crate::text::syntax::envsubst::{self, Expansion, Variable};
use crate::text::yaml::{self, Document, Node};

/// `$$` comes first so that an escaped reference is passed over.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\$|\$\(([A-Za-z0-9_.-]+)\)|\$\{#?([A-Za-z0-9_.-]+)([:=,^/#%](?:[^{}]|\{[^{}]*\})*)?\}")
        .expect("the pattern is valid")
});

/// A filled value stays a string.
pub fn fill(document: &mut Document, vars: &BTreeMap<String, String>, target: &Target) {
    // Only envsubst and its like read `${NAME:=default}`. Neither helm nor a controller runs one unasked.
    let takes_defaults = target.owner.is_none() && target.recipe.kind() != TargetKind::Helm;
    if vars.is_empty() && !(takes_defaults && memmem::find(document.text().as_bytes(), b"${").is_some()) {
        return;
    }
    let lookup = |name: &str| vars.get(name).map_or(Variable::Unset, |value| Variable::Set(value));
    let value_of = |reference: &Captures<'_>| {
        let name = reference.get(1).or(reference.get(2))?.as_str();
        let operator = reference.get(3).map_or("", |operator| operator.as_str());
        if !envsubst::is_name(name) || reference.get(1).is_some() {
            return vars.get(name).cloned();
        }
        let Expansion { text, remaining, malformed, .. } = envsubst::expand(&reference[0], &lookup);
        // An empty default asks for a value, and one with quotes or brackets is meant to be parsed.
        let is_default =
            operator.trim_start_matches(':').starts_with('=') && text.starts_with(|it| !"\"'[{".contains(it));
        let is_filled = vars.contains_key(name) || (takes_defaults && is_default);
        (is_filled && remaining.is_empty() && malformed.is_empty()).then_some(text)
    };
    document.rewrite_strings(|text| {
        if !text.contains('$') {
            return None;
        }
        let filled = REFERENCE.replace_all(text, |it: &Captures<'_>| value_of(it).unwrap_or_else(|| it[0].to_owned()));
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
