//! The report for people: each finding with its source line, then a summary.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Level, Message, Origin, Renderer, Snippet, Title};
use anstyle::{AnsiColor, Style};
use rayon::prelude::*;

use super::Outcome;
use crate::model::{self, Finding, Place, Severity};
use crate::show::text::printable;

/// Findings are laid out in parallel, this many at a time, to bound the memory that takes.
const BATCH: usize = 4096;

const SHOWN_UNREACHED: usize = 10;

pub fn write(outcome: &Outcome<'_>, has_colour: bool, out: &mut dyn Write) -> io::Result<()> {
    let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() };
    for batch in outcome.report.findings.chunks(BATCH) {
        let texts: Vec<_> = batch.par_iter().with_min_len(16).map(|found| lay_out(outcome, found, &renderer)).collect();
        texts.iter().try_for_each(|text| writeln!(out, "{text}\n"))?;
    }

    let bold = |colour: AnsiColor| if has_colour { colour.on_default().bold() } else { Style::new() };
    if !outcome.unchecked.is_empty() {
        let style = bold(AnsiColor::Yellow);
        writeln!(out, "{style}not checked{style:#}:")?;
        for rows in outcome.folded().chunk_by(|a, b| a.remedy == b.remedy) {
            for row in rows {
                writeln!(out, "{:>6}  {}", row.count, printable(&outcome.reason_and_targets(row)))?;
            }
            writeln!(out, "        = help: {}", printable(rows[0].remedy))?;
        }
        writeln!(out)?;
    }
    let unreached = outcome.unreached();
    if !unreached.is_empty() {
        let style = bold(AnsiColor::Yellow);
        writeln!(out, "{style}never reached{style:#}:")?;
        unreached.iter().take(SHOWN_UNREACHED).try_for_each(|line| writeln!(out, "  - {}", printable(line)))?;
        if unreached.len() > SHOWN_UNREACHED {
            writeln!(out, "  - and {} more, which the JSON report lists", unreached.len() - SHOWN_UNREACHED)?;
        }
        writeln!(out)?;
    }
    outcome.share_reached().map_or(Ok(()), |line| writeln!(out, "charts: {line}"))?;
    writeln!(out, "checked: {}", outcome.share_checked())?;
    let style = bold(if outcome.fails() { AnsiColor::Red } else { AnsiColor::Green });
    writeln!(out, "{style}{}{style:#}: {}", outcome.status(), outcome.totals())
}

fn lay_out(outcome: &Outcome<'_>, finding: &Finding, renderer: &Renderer) -> String {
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
        .chain(outcome.context(finding));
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
