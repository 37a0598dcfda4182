//! GitLab's Code Quality report.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Outcome;
use super::outcome::Row;
use crate::common::model::Severity;
use crate::common::show::text::printable;

#[derive(Serialize)]
struct Issue {
    description: String,
    check_name: &'static str,
    fingerprint: String,
    severity: &'static str,
    location: Location,
}

#[derive(Serialize)]
struct Location {
    path: String,
    lines: Lines,
}

#[derive(Serialize)]
struct Lines {
    begin: usize,
}

pub fn write(outcome: &Outcome<'_>, out: &mut dyn Write) -> io::Result<()> {
    // GitLab tells new issues from old ones by the fingerprint, so it is unique and outlasts moved lines.
    let mut seen = FxHashMap::<_, usize>::default();
    let mut fingerprint = |identity: String| {
        let hash = blake3::hash(identity.as_bytes());
        let repeats = seen.entry(hash).and_modify(|repeats| *repeats += 1).or_default();
        format!("{}{repeats:x}", &hash.to_hex()[..32])
    };
    let mut issues = Vec::new();
    for finding in &outcome.report.findings {
        let path = outcome.workspace.in_repository(&finding.place.file);
        let object = finding.object().map(ToString::to_string).unwrap_or_default();
        issues.push(Issue {
            description: printable(&outcome.description(finding).join("; ")).into(),
            check_name: finding.rule.id,
            fingerprint: fingerprint(format!("{}\0{path}\0{object}\0{}", finding.rule.id, finding.field)),
            severity: if finding.severity == Severity::Error { "major" } else { "minor" },
            location: Location { path, lines: Lines { begin: finding.place.line } },
        });
    }
    // A line on how much was checked stands with the first gap, since an issue must have a place.
    let share =
        outcome.unchecked.first().map(|group| (group, format!("checked: {}", outcome.share_checked()), "checked"));
    let gaps =
        outcome.unchecked.iter().map(|group| (group, outcome.describe_unchecked(&Row::of(group)), &*group.gap.reason));
    for (group, description, identity) in gaps.chain(share) {
        let path = outcome.workspace.in_repository(&outcome.report.targets[group.targets[0]].name);
        issues.push(Issue {
            description: printable(&description).into(),
            check_name: "unchecked",
            fingerprint: fingerprint(identity.into()),
            severity: "info",
            location: Location { path, lines: Lines { begin: 1 } },
        });
    }
    super::json::write_pretty(&issues, out)
}
