//! Which findings count: severities and ignores from the settings, and the baseline.

use crate::model::{Object, Rule};

pub static RULES: &[&Rule] = &[];

/// Its value lists the rules that are not reported for the object, with commas between them.
const SILENCING_ANNOTATION: &str = "kubevet/ignore";

/// Whether `name` is the rule's id, or its family as `family` or `family/*`.
pub fn names_rule(name: &str, rule: &Rule) -> bool {
    name == rule.id || name.strip_suffix("/*").unwrap_or(name) == rule.family()
}

/// Whether the object's own annotation silences a rule.
pub fn is_silenced(object: &Object, rule: &Rule) -> bool {
    let names = object.root().dig(&["metadata", "annotations", SILENCING_ANNOTATION]).and_then(|names| names.as_str());
    names.is_some_and(|names| names.split([',', ' ', '\n']).any(|name| names_rule(name, rule)))
}
