//! The whole diff of a change, as text or Markdown.

use std::io::{self, Write};

use crate::common::model::{Diff, TargetDiff};
use crate::common::show::text::{count, fenced, markdown, printable};

/// Under the 1 MiB that GitHub takes for a step's summary.
const MARKDOWN_BYTES: usize = 900_000;

fn lines(TargetDiff { not_fully_compared, notes, objects, .. }: &TargetDiff) -> Vec<String> {
    let mut lines = Vec::from_iter(not_fully_compared.as_ref().map(|why| format!("? not fully compared: {why}")));
    lines.extend(notes.iter().map(|note| format!("! {note}")));
    for object in objects {
        lines.push(format!("@@ {} {}", printable(&object.object.to_string()), object.change));
        lines.extend(object.notes.iter().map(|note| format!("! {note}")));
        for field in &object.fields {
            lines.extend((!field.field.is_empty()).then(|| field.heading()));
            lines.extend_from_slice(&field.lines);
        }
    }
    lines
}

pub fn write_text(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    for target in &diff.targets {
        writeln!(out, "{}", target.target)?;
        lines(target).iter().try_for_each(|line| writeln!(out, "  {line}"))?;
        writeln!(out)?;
    }
    writeln!(out, "{}", diff.totals)
}

pub fn write_markdown(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "## kubevet diff\n\n{}.", diff.totals)?;
    let mut room = MARKDOWN_BYTES;
    for (shown, target) in diff.targets.iter().enumerate() {
        let section = format!("\n### {}\n\n{}", markdown(&target.target), fenced("diff", &lines(target).join("\n")));
        match room.checked_sub(section.len()) {
            Some(left) => room = left,
            None => return writeln!(out, "\n{} did not fit here.", count(diff.targets.len() - shown, "more target")),
        }
        out.write_all(section.as_bytes())?;
    }
    Ok(())
}

pub fn write_json(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    super::json::write_pretty(diff, out)
}
