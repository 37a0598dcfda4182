//! The JSON report. Scripts depend on it: within a version, keys are only ever added.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::Outcome;
use crate::common::model::{
    BaselineEntry, Coverage, Finding, Fix, Identity, Place, Reach, Report, Review, SetAside, Severity, Summary,
    TargetKind,
};

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    status: &'static str,
    summary: Totals,
    coverage: Coverage,
    renderers: &'a BTreeMap<&'static str, String>,
    targets: Vec<Target<'a>>,
    findings: Vec<Entry<'a>>,
    unchecked: Vec<Gap<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    charts: &'a [Reach],
    #[serde(rename = "staleBaseline", skip_serializing_if = "<[_]>::is_empty")]
    stale: &'a [BaselineEntry],
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<&'a Review>,
}

#[derive(Serialize)]
struct Totals {
    #[serde(flatten)]
    summary: Summary,
    #[serde(flatten)]
    set_aside: SetAside,
}

#[derive(Serialize)]
struct Target<'a> {
    name: &'a str,
    kind: TargetKind,
    standing: &'static str,
    status: &'static str,
    objects: usize,
    unchecked: usize,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
}

#[derive(Serialize)]
struct Entry<'a> {
    rule: &'static str,
    severity: Severity,
    message: &'a str,
    help: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    fixes: &'a [Fix],
    object: Option<&'a Identity>,
    field: Option<String>,
    #[serde(flatten)]
    place: Position<'a>,
    related: Vec<Position<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    settings: Option<&'a str>,
    #[serde(rename = "kubernetesVersions", skip_serializing_if = "Vec::is_empty")]
    versions: Vec<String>,
    #[serde(rename = "new", skip_serializing_if = "Option::is_none")]
    is_new: Option<bool>,
    targets: Vec<&'a str>,
}

#[derive(Serialize)]
struct Position<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    approximate: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
}

#[derive(Serialize)]
struct Gap<'a> {
    reason: &'a str,
    remedy: &'a str,
    count: usize,
    targets: Vec<&'a str>,
}

pub fn write(outcome: &Outcome<'_>, out: &mut dyn Write) -> io::Result<()> {
    let report = outcome.report;
    let targets = report.targets.iter().zip(&outcome.statuses).map(|(target, status)| Target {
        name: &target.name,
        kind: target.kind,
        standing: target.standing.name(),
        status: status.name(),
        objects: target.objects.len(),
        unchecked: target.unchecked(),
        notes: &target.notes,
    });
    let unchecked = outcome.unchecked.iter().map(|group| Gap {
        reason: &group.gap.reason,
        remedy: &group.gap.remedy,
        count: group.count,
        targets: outcome.names(&group.targets).collect(),
    });
    let document = Document {
        version: 1,
        status: outcome.status(),
        summary: Totals { summary: outcome.summary, set_aside: outcome.set_aside },
        coverage: outcome.coverage,
        renderers: &outcome.renderers,
        targets: targets.collect(),
        findings: report.findings.iter().map(|finding| entry(report, finding)).collect(),
        unchecked: unchecked.collect(),
        charts: &report.reach,
        stale: &report.stale,
        change: report.review.as_ref(),
    };
    write_pretty(&document, out)
}

pub fn write_pretty(document: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    // The serializer writes a few bytes at a time, which is slow through a `dyn Write`.
    let mut out = io::BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out)?;
    out.flush()
}

fn entry<'a>(report: &'a Report, finding: &'a Finding) -> Entry<'a> {
    Entry {
        rule: finding.rule.id,
        severity: finding.severity,
        message: &finding.message,
        help: finding.help.as_ref().map(ToString::to_string),
        fixes: &finding.fixes,
        object: finding.object(),
        field: Some(finding.field.to_string()).filter(|field| !field.is_empty()),
        place: position(&finding.place),
        related: finding.related.iter().map(position).collect(),
        settings: finding.settings.as_deref(),
        versions: finding.version_names(),
        is_new: finding.is_new,
        targets: report.targets_of(finding).collect(),
    }
}

fn position(place: &Place) -> Position<'_> {
    let Place { file, line, column, approximate, label, .. } = place;
    Position { file, line: *line, column: *column, approximate: *approximate, label: label.as_deref() }
}
