//! What a cluster refuses, or loses, when a change replaces what it holds. `change` says what was there before.

mod immutable;
mod loss;
mod naming;
pub mod rules;

pub use immutable::{changed, is_marked, is_never_updated};
pub use loss::data_in;
pub use naming::{Name, named_by, provided_by};
pub use rules::RULES;

use crate::common::model::{Identity, Object};

/// What the checks may know of a target's earlier state.
#[derive(Default)]
pub struct Edits {
    pub was_deployed: bool,
    /// The cluster does not hold these yet.
    pub added: Vec<Identity>,
    /// The earlier forms of the custom resources that changed.
    pub earlier: Vec<Object>,
}
