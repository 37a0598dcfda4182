//! What an `images` entry or a patch sets, and a later step of the build overwrites. An overlay that overrides its
//! base means to, so only later steps of the same kustomization count, and for an image also any replacement.

use crate::common::model::UnusedInput;
use crate::text::syntax::image;
use crate::text::trace::{Origin, Value};

/// A field whose value an input has changed.
pub struct Edit {
    /// The map that holds the field. It is shared with the object, so it shows what later steps do.
    map: Value,
    key: String,
    value: Value,
    /// The line of the input.
    origin: Origin,
}

impl Edit {
    /// `None` if the input changes no scalar, or sets only a placeholder.
    pub fn new(map: &Value, key: &str, value: &Value, origin: Origin) -> Option<Self> {
        let text = value.spelling()?;
        let [_, tag, digest] = image::split(text.as_str());
        let is_pinned = !digest.is_empty() || tag.contains(|it: char| it.is_ascii_digit());
        let is_placeholder = text.as_str().contains('$') || text.as_str().to_lowercase().contains("placeholder");
        let is_change = map.get(key).is_some_and(|old| old != *value);
        (is_change && !is_placeholder && (key != "image" || is_pinned) && origin.written.is_some()).then(|| Self {
            map: map.clone(),
            key: key.into(),
            value: value.clone(),
            origin,
        })
    }

    /// A later step may give an image another name, and a replacement may fill in a part of a text.
    fn is_kept(&self) -> bool {
        let now = self.map.at(&self.key);
        if self.key == "image" {
            let ([_, tag, digest], [_, own_tag, own_digest]) =
                (image::split(now.as_str()), image::split(self.value.as_str()));
            return (tag == own_tag || own_tag.is_empty()) && (digest == own_digest || own_digest.is_empty());
        }
        let is_own = |(piece, origin): (&str, Origin)| {
            !piece.is_empty()
                && origin.written.zip(self.origin.written.as_ref()).is_some_and(|(it, own)| own.holds(&it))
        };
        now == self.value || now.as_text().is_some_and(|text| text.pieces(0..text.len()).any(is_own))
    }

    fn is_from_same_line(&self, other: &Self) -> bool {
        self.origin.written.as_ref().zip(other.origin.written.as_ref()).is_some_and(|(one, other)| one.holds(other))
    }
}

/// Takes out the edits that are overwritten now. An input is noted once nothing is left of it, in any object.
pub fn note_overwritten(edits: &mut Vec<Edit>, step: &str, unused: &mut Vec<(UnusedInput, Origin)>) {
    let mut lost: Vec<_> = edits.extract_if(.., |edit| !edit.is_kept()).collect();
    lost.dedup_by(|one, other| one.is_from_same_line(other));
    for edit in lost.into_iter().filter(|edit| !edits.iter().any(|kept| kept.is_from_same_line(edit))) {
        unused.push((UnusedInput::Overwritten { field: edit.key, step: step.into() }, edit.origin));
    }
}

/// Takes out the edits that are overwritten now, by a step that means to.
pub fn forget_overwritten(edits: &mut Vec<Edit>) {
    edits.retain(Edit::is_kept);
}
