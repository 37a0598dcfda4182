//! Which piece of a bad value to blame, when it was put together from several.

use std::cmp::Reverse;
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
    /// A value that is empty, or has capitals or underscores, which many fields refuse.
    Doubtful,
    Odd,
}

/// The longest name that every kind takes.
const LABEL_LENGTH: usize = 63;

fn oddness(piece: &str, layer: Layer, is_name: bool) -> Oddness {
    let is_separator = |letter| "-./:@".contains(letter);
    let is_literal = layer == Layer::Base && !piece.is_empty();
    let piece = piece.trim_matches(|letter: char| is_literal && (letter.is_whitespace() || "\"'".contains(letter)));
    let has_only = |is_usual: &dyn Fn(char) -> bool| piece.chars().all(is_usual);
    let is_plain = has_only(&|letter| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-');
    if is_literal && has_only(&|letter| is_separator(letter) || "=,|>".contains(letter)) {
        Oddness::Glue
    } else if !has_only(&|letter| letter.is_ascii_alphanumeric() || letter == '_' || is_separator(letter)) {
        Oddness::Odd
    } else if piece.is_empty() || (is_name && (!is_plain || piece.len() > LABEL_LENGTH)) {
        Oddness::Doubtful
    } else if is_literal || has_only(&|letter| !letter.is_ascii_uppercase() && letter != '_') {
        Oddness::Ordinary
    } else {
        Oddness::Doubtful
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
        self.suspect_in(part, false)
    }

    /// In a name, fewer characters are usual.
    pub fn suspect_in(&self, part: Range<usize>, is_name: bool) -> Origin {
        // Most values are one piece.
        let mut pieces = self.pieces(part.clone());
        if let (Some((_, only)), None) = (pieces.next(), pieces.next())
            && only.fit != Fit::Opening
        {
            return only;
        }
        let mut stretches: Vec<Stretch> = Vec::new();
        for (piece, origin) in self.pieces(part).filter(|(_, origin)| origin.fit != Fit::Opening).take(MAX_PIECES) {
            let Some(spot) = origin.spot() else { continue };
            // What the renderer supplies, such as a release's name, is nobody's slip.
            let is_supplied = origin.written.is_none() && !piece.is_empty();
            let (oddness, length) =
                if is_supplied { (Oddness::Glue, 0) } else { (oddness(piece, origin.layer, is_name), piece.len()) };
            match stretches.last_mut().filter(|stretch| stretch.last.leads_to(&spot)) {
                Some(stretch) => {
                    (stretch.oddness, stretch.last) = (stretch.oddness.max(oddness), spot);
                    stretch.length += length;
                }
                None => stretches.push(Stretch { origin, first: spot.clone(), last: spot, oddness, length }),
            }
        }
        // Of a template's own text and that of a shared `define`, the former is the likelier slip.
        stretches.sort_by_cached_key(|Stretch { origin, oddness, length, .. }| {
            (Reverse((*oddness, origin.layer)), origin.hops().len(), Reverse(*length))
        });
        let Some((best, others)) = stretches.split_first() else { return Origin::default() };
        // The line that prints a value is shown anyway.
        let printer = best.origin.hops().into_iter().next().map(|(spot, _)| spot);
        let is_elsewhere =
            |other: &Stretch| printer.iter().chain([&best.first]).all(|spot| !other.first.shares_line(spot));
        match others.iter().find(|other| other.oddness == best.oddness && is_elsewhere(other)) {
            Some(rival) if !best.origin.is_approximate() => {
                best.origin.clone().approximate().through(Some(&rival.first), "another part of the value")
            }
            _ => best.origin.clone(),
        }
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
            Some(text) => oddness(text.as_str(), Layer::Override, false) == Oddness::Odd,
            None => !self.is_nil(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::source::Source;

    #[test]
    fn the_odd_piece_is_blamed_before_the_later_layer() {
        use Layer::{Base, Default, Override};
        type Pieces = &'static [(&'static str, Layer)];
        let cases: [(Pieces, usize, Fit); 4] = [
            (&[("web", Override), (":", Base), ("1 0", Default)], 5, Fit::Derived),
            (&[("web", Override), (":", Base), ("", Default)], 5, Fit::Derived),
            (&[("prod-", Override), ("web", Base)], 1, Fit::Partly),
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
