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

/// How many objects a cell names: where they are examples, and where each one matters.
const FEW: usize = 5;
const MANY: usize = 20;

pub fn write(outcome: &Outcome<'_>, review: &Review, out: &mut dyn Write) -> io::Result<()> {
    let (old, new): (Vec<_>, Vec<_>) = outcome.errors_first().partition(|finding| finding.is_new == Some(false));
    let text = &mut Vec::new();
    let (verdict, checked) = (verdict(outcome, review, &new, &old), outcome.share_checked());
    let only_place = only_place(review);
    let place = only_place.map(|names| format!("In {}: ", markdown(&listed(names)))).unwrap_or_default();
    let (totals, set_aside) = (&review.diff.totals, outcome.findings_set_aside());
    writeln!(text, "## {verdict}\n\n{place}{totals}. Checked: {checked}{set_aside}.")?;
    if !new.is_empty() {
        writeln!(text, "\n### New findings\n")?;
        findings(outcome, &new, NEW_FINDINGS_BYTES, text)?;
    }
    let mut tables = Tables { out: text, has_places: only_place.is_none() };
    tables.add("Worth a review", "Flag | Objects | Change", &review.flags, |Flag { concern, detail }, objects| {
        format!("**{}** | {} | {}", concern.name(), cell(objects, FEW), markdown(detail))
    })?;
    tables.add("Deleted", "Objects | Data that is lost", &review.deleted, |deletion, objects| {
        let Deletion { data, is_certain, is_accepted } = deletion;
        let objects = if data.is_some() { format!("**{}**", cell(objects, MANY)) } else { cell(objects, MANY) };
        let doubt = if *is_certain { "" } else { " (if pruned)" };
        format!("{objects}{doubt}{} | {}", if *is_accepted { " (accepted)" } else { "" }, data.unwrap_or_default())
    })?;
    tables.add("Left in the cluster without an owner", "Objects", &review.left_behind, |(), all| cell(all, MANY))?;
    tables.add(
        "Versions",
        "Image or chart | From | To",
        &review.versions,
        |VersionChange { image, from, to }, objects| {
            let image = if image.is_empty() { String::new() } else { format!("**{}**<br>", markdown(image)) };
            format!("{image}{} | {} | {}", cell(objects, FEW), markdown(from), markdown(to))
        },
    )?;
    tables.add("Restarts", "Workloads", &review.restarts, |(), workloads| cell(workloads, MANY))?;
    tables.add("Changed, but not checked", "What | Why", &review.unchecked, |NotChecked { reason, .. }, all| {
        format!("{} | {}", cell(all, FEW), markdown(reason))
    })?;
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
        (review.unchecked.len(), "part", " of the change not checked".into()),
    ];
    let concerns = concerns.iter().filter(|(number, ..)| *number > 0);
    let mut parts: Vec<_> = concerns.map(|(number, noun, rest)| count(*number, noun) + rest).collect();
    let status = outcome.status();
    let status = if status == "passed" && !parts.is_empty() { String::new() } else { format!(" {status}") };
    if parts.is_empty() {
        let is_idle = outcome.summary.targets == 0 && review.diff.targets.is_empty();
        parts.push(if is_idle { "the change affects no target" } else { "no new finding" }.into());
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

/// The places that every row is in, if those are the same. They are then said once.
fn only_place(review: &Review) -> Option<&[String]> {
    fn of<T>(rows: &[Repeated<T>]) -> impl Iterator<Item = &[String]> {
        rows.iter().map(|row| &row.places[..]).filter(|places| !places.is_empty())
    }
    let Review { deleted, left_behind, flags, versions, restarts, unchecked, changed, added, diff: _ } = review;
    let lists = of(deleted).chain(of(left_behind)).chain(of(flags)).chain(of(versions)).chain(of(restarts));
    let mut all = lists.chain(of(unchecked)).chain(of(changed)).chain(of(added));
    all.next().filter(|first| all.all(|places| places == *first))
}

/// One name a line.
fn cell(objects: &[String], most: usize) -> String {
    let mut names: Vec<_> = objects.iter().take(most).map(|object| markdown(object)).collect();
    names.extend((objects.len() > most).then(|| format!("and {} more", objects.len() - most)));
    names.join("<br>")
}

struct Tables<'a> {
    out: &'a mut Vec<u8>,
    /// Whether a last column names the places of each row.
    has_places: bool,
}

impl Tables<'_> {
    fn add<T>(
        &mut self,
        title: &str,
        head: &str,
        rows: &[Repeated<T>],
        cells: impl Fn(&T, &[String]) -> String,
    ) -> io::Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let has_places = self.has_places;
        let line =
            |cells: &str, last: &str| if has_places { format!("| {cells} | {last} |") } else { format!("| {cells} |") };
        let head = line(head, "In");
        writeln!(self.out, "\n### {title}\n\n{head}\n|{}", "---|".repeat(head.matches('|').count() - 1))?;
        let row =
            |Repeated { what, objects, places }: &Repeated<T>| line(&cells(what, objects), &markdown(&listed(places)));
        write_rows(rows.iter().map(row), rows.len(), TABLE_BYTES, self.out)
    }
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
        writeln!(out, "\n{} did not fit here; see the full diff.", markdown(&listed(&left_out)))?;
    }
    writeln!(out, "\n</details>")
}
