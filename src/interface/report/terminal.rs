//! The report for people: each finding with its source line, then a summary.

use std::cmp::Reverse;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Level, Message, Origin, Renderer, Snippet, Title};
use anstyle::{AnsiColor, Style};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::causes;
use super::outcome::Outcome;
use crate::common::model::{self, Finding, Place, Repeated, Severity};
use crate::common::show::text::{printable, some_of};

/// Findings are laid out in parallel, this many at a time, to bound the memory that takes.
const BATCH: usize = 4096;

/// Findings that take more lines than this are cut down to the first of each rule, unless all are asked for.
const MAX_FINDING_LINES: usize = 150;

/// The same for each list, such as that of what was not checked.
const MAX_ROWS: usize = 10;

const MAX_TABLE_ROWS: usize = 60;

#[derive(Clone, Copy, Default)]
pub struct Terminal {
    pub has_colour: bool,
    pub shows_all: bool,
}

impl Terminal {
    /// Errors come last, since a CI log is read from its end.
    pub(super) fn write(self, outcome: &Outcome<'_>, out: &mut dyn Write) -> io::Result<()> {
        self.write_lists(outcome, out)?;
        let (errors, warnings): (Vec<_>, Vec<_>) =
            outcome.report.findings.iter().partition(|it| it.severity == Severity::Error);
        if self.shows_all {
            let renderer = self.renderer();
            for batch in warnings.chunks(BATCH).chain(errors.chunks(BATCH)) {
                let texts = batch.par_iter().with_min_len(16).map(|&found| lay_out(outcome, &[found], &renderer));
                texts.collect::<Vec<_>>().iter().try_for_each(|text| writeln!(out, "{text}\n"))?;
            }
        } else {
            self.write_findings(outcome, &warnings, &errors, out)?;
        }
        outcome.share_reached().map_or(Ok(()), |line| writeln!(out, "charts: {line}"))?;
        writeln!(out, "checked: {}", outcome.share_checked())?;
        let style = self.bold(if outcome.fails() { AnsiColor::Red } else { AnsiColor::Green });
        writeln!(out, "{style}{}{style:#}: {}", outcome.status(), outcome.totals())
    }

    fn renderer(self) -> Renderer {
        if self.has_colour { Renderer::styled() } else { Renderer::plain() }
    }

    fn bold(self, colour: AnsiColor) -> Style {
        if self.has_colour { colour.on_default().bold() } else { Style::new() }
    }

    fn write_lists(self, outcome: &Outcome<'_>, out: &mut dyn Write) -> io::Result<()> {
        let mut rows = outcome.folded();
        let total = rows.len();
        if !self.shows_all && total > 2 * MAX_ROWS {
            rows.sort_by_key(|row| Reverse(row.count));
            // Many reasons with one remedy, such as absent downloads, must leave room for the others.
            let mut shown = FxHashMap::<_, usize>::default();
            rows.retain(|row| *shown.entry(row.remedy).and_modify(|count| *count += 1).or_insert(1) <= MAX_ROWS / 2);
            rows.truncate(2 * MAX_ROWS);
            rows.sort_by_key(|row| row.remedy);
        }
        let mut lines = Vec::new();
        for rows in rows.chunk_by(|a, b| a.remedy == b.remedy) {
            lines.extend(rows.iter().map(|row| format!("{:>6}  {}", row.count, outcome.reason_and_targets(row))));
            lines.push(format!("        = help: {}", rows[0].remedy));
        }
        lines.extend(
            (rows.len() < total)
                .then(|| format!("        and {} more reasons; `--all` lists them", total - rows.len())),
        );
        self.write_list("not checked", &lines, out)?;
        self.write_list("not rendered with any value that was tried", &self.items(outcome.unreached()), out)?;

        if let Some(review) = &outcome.report.review {
            let flags = review.flags.iter().map(|Repeated { what, objects, .. }| {
                format!("{}: {}: {}", what.concern.name(), some_of(objects.iter().map(String::as_str)), what.detail)
            });
            self.write_list("worth a review", &self.items(flags.collect()), out)?;
            let left = review.left_behind.iter().flat_map(|row| row.objects.clone());
            self.write_list("left in the cluster without an owner", &self.items(left.collect()), out)?;
        }

        let stale = outcome.report.stale.iter().map(|entry| {
            let object = entry.objects.first().map(|object| format!(" in {object}")).unwrap_or_default();
            format!("{}: {}{object}", entry.file, entry.rule)
        });
        let mut stale = self.items(stale.collect());
        stale.extend((!stale.is_empty()).then(|| "  = help: run with --write-baseline to remove these entries".into()));
        self.write_list("baseline entries that match no finding", &stale, out)
    }

    fn items(self, all: Vec<String>) -> Vec<String> {
        let shown = if self.shows_all { all.len() } else { all.len().min(MAX_ROWS) };
        let more = (shown < all.len()).then(|| format!("and {} more; `--all` lists them", all.len() - shown));
        all.into_iter().take(shown).chain(more).map(|item| format!("  - {item}")).collect()
    }

    fn write_list(self, title: &str, lines: &[String], out: &mut dyn Write) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let style = self.bold(AnsiColor::Yellow);
        writeln!(out, "{style}{title}{style:#}:")?;
        lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
        writeln!(out)
    }

    fn write_findings(
        self,
        outcome: &Outcome<'_>,
        warnings: &[&Finding],
        errors: &[&Finding],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut room = MAX_FINDING_LINES;
        let (of_errors, has_all_errors) = self.entries(outcome, errors, &mut room);
        let (of_warnings, has_all_warnings) = self.entries(outcome, warnings, &mut room);
        of_warnings.iter().try_for_each(|text| writeln!(out, "{text}\n"))?;
        if !has_all_errors || !has_all_warnings {
            let rows = causes::table(&[warnings, errors].concat());
            let width = rows.iter().map(|(_, _, rule, _)| rule.len()).max().unwrap_or_default();
            let mut lines = Vec::new();
            for (count, severity, rule, folders) in &rows[rows.len().saturating_sub(MAX_TABLE_ROWS)..] {
                lines.push(format!("{count:>6}  {:7}  {rule:width$}  {folders}", severity.name()));
            }
            lines.push("        = help: only some findings are shown; `--all` shows all of them".into());
            self.write_list("findings by rule and folder", &lines, out)?;
        }
        of_errors.iter().try_for_each(|text| writeln!(out, "{text}\n"))
    }

    /// An entry for each cause if they fit in `room` lines, else for the first of each rule. Also says which it was.
    fn entries(self, outcome: &Outcome<'_>, findings: &[&Finding], room: &mut usize) -> (Vec<String>, bool) {
        let (renderer, causes) = (self.renderer(), causes::by_cause(findings));
        let fitting = |causes: &mut dyn Iterator<Item = &Vec<&Finding>>| {
            let (mut texts, mut left) = (Vec::new(), *room);
            for text in causes.map(|cause| lay_out(outcome, cause, &renderer)) {
                let Some(rest) = left.checked_sub(text.lines().count() + 1) else { break };
                left = rest;
                texts.push(text);
            }
            (texts, left)
        };
        let (mut texts, mut left) = fitting(&mut causes.iter());
        let is_whole = texts.len() == causes.len();
        if !is_whole {
            let mut rules = FxHashSet::default();
            (texts, left) = fitting(&mut causes.iter().filter(|cause| rules.insert(cause[0].rule.id)));
        }
        *room = left;
        (texts, is_whole)
    }
}

/// The first finding of a cause, and a count of the others.
fn lay_out(outcome: &Outcome<'_>, cause: &[&Finding], renderer: &Renderer) -> String {
    let finding = cause[0];
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    // Every further line gets a mark before it, so that none can start with a CI system's command.
    let mut message = finding.message.lines();
    let title = level.primary_title(printable(message.next().unwrap_or_default())).id(finding.rule.id);
    let (quoted, unquoted): (Vec<_>, _) = finding.related.iter().partition(|place| place.snippet.is_some());
    let notes = message
        .map(String::from)
        .chain(unquoted.into_iter().map(super::outcome::mention))
        .chain(outcome.context(finding))
        .chain(causes::others(cause));
    let notes = notes.map(|note| Level::NOTE.no_name().message(printable(&note).into_owned()));
    let mut text = show(title, &finding.place, notes, renderer);
    for place in quoted {
        let title = Level::NOTE.secondary_title(printable(place.label.as_deref().unwrap_or("see also")));
        text = text + "\n" + &show(title, place, [], renderer);
    }
    text
}

fn show<'a>(
    title: Title<'a>,
    place: &'a Place,
    notes: impl IntoIterator<Item = Message<'a>>,
    renderer: &Renderer,
) -> String {
    let Place { line, column, .. } = *place;
    let path = printable(&place.file);
    let Some(snippet) = &place.snippet else {
        return renderer.render(&[title.element(Origin::path(path).line(line).char_column(column)).elements(notes)]);
    };
    let model::Snippet { text, start, end } = snippet;
    let [before, marked, after] = [&text[..*start], &text[*start..*end], &text[*end..]].map(printable);
    let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    let source =
        Snippet::source(format!("{before}{marked}{after}")).line_start(line).path(path.clone()).annotation(mark);
    let shown = renderer.render(&[title.element(source).elements(notes)]);
    // The renderer counts the column in the text that it is given, which may be a window on a long line.
    match before.chars().count() + 1 {
        counted if counted == column => shown,
        counted => shown.replacen(&format!("{path}:{line}:{counted}"), &format!("{path}:{line}:{column}"), 1),
    }
}
