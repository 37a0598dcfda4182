//! A [`Text`] in a form that threads can share, and that can be a part of a cache's key.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::text::{Fit, Layer, Origin, Spot, Text};
use crate::text::source::Source;

#[derive(Clone, Debug)]
pub struct TracedText {
    string: Arc<str>,
    /// The length of each piece, and where it was written.
    pieces: Arc<[(usize, Option<Spot>, Fit)]>,
}

impl TracedText {
    pub fn new(text: &Text) -> Self {
        let pieces = text.pieces(0..text.len()).map(|(piece, origin)| {
            // What no file holds is shown at the action that has printed it.
            let fit = if origin.written.is_some() { origin.fit } else { origin.derived().fit };
            (piece.len(), origin.spot(), fit)
        });
        Self { string: text.as_str().into(), pieces: pieces.collect() }
    }

    pub fn as_str(&self) -> &str {
        &self.string
    }

    /// All of it is in the layer of a user's values.
    pub fn to_text(&self) -> Text {
        let mut text = Text::default();
        for (length, spot, fit) in self.pieces.iter().cloned() {
            let origin = spot.map(|spot| Origin::at(spot, Layer::Override)).unwrap_or_default();
            text.push(&self.string[text.len()..text.len() + length], origin.fitting(fit));
        }
        text
    }

    fn places(&self) -> impl Iterator<Item = impl Hash + PartialEq> {
        let spots = self.pieces.iter().filter_map(|(_, spot, _)| spot.as_ref());
        spots.map(|spot| (spot.source.name().map(|name| &name.shown), Source::hash(&spot.source), spot.span))
    }
}

/// The places count, since the findings that are kept with a render name them.
impl Hash for TracedText {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.string.hash(state);
        self.places().for_each(|place| place.hash(state));
    }
}

impl PartialEq for TracedText {
    fn eq(&self, other: &Self) -> bool {
        self.string == other.string && self.places().eq(other.places())
    }
}
