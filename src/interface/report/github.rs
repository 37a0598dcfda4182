//! Workflow commands that GitHub shows as annotations on a pull request.

use std::io::{self, Write};

use super::Outcome;
use crate::common::model::FailOn;
use crate::common::show::text::spell_out;

pub fn write(outcome: &Outcome<'_>, out: &mut dyn Write) -> io::Result<()> {
    for finding in outcome.errors_first() {
        let (level, place) = (finding.severity.name(), &finding.place);
        write!(out, "::{level} ")?;
        if place.file != "-" {
            let file = property(&outcome.workspace.in_repository(&place.file));
            write!(out, "file={file},line={},col={},", place.line, place.column)?;
        }
        writeln!(out, "title={}::{}", finding.rule.id, data(&outcome.description(finding).join("\n")))?;
    }
    if !outcome.unchecked.is_empty() {
        let level = if outcome.fail_on == FailOn::Unchecked { "error" } else { "notice" };
        let groups: Vec<_> = outcome.folded().iter().map(|row| outcome.describe_unchecked(row)).collect();
        writeln!(out, "::{level} title=not checked::{}", data(&groups.join("\n")))?;
    }
    writeln!(out, "checked: {}", outcome.share_checked())?;
    writeln!(out, "{}: {}", outcome.status(), outcome.totals())
}

fn data(text: &str) -> String {
    spell_out(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
