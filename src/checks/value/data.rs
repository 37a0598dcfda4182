//! The files in a ConfigMap or Secret.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::exponent;
use crate::checks::{Cursor, embedded};
use crate::common::model::{Fault, Gap, Rule, Severity};
use crate::text::source::Source;
use crate::text::syntax::go::decode_base64_text;
use crate::text::yaml::{self, Node};

pub static RULE: Rule = Rule {
    id: "value/embedded-file",
    severity: Severity::Warning,
    summary: "An entry called `*.json`, `*.yaml` or `*.yml` does not parse.",
    explanation: "The program that mounts the ConfigMap or Secret will most likely fail to read it. In a chart, look \
        at `indent` and `nindent` first. An entry that holds a template or a variable is not checked, \
        and neither is JSON whose only fault is lines that start with `//`.",
    failing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  app.json: '{\"port\": 80,}'\n",
    passing: "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  app.json: '{\"port\": 80}'\n",
};

pub fn check(root: Cursor<'_>) {
    let object = root.object();
    for field in ["data", "stringData"] {
        let is_encoded = field == "data" && object.kind() == "Secret";
        for (name, node) in object.root().get(field).into_iter().flat_map(Node::entries) {
            match node.as_str() {
                Some(text) if !is_encoded => entry(root, name, node, text),
                Some(text) if let Some(text) = decode_base64_text(text) => entry(root, name, node, &text),
                _ => {}
            }
        }
    }
}

fn entry(root: Cursor<'_>, name: &str, node: Node<'_>, text: &str) {
    embedded::check_entry(root.to(node), name, text);
    let (format, flaw) = match name.rsplit_once('.') {
        // JSON has one type of number, so an exponent does no harm there.
        Some((_, "json")) => ("JSON", json_flaw(text.trim_start_matches('\u{feff}'))),
        extension => {
            exponent::in_text(root, node, text);
            ("YAML", matches!(extension, Some((_, "yaml" | "yml"))).then(|| yaml_flaw(text)).flatten())
        }
    };
    let Some((line, reason)) = flaw else { return };
    let may_be_rewritten = if embedded::has_own_templates(name) {
        let is_near = |number: usize| number + 2 >= line && number < line;
        let is_sign = |(number, own): (usize, &str)| {
            is_template(own, "JSON") && (is_near(number) || own.trim_start().starts_with(['{', '$', '<']))
        };
        text.lines().enumerate().any(is_sign)
    } else {
        is_template(text, format)
    };
    if !may_be_rewritten && !text.trim().is_empty() && !is_vault_reference(text) {
        if format == "JSON" && is_json_with_comments(text) {
            let remedy = "remove the comments, unless the program that reads the file accepts them";
            return root.unchecked(Gap::new("JSON files with comments", remedy));
        }
        let fault = Fault::new(&RULE, format!("the entry is not {format}: {reason}, in its line {line}"));
        let fault = fault.help("the program that reads this file is likely to refuse it");
        let field = root.to(node);
        let written = text.lines().nth(line.saturating_sub(1)).map(str::trim).filter(|line| line.len() > 3);
        field.report(match written {
            Some(written) if !field.object().is_secret(&field.path()) => fault.on_text(written),
            _ => fault,
        });
    }
}

/// Whether something is likely to rewrite the file before it is parsed. A variable or a template
/// inside a JSON string breaks nothing, and dashboards are full of them.
fn is_template(text: &str, format: &str) -> bool {
    text.lines().any(|line| {
        let mut outside_strings = line.split('"').step_by(if format == "JSON" { 2 } else { 1 });
        outside_strings.any(|part| ["{{", "{%", "<%", "${", "$(", "ENC["].iter().any(|opening| part.contains(opening)))
    })
}

/// Many programs accept lines that start with `//`.
fn is_json_with_comments(text: &str) -> bool {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    serde_json::from_str::<IgnoredAny>(&lines.join("\n")).is_ok()
}

/// The line and the reason. Neither parser quotes the text.
fn json_flaw(text: &str) -> Option<(usize, String)> {
    let error = serde_json::from_str::<IgnoredAny>(text).err()?;
    // Some programs read a stream of values, each on a line of its own.
    let starts_value = text.lines().nth(error.line().saturating_sub(1)).is_some_and(|line| line.starts_with('{'));
    if starts_value && serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>().all(|value| value.is_ok()) {
        return None;
    }
    let reason = error.to_string();
    Some((error.line(), reason.split(" at line ").next().unwrap_or(&reason).into()))
}

fn yaml_flaw(text: &str) -> Option<(usize, String)> {
    let source = Source::generated(text);
    let error = yaml::documents(&source).find_map(Result::err).filter(|error| !error.is_limit)?;
    // kubectl also refuses sound YAML that has no JSON form; other programs do not.
    let is_unsound =
        serde_yaml::Deserializer::from_str(text).any(|document| IgnoredAny::deserialize(document).is_err());
    is_unsound.then(|| (source.line_of(error.span.start), error.message))
}

/// Whether a value only names a secret that a tool such as vals, 1Password or Argo CD's Vault plugin puts there.
pub fn is_vault_reference(text: &str) -> bool {
    ["ref+", "op://", "vault:", "<path:"].iter().any(|beginning| text.starts_with(beginning))
}
