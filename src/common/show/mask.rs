//! Finds the values of Secrets in text.

use std::borrow::Cow;
use std::ops::Range;

use base64::engine::general_purpose::{self, GeneralPurpose};
use base64::{Engine, alphabet};
use rustc_hash::FxHashSet;

use super::text::printable;
use crate::text::syntax::login;

pub const HIDDEN: &str = "***";

/// Shorter values, such as `true` or a port, also stand in many places that are no secret.
pub const MIN_BYTES: usize = 6;

/// A password is looked for even if it has only this many bytes.
pub(super) const MIN_PASSWORD_BYTES: usize = 4;

/// Longer values are looked for in pieces, so that a message or a snippet that has only a part is caught too.
pub(super) const MAX_BYTES: usize = 64;

/// Text to look for. Equal texts sort by `extent`, the widest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Needle {
    pub text: String,
    pub extent: Extent,
}

/// Where a value is hidden. The more it looks like ordinary language, the fewer places those are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    /// A password such as `hunter2`: even in the name of an object.
    Everywhere,
    /// `db-1.internal`: unless an object or a target is named so.
    Text,
    /// `shop-admin`: nor within a longer word.
    Words,
    /// `default`: nor as a word of a sentence.
    Value,
}

#[derive(Default)]
pub struct Mask {
    /// Sorted.
    needles: Vec<Needle>,
    /// How they start, which rules out nearly every position of a text at once.
    starts: FxHashSet<[u8; MIN_PASSWORD_BYTES]>,
}

impl Mask {
    pub(super) fn new(mut needles: Vec<Needle>) -> Self {
        needles.sort_unstable();
        needles.dedup_by(|later, first| later.text == first.text);
        let starts = needles.iter().filter_map(|needle| needle.text.as_bytes().first_chunk().copied()).collect();
        Self { needles, starts }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    /// Stops hiding what is a part of these names. Masking a user name that also names a namespace hides nothing.
    pub(super) fn allow_names<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let mut is_public = vec![false; self.needles.len()];
        for name in FxHashSet::from_iter(names) {
            for (range, needle) in self.matches(name) {
                is_public[needle] |=
                    self.needles[needle].extent != Extent::Everywhere && is_between_words(name, &range);
            }
        }
        let mut is_public = is_public.into_iter();
        self.needles.retain(|_| is_public.next() == Some(false));
    }

    /// A name, a field or a value from the repository.
    pub fn value<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.hide(text, |_| false)
    }

    /// A sentence of kubevet's, which may quote values.
    pub fn message<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.hide(text, |word| {
            let (before, after) = (&text[..word.start], &text[word.end..]);
            let is_after_space = before.is_empty() || (before.ends_with(' ') && !before.ends_with(": "));
            is_after_space && (after.is_empty() || after.starts_with([' ', ',', ';', ':']))
        })
    }

    /// A message as one line of a terminal or a CI log.
    pub fn line(&self, text: &str) -> String {
        let line = printable(&self.message(text)).into_owned();
        // GitHub takes such a line for a command.
        if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line }
    }

    pub fn finds(&self, text: &str) -> bool {
        matches!(self.value(text), Cow::Owned(_))
    }

    fn hide<'t>(&self, text: &'t str, is_in_sentence: impl Fn(&Range<usize>) -> bool) -> Cow<'t, str> {
        let mut found = login::passwords_in(text);
        if !self.is_empty() {
            found.extend(self.occurrences(text, is_in_sentence));
            found.extend(self.cut_short(text));
            found.extend(self.encoded(text));
        }
        hide_ranges(text, found)
    }

    fn occurrences(&self, text: &str, is_in_sentence: impl Fn(&Range<usize>) -> bool) -> Vec<Range<usize>> {
        let counts = |(range, needle): &(Range<usize>, usize)| match self.needles[*needle].extent {
            Extent::Everywhere | Extent::Text => true,
            Extent::Words => is_between_words(text, range),
            Extent::Value => is_whole_name(text, range) && !is_in_sentence(range),
        };
        self.matches(text).into_iter().filter(counts).map(|(range, _)| range).collect()
    }

    /// Every occurrence of every needle, with the needle's position.
    fn matches(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let mut found = Vec::new();
        for (start, head) in text.as_bytes().array_windows().enumerate() {
            if !self.starts.contains(head) {
                continue;
            }
            // The needles that `rest` starts with sort before it, and each is a start of the next.
            let mut rest = &text.as_bytes()[start..];
            while rest.len() >= MIN_PASSWORD_BYTES
                && let Some(position) = self.needles.partition_point(|it| it.text.as_bytes() <= rest).checked_sub(1)
            {
                let needle = self.needles[position].text.as_bytes();
                let shared = needle.iter().zip(rest).take_while(|(a, b)| a == b).count();
                if shared == needle.len() {
                    found.push((start..start + shared, position));
                }
                rest = &rest[..shared.min(needle.len() - 1)];
            }
        }
        found
    }

    /// The start of a value before `...`, where a message was cut short.
    fn cut_short(&self, text: &str) -> Vec<Range<usize>> {
        let starts_a_needle = |start: &str| {
            let next = self.needles.get(self.needles.partition_point(|needle| needle.text.as_str() < start));
            next.is_some_and(|needle| needle.text.starts_with(start))
        };
        let mut found = Vec::new();
        for (dots, _) in text.match_indices("...") {
            let end = text[..dots].strip_suffix('"').map_or(dots, str::len);
            let mut starts = end.saturating_sub(MAX_BYTES)..(end + 1).saturating_sub(MIN_PASSWORD_BYTES);
            found.extend(
                starts.find(|&start| text.get(start..end).is_some_and(starts_a_needle)).map(|start| start..end),
            );
        }
        found
    }

    /// Base64 that holds a value, alone or within more, as `user:password` does.
    fn encoded(&self, text: &str) -> Vec<Range<usize>> {
        const UNPADDED: GeneralPurpose =
            GeneralPurpose::new(&alphabet::STANDARD, general_purpose::NO_PAD.with_decode_allow_trailing_bits(true));
        let (mut found, mut bytes, mut start) = (Vec::new(), Vec::new(), 0);
        for word in text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte)) {
            let end = start + word.len();
            if word.len() >= MIN_BYTES {
                // It may have been cut short, and then lacks its padding.
                let whole = &word[..word.len() - usize::from(word.len() % 4 == 1)];
                bytes.clear();
                if UNPADDED.decode_vec(whole, &mut bytes).is_ok()
                    && bytes.array_windows().any(|head| self.starts.contains(head))
                    && !self.occurrences(&String::from_utf8_lossy(&bytes), |_| false).is_empty()
                {
                    found.push(start..text.len() - text[end..].trim_start_matches('=').len());
                }
            }
            start = end + 1;
        }
        found
    }
}

/// The ranges may overlap, and be in any order.
pub(super) fn hide_ranges(text: &str, mut ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_unstable_by_key(|range| range.start);
    let (mut masked, mut done) = (String::new(), 0);
    for range in ranges {
        if range.start > done || masked.is_empty() {
            masked.extend([&text[done..range.start], HIDDEN]);
        }
        done = done.max(range.end);
    }
    (masked + &text[done..]).into()
}

/// Not so `password` in `postgres-password`.
fn is_whole_name(text: &str, range: &Range<usize>) -> bool {
    let (before, after) =
        (text[..range.start].trim_end_matches(['-', '_']), text[range.end..].trim_start_matches(['-', '_']));
    !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
}

fn is_between_words(text: &str, range: &Range<usize>) -> bool {
    !text[..range.start].ends_with(char::is_alphanumeric) && !text[range.end..].starts_with(char::is_alphanumeric)
}
