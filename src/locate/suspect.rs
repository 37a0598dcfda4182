//! Which piece of a bad value to blame, when it was put together from several.

use std::ops::Range;

use super::text::{Fit, Layer, Origin, Spot, Text};
use super::value::Value;

/// Pieces beyond these are not weighed: so long a text has no single culprit.
const MAX_PIECES: usize = 256;

/// How unlike the names, images and numbers of a manifest a piece is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Oddness {
    /// Quotes and separators that a template puts around values.
    Glue,
    Ordinary,
    /// Empty, or with capitals or underscores, which many fields refuse.
    Doubtful,
    Odd,
}

fn oddness(piece: &str, layer: Layer) -> Oddness {
    let is_separator = |letter| "-./:@".contains(letter);
    let piece = if layer == Layer::Base && !piece.is_empty() {
        let inner = piece.trim_matches(|letter: char| letter.is_whitespace() || "\"'".contains(letter));
        if inner.chars().all(|letter| is_separator(letter) || "=,|>".contains(letter)) {
            return Oddness::Glue;
        }
        inner
    } else {
        piece
    };
    if !piece.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_' || is_separator(letter)) {
        Oddness::Odd
    } else if piece.is_empty() || piece.contains(|letter: char| letter.is_ascii_uppercase() || letter == '_') {
        Oddness::Doubtful
    } else {
        Oddness::Ordinary
    }
}

/// Pieces that were written one after the other, such as the lines of a block scalar.
struct Stretch {
    origin: Origin,
    first: Spot,
    last: Spot,
    oddness: Oddness,
    length: usize,
}

impl Text {
    /// The origin of the likeliest culprit within a range. It fits only partly if a piece from
    /// another line is as likely.
    pub fn suspect(&self, part: Range<usize>) -> Origin {
        let mut stretches: Vec<Stretch> = Vec::new();
        for (piece, origin) in self.pieces(part).filter(|(_, origin)| origin.fit != Fit::Opening).take(MAX_PIECES) {
            let Some(spot) = origin.spot() else { continue };
            // What the renderer supplies, such as a release's name, is nobody's slip.
            let is_supplied = origin.written.is_none() && !piece.is_empty();
            let (oddness, length) =
                if is_supplied { (Oddness::Glue, 0) } else { (oddness(piece, origin.layer), piece.len()) };
            match stretches.last_mut().filter(|stretch| stretch.last.leads_to(&spot)) {
                Some(stretch) => {
                    (stretch.oddness, stretch.last) = (stretch.oddness.max(oddness), spot);
                    stretch.length += length;
                }
                None => stretches.push(Stretch { origin, first: spot.clone(), last: spot, oddness, length }),
            }
        }
        let rank = |stretch: &Stretch| (stretch.oddness, stretch.origin.layer);
        let Some(best) = stretches.iter().rev().max_by_key(|stretch| (rank(stretch), stretch.length)) else {
            return Origin::default();
        };
        let has_rival =
            stretches.iter().any(|other| rank(other) == rank(best) && !other.first.shares_line(&best.first));
        if has_rival && !best.origin.is_approximate() { best.origin.clone().approximate() } else { best.origin.clone() }
    }

    /// The origin of something that was computed from all of it.
    pub fn origin(&self) -> Origin {
        let origin = self.suspect(0..self.len()).derived();
        if self.is_known() { origin } else { origin.fitting(Fit::Unknown) }
    }

    /// Other text that was computed from all of this.
    pub fn rewritten(&self, string: impl Into<String>) -> Self {
        Self::new(string, self.origin())
    }
}

impl Value {
    /// Whether it could be no kind, version or name.
    pub fn looks_wrong(&self) -> bool {
        match self.as_text() {
            Some(text) => oddness(text.as_str(), Layer::Override) == Oddness::Odd,
            None => !self.is_nil(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Source;

    #[test]
    fn the_odd_piece_is_blamed_before_the_later_layer() {
        use Layer::{Base, Default, Override};
        let cases: [(&[(&str, Layer)], usize, Fit); 4] = [
            (&[("web", Override), (":", Base), ("1 0", Default)], 5, Fit::Derived),
            (&[("web", Override), (":", Base), ("", Default)], 5, Fit::Derived),
            (&[("prod-", Override), ("web", Base)], 1, Fit::Derived),
            (&[("web", Default), ("/", Base), ("server", Default)], 5, Fit::Partly),
        ];
        let source = Source::generated("a\n#\nb\n#\nc\n");
        for (pieces, line, fit) in cases {
            let mut text = Text::default();
            for (index, (piece, layer)) in pieces.iter().enumerate() {
                text.push(piece, Origin::at(Spot::line(&source, 2 * index + 1), *layer));
            }
            let origin = text.origin();
            assert_eq!((source.line_of(origin.written.unwrap().span.start), origin.fit), (line, fit), "{pieces:?}");
        }
    }
}
