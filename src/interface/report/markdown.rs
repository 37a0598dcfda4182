//! Markdown for a job summary or a comment.

use std::io::{self, Write};

use super::Outcome;
use crate::common::files::relative;
use crate::common::model::{Finding, Place, Status};
use crate::common::show::text::{markdown, some_of};
use crate::text::syntax::url;

// Together they stay under the 1 MiB that GitHub takes for a step's summary.
const FINDINGS_BYTES: usize = 800_000;
const OTHER_TABLE_BYTES: usize = 100_000;

pub fn write(outcome: &Outcome<'_>, out: &mut dyn Write) -> io::Result<()> {
    let report = outcome.report;
    writeln!(out, "## kubevet {}\n\n{}.", outcome.status(), outcome.totals())?;
    writeln!(out, "\nChecked: {}.", outcome.share_checked())?;
    outcome.share_reached().map_or(Ok(()), |line| writeln!(out, "\nCharts: {line}."))?;

    if !report.findings.is_empty() {
        writeln!(out, "\n| Severity | Where | Finding |\n|---|---|---|")?;
        let rows = outcome.errors_first().map(|finding| finding_row(outcome, finding));
        write_rows(rows, report.findings.len(), FINDINGS_BYTES, out)?;
    }
    if !outcome.unchecked.is_empty() {
        writeln!(out, "\n### Not checked\n\n| Count | Reason | Remedy | Targets |\n|--:|---|---|---|")?;
        let folded = outcome.folded();
        let rows = folded.iter().map(|row| {
            let cells = [&row.reason, row.remedy, &some_of(outcome.names(row.targets))].map(markdown);
            format!("| {} | {} |", row.count, cells.join(" | "))
        });
        write_rows(rows, folded.len(), OTHER_TABLE_BYTES, out)?;
    }
    let targets = report.targets.iter().zip(&outcome.statuses);
    let targets: Vec<_> = targets.filter(|(_, status)| **status != Status::Passed).collect();
    if !targets.is_empty() {
        writeln!(out, "\n<details><summary>Targets that did not pass</summary>\n")?;
        writeln!(out, "| Target | Status | Objects |\n|---|---|--:|")?;
        let rows = targets.iter().map(|(target, status)| {
            format!("| {} | {} | {} |", markdown(&target.name), status.name(), target.objects.len())
        });
        write_rows(rows, targets.len(), OTHER_TABLE_BYTES, out)?;
        writeln!(out, "\n</details>")?;
    }
    Ok(())
}

pub(super) fn finding_row(outcome: &Outcome<'_>, finding: &Finding) -> String {
    let lines: Vec<_> = outcome.description(finding).iter().map(|line| markdown(line)).collect();
    let (severity, place) = (finding.severity.name(), linked(outcome, &finding.place));
    format!("| **{severity}**<br>`{}` | {place} | {} |", finding.rule.id, lines.join("<br>"))
}

/// `file:line`, as a link if the repository has that file. Without a base, only a review has links, which are relative.
fn linked(outcome: &Outcome<'_>, place: &Place) -> String {
    let (text, repository) = (format!("{}:{}", markdown(&place.file), place.line), &outcome.workspace.repository);
    let base = match &outcome.link_base {
        Some(base) => url::escape(base.trim_end_matches('/'), b":/%@-._~") + "/",
        None if outcome.report.review.is_some() => String::new(),
        None => return text,
    };
    match place.path.as_ref().filter(|path| path.starts_with(repository.root()) && repository.files.is_file(path)) {
        Some(path) => {
            format!("[{text}]({base}{}#L{})", url::escape(&relative(path, repository.root()), b"/-._~"), place.line)
        }
        None => text,
    }
}

pub(super) fn write_rows(
    rows: impl Iterator<Item = String>,
    count: usize,
    mut room: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    for (written, row) in rows.enumerate() {
        match room.checked_sub(row.len() + 1) {
            Some(left) => room = left,
            None => return writeln!(out, "\n{} more did not fit here; see the JSON report.", count - written),
        }
        writeln!(out, "{row}")?;
    }
    Ok(())
}
