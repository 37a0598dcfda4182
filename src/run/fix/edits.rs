//! What a suggestion changes in its line. Where the marked text is not what the suggestion expects, there is no edit.

use std::ops::Range;

use crate::common::model::{Form, Suggestion};
use crate::common::show::HIDDEN;
use crate::text::yaml::{self, Value};

/// The line of a finding, and the bytes of it that the finding marks.
pub struct Marked<'a> {
    pub file: &'a str,
    pub line: &'a str,
    pub range: Range<usize>,
    pub form: Form,
}

pub struct LineFix {
    pub title: String,
    pub is_certain: bool,
    pub edits: Vec<(Range<usize>, String)>,
}

pub fn of(suggestion: &Suggestion, marked: &Marked<'_>) -> Vec<LineFix> {
    let one = match suggestion {
        Suggestion::QuoteInTemplate => marked.pipe_to_quote(),
        Suggestion::Unquote if marked.form == Form::ValueAction => marked.drop_quote_pipe(),
        _ if marked.text().contains("{{") || matches!(marked.form, Form::ValueAction | Form::BlockAction) => None,
        Suggestion::Quote(_) => marked.quote(),
        Suggestion::Unquote => marked.unquote(),
        Suggestion::Respell { written, meant } if marked.word() == written => marked.replace(meant, true),
        Suggestion::UseVersion { version, is_alike } => marked.use_version(version, *is_alike),
        Suggestion::RenameKey(meant) if marked.is_key() => marked.replace(meant, false),
        Suggestion::SetValue(meant) if !marked.is_key() => marked.replace(meant, false),
        Suggestion::Respell { .. } | Suggestion::RenameKey(_) | Suggestion::SetValue(_) => None,
        Suggestion::ReplaceWord { written, meant } => marked.replace_word(written, meant),
        Suggestion::ReferTo(name) => marked.refer_to(name),
        Suggestion::ReferToOneOf(names) => return names.iter().filter_map(|name| marked.refer_to(name)).collect(),
    };
    Vec::from_iter(one)
}

fn is_quoted(text: &str) -> bool {
    ['"', '\''].iter().any(|&quote| text.strip_prefix(quote).is_some_and(|rest| rest.ends_with(quote)))
}

fn is_string(plain: &str) -> bool {
    matches!(yaml::resolve(plain), Value::Str(_))
}

/// Whether a word needs no escape in any style of YAML, and holds nothing that was masked.
fn is_simple(word: &str) -> bool {
    !word.is_empty()
        && !word.contains(HIDDEN)
        && word.chars().all(|letter| letter.is_alphanumeric() || "._-/:+".contains(letter))
}

impl Marked<'_> {
    fn text(&self) -> &str {
        &self.line[self.range.clone()]
    }

    /// The marked text without its quotes.
    fn inner(&self) -> Range<usize> {
        let quote = usize::from(is_quoted(self.text()));
        self.range.start + quote..self.range.end - quote
    }

    fn word(&self) -> &str {
        &self.line[self.inner()]
    }

    fn is_key(&self) -> bool {
        self.line[self.range.end..].trim_start().starts_with(':')
    }

    /// Whether a range is a whole value, and not a piece of a longer text.
    fn stands_alone(&self, range: &Range<usize>) -> bool {
        let (before, after) = (self.line[..range.start].trim_end(), self.line[range.end..].trim_start());
        before.ends_with([':', '-', '[', ',']) && (after.is_empty() || after.starts_with(['#', ',', ']', '}']))
    }

    fn replace(&self, meant: &str, is_certain: bool) -> Option<LineFix> {
        if !is_simple(meant) || self.word().is_empty() || self.word().starts_with(['*', '&', '!', '|', '>']) {
            return None;
        }
        let needs_quotes = self.stands_alone(&self.inner()) && is_string(self.word()) && !is_string(meant);
        let text = if needs_quotes { format!("\"{meant}\"") } else { meant.to_owned() };
        Some(LineFix { title: format!("Write `{meant}`"), is_certain, edits: vec![(self.inner(), text)] })
    }

    fn use_version(&self, version: &str, is_alike: bool) -> Option<LineFix> {
        // A template that chooses among versions keeps the old one for old clusters.
        let is_choice = self.file.contains("{{") && self.file.contains("Capabilities");
        let is_own_line = self.line[..self.range.start].contains("apiVersion");
        self.replace(version, is_alike && is_own_line && !is_choice)
    }

    fn replace_word(&self, written: &str, meant: &str) -> Option<LineFix> {
        let [(start, _)] = self.text().match_indices(written).collect::<Vec<_>>()[..] else { return None };
        let start = self.range.start + start;
        let edits = vec![(start..start + written.len(), meant.into())];
        is_simple(meant).then(|| LineFix { title: format!("Write `{meant}`"), is_certain: false, edits })
    }

    /// A name may be put together from several places, so the marked text must be like all of it.
    fn refer_to(&self, name: &str) -> Option<LineFix> {
        let are_numbers = !is_string(name) && !is_string(self.word());
        let is_path_of_keys = self.is_key() && name.contains('.');
        if is_path_of_keys || !(are_numbers || strsim::normalized_damerau_levenshtein(self.word(), name) >= 0.6) {
            return None;
        }
        self.replace(name, false)
    }

    fn quote(&self) -> Option<LineFix> {
        if !is_simple(self.text()) || is_string(self.text()) || !self.stands_alone(&self.range) {
            return None;
        }
        let edits = [self.range.start, self.range.end].map(|at| (at..at, "\"".to_owned())).into();
        Some(LineFix { title: "Put it in quotes".into(), is_certain: true, edits })
    }

    fn unquote(&self) -> Option<LineFix> {
        // A chart's value is marked without its quotes.
        let Range { start, end } = self.inner();
        let (start, end) = (start.checked_sub(1)?, end + 1);
        if !is_quoted(self.line.get(start..end)?) || is_string(self.word()) {
            return None;
        }
        // Without quotes, `010` is 8.
        let digits = self.word().trim_start_matches(['-', '+']);
        let is_octal = digits.len() > 1 && digits.starts_with('0') && !digits.contains('.');
        let edits = vec![(start..start + 1, String::new()), (end - 1..end, String::new())];
        Some(LineFix { title: "Remove the quotes".into(), is_certain: !is_octal, edits })
    }

    /// The pipeline of the marked action, if that action is a whole value.
    fn pipeline(&self) -> Option<Range<usize>> {
        let start = self.line[..self.line.ceil_char_boundary(self.range.start + 2)].rfind("{{")?;
        let end = start + self.line[start..].find("}}")? + 2;
        let inside = self.line.get(start + 2..end - 2)?;
        let pipeline = inside.strip_suffix(" -").unwrap_or(inside).trim_end();
        self.stands_alone(&(start..end)).then(|| start + 2..start + 2 + pipeline.len())
    }

    fn pipe_to_quote(&self) -> Option<LineFix> {
        let end = self.pipeline()?.end;
        Some(LineFix { title: "Add `| quote`".into(), is_certain: true, edits: vec![(end..end, " | quote".into())] })
    }

    fn drop_quote_pipe(&self) -> Option<LineFix> {
        let pipeline = self.pipeline()?;
        let (rest, last) = self.line[pipeline.clone()].rsplit_once('|')?;
        let edits = vec![(pipeline.start + rest.trim_end().len()..pipeline.end, String::new())];
        (last.trim() == "quote").then(|| LineFix { title: "Remove `| quote`".into(), is_certain: true, edits })
    }
}
