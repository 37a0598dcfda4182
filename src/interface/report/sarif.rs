//! SARIF 2.1.0, as GitHub's code scanning takes it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Outcome;
use crate::common::model::{Finding, Fix, Place, Rule};
use crate::common::show::text::printable;
use crate::text::syntax::url;

/// GitHub refuses a run with more.
const MAX_RESULTS: usize = 25_000;

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    invocations: Value,
    properties: Value,
    column_kind: &'static str,
    #[serde(serialize_with = "results")]
    results: &'a Outcome<'a>,
}

pub fn write(outcome: &Outcome<'_>, out: &mut dyn Write) -> io::Result<()> {
    let findings = &outcome.report.findings;
    let rules: BTreeMap<_, _> = findings.iter().map(|finding| (finding.rule.id, finding.rule)).collect();
    let rules: Vec<_> = rules.into_values().map(rule).collect();
    let left_out = findings.len().saturating_sub(MAX_RESULTS);
    let notes = outcome.folded().into_iter().map(|row| outcome.describe_unchecked(&row));
    let notes = notes.chain((left_out > 0).then(|| format!("{left_out} more findings did not fit in this report")));
    let notes: Vec<_> = notes.map(|note| json!({"level": "warning", "message": message(&[note])})).collect();
    let run = Run {
        tool: json!({"driver": {"name": "kubevet", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules}}),
        invocations: json!([{"executionSuccessful": true, "toolExecutionNotifications": notes}]),
        properties: json!({"summary": outcome.summary, "checked": outcome.share_checked()}),
        column_kind: "unicodeCodePoints",
        results: outcome,
    };
    let log = Log { schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] };
    super::json::write_pretty(&log, out)
}

fn rule(rule: &Rule) -> Value {
    let [summary, explanation] = [rule.summary, rule.explanation].map(without_arguments);
    json!({
        "id": rule.id,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": summary},
        "help": {"text": explanation, "markdown": explanation},
        "defaultConfiguration": {"level": rule.severity},
    })
}

/// One at a time, since a tree of them all would be large.
fn results<S: Serializer>(outcome: &Outcome<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(outcome.errors_first().take(MAX_RESULTS).map(|finding| result(outcome, finding)))
}

fn result(outcome: &Outcome<'_>, finding: &Finding) -> Value {
    let artifact = |place: &Place| json!({"uri": url::escape(&outcome.workspace.in_repository(&place.file), b"/-._~"), "uriBaseId": "%SRCROOT%"});
    let position = |place: &Place| {
        json!({
            "artifactLocation": artifact(place),
            "region": {"startLine": place.line, "startColumn": place.column},
        })
    };
    let related = finding.related.iter().zip(1..).map(|(place, id)| {
        json!({"id": id, "physicalLocation": position(place), "message": message(&[super::outcome::mention(place)])})
    });
    let mut result = json!({
        "ruleId": finding.rule.id,
        "level": finding.severity,
        "message": message(&outcome.description(finding)),
        "locations": [{"physicalLocation": position(&finding.place)}],
        "relatedLocations": related.collect::<Value>(),
    });
    if !finding.fixes.is_empty() {
        result["fixes"] =
            finding.fixes.iter().map(|it| fix(it, artifact(&finding.place), finding.place.line)).collect();
    }
    result
}

fn fix(fix: &Fix, artifact: Value, line: usize) -> Value {
    let replacements = fix.edits.iter().map(|edit| {
        let region =
            json!({"startLine": line, "startColumn": edit.column, "endLine": line, "endColumn": edit.end_column});
        json!({"deletedRegion": region, "insertedContent": {"text": edit.text}})
    });
    json!({
        "description": message(std::slice::from_ref(&fix.title)),
        "artifactChanges": [{"artifactLocation": artifact, "replacements": replacements.collect::<Value>()}],
        "properties": {"certain": fix.is_certain},
    })
}

fn message(lines: &[String]) -> Value {
    let mut text = without_arguments(&lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n"));
    // Even a plain message has links, written `[text](target)`.
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({"text": text})
}

/// In SARIF a single brace starts a reference to an argument.
fn without_arguments(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
