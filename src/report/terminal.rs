//! The report for people: each finding with its source line, then a summary.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use rayon::prelude::*;

use super::Outcome;
use super::text::{printable, some_of};
use crate::model::{Finding, Place, Severity};

/// Findings are laid out in parallel, this many at a time, to bound the memory that takes.
const BATCH: usize = 4096;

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
        for groups in outcome.unchecked.chunk_by(|a, b| a.gap.remedy == b.gap.remedy) {
            for group in groups {
                let targets = some_of(outcome.names(&group.targets));
                writeln!(out, "{:>6}  {} (in {})", group.count, printable(&group.gap.reason), printable(&targets))?;
            }
            writeln!(out, "        = help: {}", printable(&groups[0].gap.remedy))?;
        }
        writeln!(out)?;
    }
    let style = bold(if outcome.fails() { AnsiColor::Red } else { AnsiColor::Green });
    writeln!(out, "{style}{}{style:#}: {}", outcome.verdict(), outcome.totals())
}

fn lay_out(outcome: &Outcome<'_>, finding: &Finding, renderer: &Renderer) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    // Every further line gets a mark before it, so that none can start with a CI system's command.
    let mut message = finding.message.lines();
    let title = level.primary_title(printable(message.next().unwrap_or_default())).id(finding.rule.id);
    let mut elements = Vec::new();
    quote(&finding.place, AnnotationKind::Primary, &mut elements);
    let mut notes: Vec<_> = message.map(String::from).collect();
    for place in &finding.related {
        if place.snippet.is_some() && finding.place.snippet.is_some() {
            quote(place, AnnotationKind::Context, &mut elements);
        } else {
            notes.push(super::mention(place));
        }
    }
    notes.extend(outcome.context(finding));
    let lines = notes.iter().flat_map(|note| note.lines());
    elements.extend(lines.map(|line| Level::NOTE.no_name().message(printable(line)).into()));
    renderer.render(&[title.elements(elements)])
}

fn quote<'a>(place: &'a Place, kind: AnnotationKind, elements: &mut Vec<Element<'a>>) {
    let path = printable(&place.file);
    let origin = Origin::path(path.clone()).line(place.line).char_column(place.column);
    let Some(line) = &place.snippet else {
        return elements.push(origin.into());
    };
    let [before, marked, after] =
        [&line.text[..line.start], &line.text[line.start..line.end], &line.text[line.end..]].map(printable);
    let mark = kind.span(before.len()..before.len() + marked.len()).label(place.label.as_deref().map(printable));
    let snippet = Snippet::source(format!("{before}{marked}{after}")).line_start(place.line).annotation(mark);
    // The renderer works the column out from the text, which is wrong for a window on a long line.
    if before.chars().count() + 1 == place.column {
        elements.push(snippet.path(path).into());
    } else {
        elements.extend([origin.into(), snippet.into()]);
    }
}
