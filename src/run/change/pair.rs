//! The two sides of one target.

use std::sync::Arc;

use crate::common::model::{ScopeKey, Target};

/// A target before and after a change. One side is missing if the change adds or deletes the target.
pub struct Pair {
    pub before: Option<Arc<Target>>,
    pub after: Option<Arc<Target>>,
    /// As today's targets name it.
    pub scope: ScopeKey,
}

impl Pair {
    pub fn is_one_sided(&self) -> bool {
        self.before.is_none() || self.after.is_none()
    }

    pub fn target(&self) -> &Arc<Target> {
        self.after.as_ref().or(self.before.as_ref()).expect("a pair has a side")
    }
}
