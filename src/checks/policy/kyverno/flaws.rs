//! The JMESPath in a ClusterPolicy that can give no value.

use super::{jmespath, variables};
use crate::checks::policy::engine::Flaw;
use crate::text::syntax::blanks;

/// `key` is the key that the text stands under.
pub fn in_text(key: &str, text: &str) -> Vec<Flaw> {
    // Another tool has yet to fill it in.
    if text.contains("${") {
        return Vec::new();
    }
    let mut flaws = Vec::new();
    let mut rest = text.to_owned();
    let mut is_as_written = true;
    // Each round takes the innermost variables, and leaves a name in their place.
    while rest.contains("{{") {
        let found: Vec<_> = variables::find(&rest).map(|found| found.range()).collect();
        if found.is_empty() {
            break;
        }
        for range in found.into_iter().rev() {
            let variable = &rest[range.clone()];
            if !blanks::is_helm_action(variable) {
                flaws.extend(of_expression(variables::expression(variable).0, is_as_written));
            }
            rest.replace_range(range, "x");
        }
        is_as_written = false;
    }
    if matches!(key, "jmesPath" | "list") && !rest.is_empty() {
        // Kyverno accepts a policy whose `list` does not parse, and fails on each request.
        let of_whole = of_expression(&rest, is_as_written);
        flaws.extend(of_whole.map(|flaw| Flaw { is_certain: flaw.is_certain && key != "list", ..flaw }));
    }
    flaws
}

/// With a name in place of a variable, an expression may fail to parse that is sound with the variable's value.
fn of_expression(source: &str, is_as_written: bool) -> impl Iterator<Item = Flaw> + use<> {
    jmespath::flaws(source).into_iter().filter(move |flaw| is_as_written || !flaw.is_certain)
}
