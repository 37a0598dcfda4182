//! The variables in a ClusterPolicy: JMESPath between `{{` and `}}`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jmespath::{Rcvar, Variable};
use regex::Regex;

use super::jmespath::{Scope, Stop, pay_for_walk, to_text};

/// The innermost variables of a text, each with its braces. A backslash before one makes it plain text.
pub fn find(text: &str) -> impl Iterator<Item = regex::Match<'_>> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{(?:[^{}]|\{[^{}]*\})*\}\}").expect("it is a valid pattern"));
    VARIABLE.find_iter(text).filter(|found| !text[..found.start()].ends_with('\\'))
}

/// The expression in a variable, and whether the variables in its value stay as they are.
pub fn expression(variable: &str) -> (&str, bool) {
    let inner = variable[2..variable.len() - 2].trim();
    inner.strip_prefix('-').map_or((inner, false), |rest| (rest.trim(), true))
}

/// Fills the variables in all keys and values.
pub fn substitute(value: &Variable, scope: &Scope<'_>) -> Result<Rcvar, Stop> {
    scope.budget.spend(1)?;
    Ok(match value {
        // A reference to another part of the rule, such as `$(./../name)`.
        Variable::String(text) if text.contains("$(") && text.contains("./") && !text.contains("\\$(") => {
            return Err(Stop::Unknown("it has a reference of the form $(…)".into()));
        }
        Variable::String(text) => in_text(text, scope)?,
        Variable::Array(items) => {
            Variable::Array(items.iter().map(|item| substitute(item, scope)).collect::<Result<_, _>>()?).into()
        }
        Variable::Object(entries) => {
            let mut filled = BTreeMap::new();
            for (key, value) in entries {
                let key = if key.contains("{{") { to_text(&*in_text(key, scope)?) } else { key.clone() };
                filled.insert(key, substitute(value, scope)?);
            }
            Variable::Object(filled).into()
        }
        other => other.clone().into(),
    })
}

/// A text that is one variable and nothing else gives that variable's value, of whatever type.
pub fn in_text(text: &str, scope: &Scope<'_>) -> Result<Rcvar, Stop> {
    let mut text = text.to_owned();
    while text.contains("{{") {
        let Some(found) = find(&text).next() else { break };
        let (source, is_shallow) = expression(found.as_str());
        let value = scope.query(source)?;
        // A list may hold the same variable twice, and be the value of the next variable.
        pay_for_walk(&value, scope.budget)?;
        if found.len() == text.len() {
            return Ok(value);
        }
        let filling = if is_shallow { to_text(&value).replace("{{", "\\{{") } else { to_text(&value) };
        scope.budget.spend_bytes(text.len() + filling.len())?;
        let range = found.range();
        text.replace_range(range, &filling);
    }
    Ok(Variable::String(text.replace("\\{{", "{{")).into())
}
