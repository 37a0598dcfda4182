//! Which findings count: severities and ignores from the settings, and the baseline.
// OWNER: gate

use crate::model::Rule;

pub static RULES: &[&Rule] = &[];

/// Whether the object's own annotation silences a rule.
pub fn is_silenced(_object: &crate::model::Object, _rule: &Rule) -> bool {
    false
}
