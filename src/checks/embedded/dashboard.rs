//! The PromQL in the panels of a Grafana dashboard.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::file;
use super::rules::DASHBOARD;
use crate::checks::Cursor;
use crate::common::model::Fault;
use crate::text::syntax::promql::{self, Flaw};
use crate::text::yaml::Node;

/// A comment, a string, a variable in a range or an offset, or any other variable.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    let (string, variable) =
        (r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"#, r"\$\{[^}]*\}|\$[0-9A-Za-z_]+|\[\[[0-9A-Za-z_:]+\]\]");
    let range = format!(r"\[ *(?:{variable})[a-z]* *\]");
    Regex::new(&format!(r"(#[^\n]*)|({string})|({range})|{variable}")).expect("the pattern is valid")
});

pub fn check(field: Cursor<'_>, text: &str) {
    // MetricsQL is a wider dialect, which VictoriaMetrics serves under Prometheus's name.
    let is_metricsql = ["victoria", "Victoria", "vmagent"].iter().any(|word| text.contains(word));
    if field.is_secret() || !text.contains("\"expr\"") {
        return;
    }
    file::check(field, text, |root| {
        let mut found = Vec::new();
        queries(root.object().root(), true, &mut found);
        let mut flaws: Vec<_> = found.into_iter().filter_map(|query| Some((query, flaw(query.as_str()?)?))).collect();
        if is_metricsql || flaws.iter().any(|(_, flaw)| matches!(flaw, Outcome::Foreign)) {
            flaws.retain(|(_, flaw)| matches!(flaw, Outcome::Unbalanced));
        }
        for (query, flaw) in flaws {
            let reason = if let Outcome::Invalid(reason) = &flaw { reason } else { "its brackets do not match" };
            let fault = Fault::new(&DASHBOARD, format!("the query is not PromQL: {reason}"));
            root.to(query).report(fault.help("the panel would show an error in place of its data"));
        }
    });
}

enum Outcome {
    Unbalanced,
    Invalid(String),
    /// It has a function of another dialect.
    Foreign,
}

/// A panel or a query that names no data source has that of the one around it.
fn queries<'a>(node: Node<'a>, mut is_prometheus: bool, found: &mut Vec<Node<'a>>) {
    if let Some(source) = node.get("datasource").filter(|source| !source.is_null()) {
        let name = source.get("type").unwrap_or(source).written().to_lowercase();
        is_prometheus = !name.contains("log") && !name.contains("loki") && (name.contains("prom") || !source.is_map());
    }
    if is_prometheus && !node.is_true_at("hide") && node.get("refId").is_some() {
        found.extend(node.get("expr"));
    }
    for child in node.items().chain(node.entries().map(|(_, child)| child)).filter(|child| child.len() > 0) {
        queries(child, is_prometheus, found);
    }
}

fn flaw(query: &str) -> Option<Outcome> {
    let (mut has_variable, mut code) = (false, String::new());
    let mut end = 0;
    let filled = PART.replace_all(query, |part: &Captures<'_>| {
        let whole = part.get_match();
        code.push_str(&query[std::mem::replace(&mut end, whole.end())..whole.start()]);
        match (part.get(1), part.get(2), part.get(3)) {
            (Some(_), ..) => String::new(),
            (_, Some(string), _) if string.as_str().contains('$') || string.as_str().contains("[[") => "\"x\"".into(),
            (_, Some(string), _) => string.as_str().into(),
            (.., Some(_)) => "[5m]".into(),
            _ => {
                has_variable = true;
                String::new()
            }
        }
    });
    code.push_str(&query[end..]);
    if [['(', ')'], ['[', ']'], ['{', '}']]
        .iter()
        .any(|&[open, close]| code.matches(open).count() != code.matches(close).count())
    {
        return Some(Outcome::Unbalanced);
    }
    // Such a variable may stand for a name, a number, an operator or a whole matcher.
    if has_variable || filled.trim().is_empty() {
        return None;
    }
    match promql::check(&filled) {
        Ok(()) | Err(Flaw::Unchecked(_)) => None,
        Err(Flaw::Invalid(reason)) => Some(Outcome::Invalid(reason)),
        Err(Flaw::Foreign(_)) => Some(Outcome::Foreign),
    }
}
