//! Whole numbers that Helm printed with an exponent.

use crate::checks::Cursor;
use crate::common::model::{Fault, Rule, Severity};
use crate::text::yaml::Node;

pub static RULE: Rule = Rule {
    id: "value/exponent",
    severity: Severity::Warning,
    summary: "A whole number is written as `1e+07`.",
    explanation: "Helm reads every number in a values file as a float, and prints one of a million or more with an \
        exponent. Programs that want an integer refuse that, or read it as 1. Pass the value through `int64` in \
        the template, or quote it in the values file.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  MAX_BYTES: \"1e+07\"\n",
    passing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  MAX_BYTES: \"10000000\"\n",
};

pub fn in_annotations(root: Cursor<'_>, holder: Node<'_>) {
    for (_, value) in holder.dig(&["metadata", "annotations"]).into_iter().flat_map(Node::entries) {
        in_node(root, value);
    }
}

pub fn in_container(root: Cursor<'_>, container: Node<'_>) {
    let values = container.items_at("env").filter_map(|entry| entry.get("value"));
    for word in values.chain(container.items_at("command")).chain(container.items_at("args")) {
        in_node(root, word);
    }
}

fn in_node(root: Cursor<'_>, node: Node<'_>) {
    if let Some(text) = node.as_str() {
        in_text(root, node, text);
    }
}

pub fn in_text(root: Cursor<'_>, node: Node<'_>, text: &str) {
    if memchr::memchr(b'+', text.as_bytes()).is_none() {
        return;
    }
    let Some((written, value)) = text.lines().find_map(setting) else { return };
    let field = root.to(node);
    let help = "helm prints large numbers in this form; use `int64` in the template, or quote the number in the values";
    if field.object().is_secret(&field.path()) {
        return field.report(Fault::new(&RULE, "the value holds a whole number written with an exponent").help(help));
    }
    let fault = Fault::new(&RULE, format!("{written} means {value}, but is not written as an integer"));
    field.report(fault.help(help).on_text(written));
}

/// The number in a line that is just a number, or a name and a number. In a formula an exponent is at home.
fn setting(line: &str) -> Option<(&str, f64)> {
    let mut words =
        line.split([' ', '\t', '=', ':', '"', '\'', ';', ',']).filter(|word| !word.is_empty() && *word != "-");
    let written = words.next_back()?;
    let (mantissa, exponent) = written.split_once("e+")?;
    let is_go_form = exponent.len() == 2 && matches!(mantissa.as_bytes(), [b'1'..=b'9'] | [b'1'..=b'9', b'.', ..]);
    let value = written.parse::<f64>().ok().filter(|value| *value >= 1e6 && *value < 1e19 && value.fract() == 0.0)?;
    (is_go_form && words.count() <= 1).then_some((written, value))
}

#[cfg(test)]
mod tests {
    use super::setting;

    #[test]
    fn only_settings_in_the_form_that_go_prints_count() {
        for line in ["1e+07", "--max-bytes=4.194304e+06", "  limit: \"1e+06\"", "maxmemory 1e+09;"] {
            assert!(setting(line).is_some(), "{line}");
        }
        for line in ["1e7", "1e+7", "1e+03", "12e+07", "1.23456789e+06", "expr: rate(x) > 1e+06", "ae+07"] {
            assert_eq!(setting(line), None, "{line}");
        }
    }
}
