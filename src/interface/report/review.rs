//! The Markdown report on a change, which fits a pull request's comment.

use std::io::{self, Write};

use super::Outcome;
use super::markdown::{finding_row, write_rows};
use crate::common::model::{Deletion, Finding, Repeated, Review, Severity};
use crate::common::show::text::{count, fenced, markdown, some_of};

/// A comment takes 65,536 characters. This leaves room for the closing lines and the action's mark.
const MAX_BYTES: usize = 64_000;

/// What the tables may take. The diff gets the rest.
const NEW_FINDINGS_BYTES: usize = 20_000;
const TABLE_BYTES: usize = 6_000;

pub fn write(outcome: &Outcome<'_>, review: &Review, out: &mut dyn Write) -> io::Result<()> {
    let (old, new): (Vec<_>, Vec<_>) = outcome.errors_first().partition(|finding| finding.is_new == Some(false));
    let mut text = Vec::new();
    writeln!(
        text,
        "## {}\n\n{}. Checked: {}.",
        verdict(outcome, review, &new, &old),
        review.totals,
        outcome.share_checked()
    )?;
    if !new.is_empty() {
        writeln!(text, "\n### New findings\n")?;
        findings(outcome, &new, NEW_FINDINGS_BYTES, &mut text)?;
    }
    table("Deleted", "Object | Lost with it | In", &review.deleted, &mut text, |row| {
        let Deletion { object, data, is_certain } = &row.what;
        let object = if data.is_some() { format!("**{}**", markdown(object)) } else { markdown(object) };
        let doubt = if *is_certain { "" } else { " (if it is pruned)" };
        format!("{object}{doubt} | {} | {}", data.unwrap_or_default(), markdown(&clusters(row)))
    })?;
    let cells = |cells: &[&String]| cells.iter().map(|cell| markdown(cell)).collect::<Vec<_>>().join(" | ");
    table("Changed, but not checked", "Target | Reason", &review.unseen, &mut text, |row| {
        cells(&[&targets(row), &row.what])
    })?;
    table("Versions", "Object | From | To | In", &review.versions, &mut text, |row| {
        cells(&[&row.what.object, &row.what.from, &row.what.to, &clusters(row)])
    })?;
    table("Restarts", "Workload | In", &review.restarts, &mut text, |row| cells(&[&row.what, &clusters(row)]))?;
    if !old.is_empty() {
        writeln!(text, "\n<details><summary>{} from before the change</summary>\n", count(old.len(), "finding"))?;
        findings(outcome, &old, TABLE_BYTES, &mut text)?;
        writeln!(text, "\n</details>")?;
    }
    diff(&review.diffs, &mut text)?;
    out.write_all(&text)
}

/// It says "passed" only where the change neither warns, nor deletes, nor goes unchecked.
fn verdict(outcome: &Outcome<'_>, review: &Review, new: &[&Finding], old: &[&Finding]) -> String {
    let errors = |findings: &[&Finding]| findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let with_data = review.deleted.iter().filter(|row| row.what.data.is_some()).count();
    let data = if with_data > 0 { format!(", of which {with_data} may hold data") } else { String::new() };
    let unseen = review.unseen.iter().map(|row| row.targets.len()).sum();
    let concerns = [
        (errors(new), "new error", String::new()),
        (new.len() - errors(new), "new warning", String::new()),
        (review.deleted.len(), "deletion", data),
        (unseen, "changed target", " not fully checked".into()),
    ];
    let concerns = concerns.iter().filter(|(number, ..)| *number > 0);
    let mut parts: Vec<_> = concerns.map(|(number, noun, rest)| count(*number, noun) + rest).collect();
    let status = if !outcome.fails() && !parts.is_empty() { "asks for a look" } else { outcome.status() };
    if parts.is_empty() {
        parts.push(
            if outcome.summary.targets == 0 && review.diffs.is_empty() {
                "the change reaches no target"
            } else {
                "no new finding"
            }
            .into(),
        );
    }
    let old = old.len() + outcome.set_aside.old.unwrap_or(0);
    parts.extend((old > 0).then(|| format!("{} from before", count(old, "finding"))));
    format!("kubevet {status}: {}", parts.join("; "))
}

fn findings(outcome: &Outcome<'_>, findings: &[&Finding], room: usize, out: &mut Vec<u8>) -> io::Result<()> {
    writeln!(out, "| Severity | Where | Finding |\n|---|---|---|")?;
    write_rows(findings.iter().map(|finding| finding_row(outcome, finding)), findings.len(), room, out)
}

fn targets<T>(row: &Repeated<T>) -> String {
    some_of(row.targets.iter().map(String::as_str))
}

/// Of a target that a controller deploys, only the cluster.
fn clusters<T>(row: &Repeated<T>) -> String {
    let mut names: Vec<_> = row.targets.iter().filter_map(|target| target.split(": ").next()).collect();
    names.dedup();
    some_of(names.into_iter())
}

fn table<T>(
    title: &str,
    head: &str,
    rows: &[Repeated<T>],
    out: &mut Vec<u8>,
    cells: impl Fn(&Repeated<T>) -> String,
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n### {title}\n\n| {head} |\n|{}", "---|".repeat(head.split('|').count()))?;
    let line = |row: &Repeated<T>| format!("| {} |", cells(row));
    write_rows(rows.iter().map(line), rows.len(), TABLE_BYTES, out)
}

fn diff(objects: &[Repeated<Vec<String>>], out: &mut Vec<u8>) -> io::Result<()> {
    if objects.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n<details><summary>The rendered diff: {}</summary>", count(objects.len(), "object"))?;
    let mut left_out = 0;
    for same_targets in objects.chunk_by(|a, b| a.targets == b.targets) {
        let (title, mut lines) = (markdown(&targets(&same_targets[0])), Vec::new());
        let mut room = MAX_BYTES.saturating_sub(out.len() + title.len() + 700);
        for object in same_targets {
            match room.checked_sub(object.what.iter().map(|line| line.len() + 1).sum()) {
                Some(left) => room = left,
                None => {
                    left_out += 1;
                    continue;
                }
            }
            lines.extend(object.what.iter().map(String::as_str));
        }
        if !lines.is_empty() {
            write!(out, "\n**{title}**\n\n{}", fenced("diff", &lines.join("\n")))?;
        }
    }
    if left_out > 0 {
        writeln!(out, "\n{} did not fit here; `kubevet diff` shows all.", count(left_out, "more object"))?;
    }
    writeln!(out, "\n</details>")
}
