//! What a step does to a render on its way to the cluster. `render/rewrite.rs` does it.

use std::collections::BTreeMap;

use crate::text::shell::sed::Sed;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Rewrite {
    Sed(Sed),
    /// `envsubst`, with the value of each name that it replaces.
    Variables(BTreeMap<String, String>),
    /// `kubectl set image` after the objects were applied. `*` stands for any name. Without a container, it replaces the
    /// images that have the same last name.
    Image {
        object: String,
        container: String,
        image: String,
    },
    /// It changes nothing, and is reported where it stands.
    Slip(Slip),
}

/// A variable that `envsubst` seems to be meant to fill, and empties. It stays in the text as `${NAME}`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slip {
    pub name: String,
    /// The similar name that the step exports. `None` if it sets this very name, but does not export it.
    pub meant: Option<String>,
    /// Nothing outside the step's files can set the name.
    pub is_surely_unset: bool,
    /// The text uses the similar name as well, so this one may be another variable.
    pub uses_both: bool,
}
