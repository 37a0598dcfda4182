//! Text that remembers where each of its pieces was written.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use crate::text::source::{Source, Span};
use crate::text::yaml::Node;

/// A span together with its source.
#[derive(Clone, Debug)]
pub struct Spot {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Spot {
    pub fn of(node: Node<'_>) -> Self {
        Self { source: node.document().source().clone(), span: node.span() }
    }

    /// A line, from 1, without its indentation.
    pub fn line(source: &Arc<Source>, line: usize) -> Self {
        let span = source.line_span(line);
        let start = span.end - source.text()[span.range()].trim_start().len() as u32;
        Self { source: source.clone(), span: Span { start, ..span } }
    }

    pub fn holds(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
            && self.span.start <= other.span.start
            && other.span.end <= self.span.end
    }

    /// Whether only white space or an escape stands between this and `next`.
    pub fn leads_to(&self, next: &Self) -> bool {
        let between = self.source.text().get(self.span.end as usize..next.span.start as usize);
        Arc::ptr_eq(&self.source, &next.source)
            && between.is_some_and(|between| {
                between.chars().all(char::is_whitespace) || (between.starts_with(['\\', '\'']) && between.len() <= 10)
            })
    }

    pub fn shares_line(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
            && self.source.line_of(self.span.start) == other.source.line_of(other.span.start)
    }
}

/// How a piece of text relates to what is written at its origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fit {
    /// Byte for byte.
    Verbatim,
    /// It was made from that as a whole.
    #[default]
    Derived,
    /// It was made from several things, of which that is one.
    Partly,
    /// The real text cannot be computed; this stands in for it.
    Unknown,
    /// It is empty, and marks the start of the collection that `toYaml` printed from there.
    Opening,
}

/// Who wrote something. Of two pieces of a bad value, the later layer is the likelier cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    /// A manifest or a template.
    #[default]
    Base,
    /// A chart's own values.
    Default,
    /// A user's values, a patch or a kustomization.
    Override,
}

#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// Absent for what no file holds, such as the name of a release.
    pub written: Option<Spot>,
    pub fit: Fit,
    pub layer: Layer,
    last_hop: Option<Rc<Hop>>,
}

/// A place that a value passed through on its way to the output.
#[derive(Debug)]
struct Hop {
    spot: Spot,
    label: &'static str,
    previous: Option<Rc<Hop>>,
}

/// A loop in a template can make a chain too long to drop by recursion.
impl Drop for Hop {
    fn drop(&mut self) {
        while let Some(mut previous) = self.previous.take().and_then(Rc::into_inner) {
            self.previous = previous.previous.take();
        }
    }
}

impl Origin {
    pub fn at(spot: Spot, layer: Layer) -> Self {
        Self { written: Some(spot), layer, ..Self::default() }
    }

    /// That of a user's value that no file holds.
    pub fn given() -> Self {
        Self { layer: Layer::Override, ..Self::default() }
    }

    /// A line, from 1, that stands in for a place that is not known.
    pub fn near(source: &Arc<Source>, line: usize) -> Self {
        Self::at(Spot::line(source, line), Layer::Base).approximate()
    }

    pub fn fitting(self, fit: Fit) -> Self {
        Self { fit, ..self }
    }

    /// This stands in for a place that is not known.
    pub fn approximate(self) -> Self {
        self.fitting(Fit::Partly)
    }

    pub fn is_approximate(&self) -> bool {
        matches!(self.fit, Fit::Partly | Fit::Unknown)
    }

    /// Where it was written, or else first printed.
    pub fn spot(&self) -> Option<Spot> {
        self.written.clone().or_else(|| Some(self.hops().first()?.0.clone()))
    }

    /// The origin of something that was computed from this.
    pub fn derived(&self) -> Self {
        self.clone().fitting(if self.fit == Fit::Verbatim { Fit::Derived } else { self.fit })
    }

    pub fn through(self, spot: Option<&Spot>, label: &'static str) -> Self {
        let Some(spot) = spot.cloned() else { return self };
        Self { last_hop: Some(Rc::new(Hop { spot, label, previous: self.last_hop })), ..self }
    }

    /// The places that it passed through, the earliest first.
    pub fn hops(&self) -> Vec<(Spot, &'static str)> {
        let hops = std::iter::successors(self.last_hop.as_deref(), |hop| hop.previous.as_deref());
        let mut hops: Vec<_> = hops.map(|hop| (hop.spot.clone(), hop.label)).collect();
        hops.reverse();
        hops
    }

    fn narrowed(&self, part: Range<usize>) -> Self {
        let mut origin = self.clone();
        if let (Some(spot), Fit::Verbatim) = (&mut origin.written, self.fit) {
            let start = spot.span.start as usize;
            spot.span = Span::new(start + part.start, start + part.end);
        }
        origin
    }
}

#[derive(Clone, Debug, Default)]
pub struct Text {
    string: String,
    /// Where each piece ends. An empty piece marks a value that was printed as nothing.
    pieces: Vec<(usize, Origin)>,
}

impl Text {
    pub fn new(string: impl Into<String>, origin: Origin) -> Self {
        let string = string.into();
        Self { pieces: vec![(string.len(), origin)], string }
    }

    pub fn of_source(source: &Arc<Source>, layer: Layer) -> Self {
        let spot = Spot { source: source.clone(), span: Span::new(0, source.text().len()) };
        Self::new(source.text(), Origin::at(spot, layer).fitting(Fit::Verbatim))
    }

    /// The content of a scalar, followed through its quotes, escapes, indentation and folding.
    pub fn of_scalar(node: Node<'_>, layer: Layer) -> Self {
        let whole = Origin::at(Spot::of(node), layer);
        let written = node.written();
        let content = node.as_str().unwrap_or(written);
        let verbatim = whole.clone().fitting(Fit::Verbatim);
        if content == written {
            return Self::new(content, verbatim);
        }
        let mut text = Self::default();
        for (from, to, length) in align(content, written) {
            let gap = &content[text.len()..from];
            if !gap.is_empty() {
                text.push(gap, verbatim.narrowed(to..to).derived());
            }
            text.push(&content[from..from + length], verbatim.narrowed(to..to + length));
        }
        if text.len() < content.len() || content.is_empty() {
            text.push(&content[text.len()..], whole);
        }
        text
    }

    pub fn joined(parts: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let mut text = Self::default();
        for (position, part) in parts.into_iter().enumerate() {
            text.push_filler(if position > 0 { separator } else { "" });
            text.append(&part);
        }
        text
    }

    pub fn as_str(&self) -> &str {
        &self.string
    }

    pub fn len(&self) -> usize {
        self.string.len()
    }

    /// What copying it costs.
    pub fn weight(&self) -> usize {
        self.pieces.len() + self.len() / 64
    }

    pub fn push(&mut self, string: &str, origin: Origin) {
        self.string.push_str(string);
        self.pieces.push((self.string.len(), origin));
    }

    /// Adds text that nobody wrote, such as indentation.
    pub fn push_filler(&mut self, string: &str) {
        if !string.is_empty() {
            self.push(string, Origin::default());
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.append_part(other, 0..other.len());
    }

    pub fn append_part(&mut self, other: &Self, part: Range<usize>) {
        for (string, origin) in other.pieces(part) {
            self.push(string, origin);
        }
    }

    pub fn part(&self, part: Range<usize>) -> Self {
        let mut text = Self::default();
        text.append_part(self, part);
        text
    }

    /// The part that `inner`, a slice of [`Self::as_str`], covers.
    pub fn part_at(&self, inner: &str) -> Self {
        let start = inner.as_ptr().addr() - self.string.as_ptr().addr();
        self.part(start..start + inner.len())
    }

    /// The pieces within a range, cut to it, with the empty ones at its ends.
    pub fn pieces(&self, part: Range<usize>) -> impl Iterator<Item = (&str, Origin)> {
        let first = self.pieces.partition_point(|(end, _)| *end < part.start);
        let bounds = (first..self.pieces.len())
            .map(|index| (index.checked_sub(1).map_or(0, |before| self.pieces[before].0), &self.pieces[index]));
        bounds.take_while(move |(start, _)| *start <= part.end).filter_map(move |(start, (end, origin))| {
            let (from, to) = (start.max(part.start), part.end.min(*end));
            let string = if from < to || start == *end { self.string.get(from..to)? } else { return None };
            Some((string, origin.narrowed(from - start..to - start)))
        })
    }

    /// Where the first byte of a range was written.
    pub fn spot(&self, part: Range<usize>) -> Option<Spot> {
        self.pieces(part).filter(|(string, _)| !string.is_empty()).find_map(|(_, origin)| origin.written)
    }

    /// How many bytes were written before an offset of the one source that it was read from.
    pub fn offset_of(&self, offset: u32) -> usize {
        let before = |(piece, origin): (&str, Origin)| {
            origin.written.map_or(0, |spot| piece.len().min(offset.saturating_sub(spot.span.start) as usize))
        };
        self.pieces(0..self.len()).map(before).sum()
    }

    pub fn is_known(&self) -> bool {
        self.pieces.iter().all(|(_, origin)| origin.fit != Fit::Unknown)
    }

    pub fn through(mut self, spot: Option<&Spot>, label: &'static str) -> Self {
        for (_, origin) in &mut self.pieces {
            *origin = std::mem::take(origin).through(spot, label);
        }
        self
    }

    /// Puts other text in place of some ranges, which are in order and apart.
    pub fn splice(&self, edits: impl IntoIterator<Item = (Range<usize>, Self)>) -> Self {
        let (mut text, mut done) = (Self::default(), 0);
        for (range, new) in edits {
            text.append_part(self, done..range.start);
            text.append(&new);
            done = range.end;
        }
        text.append_part(self, done..self.len());
        text
    }
}

/// The stretches that a scalar's content shares with its written form: start in each, and length.
fn align(content: &str, written: &str) -> Vec<(usize, usize, usize)> {
    let mut rest = written;
    while rest.starts_with(['&', '!']) {
        rest = rest.trim_start_matches(|letter: char| !letter.is_whitespace()).trim_start();
    }
    let style = rest.chars().next();
    rest = match style {
        Some('|' | '>') => rest.split_once('\n').map_or(&rest[rest.len()..], |(_, body)| body),
        Some('"' | '\'') => &rest[1..],
        _ => rest,
    };
    let mut stretches: Vec<(usize, usize, usize)> = Vec::new();
    let (mut from, mut to) = (0, written.len() - rest.len());
    while let Some(wanted) = content[from..].chars().next()
        && let Some(found) = written.get(to..).and_then(|rest| rest.chars().next())
    {
        let width = wanted.len_utf8();
        if style == Some('"') && found == '\\' {
            let escaped = written.as_bytes().get(to + 1);
            from += if escaped == Some(&b'\n') { 0 } else { width };
            to += match escaped {
                Some(b'x') => 4,
                Some(b'u') => 6,
                Some(b'U') => 10,
                _ => 2,
            };
        } else if wanted == found {
            match stretches.last_mut() {
                Some((start, at, length)) if (*start + *length, *at + *length) == (from, to) => *length += width,
                _ => stretches.push((from, to, width)),
            }
            from += width;
            to += if style == Some('\'') && found == '\'' { 2 } else { width };
        } else if found.is_ascii_whitespace() {
            to += 1;
        } else if wanted.is_ascii_whitespace() {
            from += 1;
        } else {
            break;
        }
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::yaml;

    #[test]
    fn text_is_found_in_every_style_of_scalar() {
        let styles = [
            "a: x NEEDLE y",
            "a: x\n  NEEDLE",
            "a: 'it''s NEEDLE'",
            "a: &anchor \"\\u00e9\\n\\\" \\\n  NEEDLE\"",
            "a: |- # NEEDLE\n  é\n    NEEDLE\n",
            "a: >\n  x\n  y\n\n  NEEDLE\n",
        ];
        for written in styles {
            let document = yaml::parse_str(written).unwrap();
            let text = Text::of_scalar(document.root().get("a").unwrap(), Layer::Base);
            let (start, at) = (text.as_str().find("NEEDLE").unwrap(), written.rfind("NEEDLE").unwrap());
            assert_eq!(text.spot(start..start + 6).unwrap().span, Span::new(at, at + 6), "{written}");
        }
    }
}
