//! Gives findings their edits, in the files that may be edited.

use std::io::Read;
use std::path::Path;

use super::edits::{self, LineFix, Marked};
use crate::common::files::Repository;
use crate::common::model::{Finding, Fix, Suggestion, TextEdit};
use crate::run::Conclusion;
use crate::text::source::Span;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_LINE_BYTES: usize = 16 << 10;

pub fn offer(Conclusion { report, workspace, renderer, .. }: &mut Conclusion) {
    for findings in report.findings.chunk_by_mut(|a, b| a.place.path == b.place.path) {
        let Some(path) = findings[0].place.path.clone() else { continue };
        if findings.iter().all(|it| suggestion(it).is_none()) || renderer.toolbox.downloads.holding(&path).is_some() {
            continue;
        }
        let Some(text) = editable_text(&path, &workspace.repository) else { continue };
        for finding in findings {
            finding.fixes = fixes(finding, &text).unwrap_or_default();
        }
    }
}

fn suggestion(finding: &Finding) -> Option<&Suggestion> {
    finding.help.as_ref()?.suggestion.as_ref()
}

/// The file exactly as it is stored, if it is UTF-8 and the repository's own.
pub fn editable_text(path: &Path, repository: &Repository) -> Option<String> {
    let files = &repository.files;
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != repository.root());
    let is_in_submodule = repository.is_checkout() && folders.any(|folder| files.exists(&folder.join(".git")));
    if repository.resolve(path).ok()? != path || is_in_submodule || files.size(path) > MAX_FILE_BYTES {
        return None;
    }
    let mut text = String::new();
    repository.open(path).ok()?.read_to_string(&mut text).ok()?;
    // SOPS signs all of a file, so after any edit it no longer decrypts.
    (!text.contains("ENC[AES256_GCM,")).then_some(text)
}

fn fixes(finding: &Finding, file: &str) -> Option<Vec<Fix>> {
    let (suggestion, place) = (suggestion(finding)?, &finding.place);
    let marked = place.bytes?.range();
    let (before, rest) = file.split_at_checked(marked.start)?;
    let mark = if before.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let start = memchr::memrchr2(b'\n', b'\r', before.as_bytes()).map_or(mark, |at| at + 1);
    let line = &file[start..marked.start + memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len())];
    let range = marked.start - start..marked.end - start;
    if place.approximate || line.len() > MAX_LINE_BYTES || line.get(range.clone()).is_none() {
        return None;
    }
    let column = |at: usize| line[..at].chars().count() + 1;
    // A fault that a doubt or the settings have lowered may be none.
    let is_lowered = finding.severity < finding.rule.severity;
    let may_quote = place.snippet.as_ref().is_some_and(|snippet| snippet.text == line);
    let in_file = |LineFix { title, is_certain, edits }| {
        let mut fixed = line.to_owned();
        for (range, text) in edits.iter().rev() {
            fixed.replace_range(range.clone(), text);
        }
        let edits = edits.into_iter().map(|(range, text)| TextEdit {
            bytes: Span::new(start + range.start, start + range.end),
            column: column(range.start),
            end_column: column(range.end),
            text,
        });
        Fix {
            title,
            is_certain: is_certain && !is_lowered,
            edits: edits.collect(),
            fixed_line: may_quote.then_some(fixed),
        }
    };
    Some(edits::of(suggestion, &Marked { file, line, range, form: place.form }).into_iter().map(in_file).collect())
}
