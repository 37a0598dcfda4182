//! What a cluster refuses, or loses, when a change replaces what it holds. `change` says what was there before.

mod immutable;
mod loss;
mod naming;
pub mod privileges;
pub mod pruning;
pub mod reload;
pub mod rules;
mod versions;

pub use immutable::{changed, is_marked, is_never_updated};
pub use loss::{Data, Storage, data_in};
pub use naming::{Name, named_by, provided_by};
pub use privileges::is_policy;
pub use rules::RULES;
pub use versions::{Bump, Version};

use crate::common::model::{Identity, Object};

/// What the checks may know of a target's earlier state.
#[derive(Default)]
pub struct Edits {
    pub was_deployed: bool,
    /// It adds, changes or removes an admission policy.
    pub has_policy: bool,
    /// The cluster does not hold these yet.
    pub added: Vec<Identity>,
    /// The earlier forms of the custom resources that changed.
    pub earlier: Vec<Object>,
}
