//! The Markdown report on a change, which fits a pull request's comment.

use std::io::{self, Write};

use super::Outcome;
use super::markdown::{finding_row, write_rows};
use crate::common::model::{Deletion, Finding, Flag, NotChecked, Repeated, Review, Severity, VersionChange};
use crate::common::show::text::{count, fenced, markdown, some_of};

/// A comment takes 65,536 characters. This leaves room for the closing lines and the action's mark.
const MAX_BYTES: usize = 64_000;

/// What the tables may take. The diff gets the rest.
const NEW_FINDINGS_BYTES: usize = 20_000;
const TABLE_BYTES: usize = 5_000;

pub fn write(outcome: &Outcome<'_>, review: &Review, out: &mut dyn Write) -> io::Result<()> {
    let (old, new): (Vec<_>, Vec<_>) = outcome.errors_first().partition(|finding| finding.is_new == Some(false));
    let text = &mut Vec::new();
    let (verdict, checked) = (verdict(outcome, review, &new, &old), outcome.share_checked());
    writeln!(text, "## {verdict}\n\n{}. Checked: {checked}{}.", review.diff.totals, outcome.findings_set_aside())?;
    if !new.is_empty() {
        writeln!(text, "\n### New findings\n")?;
        findings(outcome, &new, NEW_FINDINGS_BYTES, text)?;
    }
    table("Look at this", "Flag | Objects | What | In", &review.flags, text, |Flag { concern, detail }, objects| {
        format!("**{}** | {objects} | {}", concern.name(), markdown(detail))
    })?;
    table("Deleted", "Objects | Lost with them | In", &review.deleted, text, |deletion, objects| {
        let Deletion { data, is_certain, is_accepted } = deletion;
        let objects = if data.is_some() { format!("**{objects}**") } else { objects.into() };
        let doubt = if *is_certain { "" } else { " (if pruned)" };
        format!("{objects}{doubt}{} | {}", if *is_accepted { " (accepted)" } else { "" }, data.unwrap_or_default())
    })?;
    table("Left in the cluster without an owner", "Objects | In", &review.left_behind, text, |(), all| all.into())?;
    table("Changed, but not checked", "What | Why | In", &review.unchecked, text, |NotChecked { reason, .. }, all| {
        format!("{all} | {}", markdown(reason))
    })?;
    table("Versions", "Of | From | To | In", &review.versions, text, |VersionChange { image, from, to }, objects| {
        let of = if image.is_empty() { objects.into() } else { format!("**{}**<br>{objects}", markdown(image)) };
        format!("{of} | {} | {}", markdown(from), markdown(to))
    })?;
    table("Restarts", "Workloads | In", &review.restarts, text, |(), workloads| workloads.into())?;
    if !old.is_empty() {
        writeln!(text, "\n<details><summary>{} from before the change</summary>\n", count(old.len(), "finding"))?;
        findings(outcome, &old, TABLE_BYTES, text)?;
        writeln!(text, "\n</details>")?;
    }
    folded("Changed", &review.changed, text)?;
    folded("Added", &review.added, text)?;
    out.write_all(text)
}

/// It says "passed" only where the change neither warns, nor deletes, nor is flagged, nor goes unchecked.
fn verdict(outcome: &Outcome<'_>, review: &Review, new: &[&Finding], old: &[&Finding]) -> String {
    let errors = new.iter().filter(|finding| finding.severity == Severity::Error).count();
    let with_data = objects_in(review.deleted.iter().filter(|row| row.what.data.is_some()));
    let data = if with_data > 0 { format!(", of which {with_data} may hold data") } else { String::new() };
    let mut flagged: Vec<_> = review.flags.iter().map(|row| row.what.concern.name()).collect();
    flagged.dedup();
    let concerns = [
        (errors, "new error", String::new()),
        (new.len() - errors, "new warning", String::new()),
        (objects_in(&review.deleted), "deletion", data),
        (objects_in(&review.left_behind), "object", " left behind".into()),
        (review.flags.len(), "flag", format!(" ({})", flagged.join(", "))),
        (objects_in(&review.unchecked), "part", " of the change not checked".into()),
    ];
    let concerns = concerns.iter().filter(|(number, ..)| *number > 0);
    let mut parts: Vec<_> = concerns.map(|(number, noun, rest)| count(*number, noun) + rest).collect();
    let status = outcome.status();
    let status = if status == "passed" && !parts.is_empty() { String::new() } else { format!(" {status}") };
    if parts.is_empty() {
        let is_idle = outcome.summary.targets == 0 && review.diff.targets.is_empty();
        parts.push(if is_idle { "the change reaches no target" } else { "no new finding" }.into());
    }
    let old = old.len() + outcome.set_aside.old.unwrap_or(0);
    parts.extend((old > 0).then(|| format!("{} from before", count(old, "finding"))));
    format!("kubevet{status}: {}", parts.join("; "))
}

fn objects_in<'a, T: 'a>(rows: impl IntoIterator<Item = &'a Repeated<T>>) -> usize {
    rows.into_iter().map(|row| row.objects.len()).sum()
}

fn findings(outcome: &Outcome<'_>, findings: &[&Finding], room: usize, out: &mut Vec<u8>) -> io::Result<()> {
    writeln!(out, "| Severity | Where | Finding |\n|---|---|---|")?;
    write_rows(findings.iter().map(|finding| finding_row(outcome, finding)), findings.len(), room, out)
}

fn listed(names: &[String]) -> String {
    some_of(names.iter().map(String::as_str))
}

/// `cells` gets a row's objects as Markdown. The last column names the places.
fn table<T>(
    title: &str,
    head: &str,
    rows: &[Repeated<T>],
    out: &mut Vec<u8>,
    cells: impl Fn(&T, &str) -> String,
) -> io::Result<()> {
    /// Enough for all that an application deletes.
    const OBJECTS_LISTED: usize = 20;
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n### {title}\n\n| {head} |\n|{}", "---|".repeat(head.split('|').count()))?;
    let line = |Repeated { what, objects, places }: &Repeated<T>| {
        let mut names: Vec<_> = objects.iter().take(OBJECTS_LISTED).map(|object| markdown(object)).collect();
        names.extend((objects.len() > OBJECTS_LISTED).then(|| format!("and {} more", objects.len() - OBJECTS_LISTED)));
        format!("| {} | {} |", cells(what, &names.join("<br>")), markdown(&listed(places)))
    };
    write_rows(rows.iter().map(line), rows.len(), TABLE_BYTES, out)
}

/// As many objects as fit in the comment.
fn folded(title: &str, rows: &[Repeated<Vec<String>>], out: &mut Vec<u8>) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n<details><summary>{title}: {}</summary>", count(objects_in(rows), "object"))?;
    let mut left_out = Vec::new();
    for same_places in rows.chunk_by(|a, b| a.places == b.places) {
        let (places, mut blocks) = (markdown(&listed(&same_places[0].places)), Vec::new());
        let mut room = MAX_BYTES.saturating_sub(out.len() + places.len() + 3_000);
        for Repeated { what, objects, .. } in same_places {
            let block = format!("@@ {}\n{}", listed(objects), what.join("\n"));
            match room.checked_sub(block.len() + 1) {
                Some(left) => {
                    room = left;
                    blocks.push(block);
                }
                None => left_out.extend_from_slice(objects),
            }
        }
        if !blocks.is_empty() {
            write!(out, "\n**{places}**\n\n{}", fenced("diff", &blocks.join("\n")))?;
        }
    }
    if !left_out.is_empty() {
        writeln!(out, "\n{} did not fit here; the full diff has all.", markdown(&listed(&left_out)))?;
    }
    writeln!(out, "\n</details>")
}
