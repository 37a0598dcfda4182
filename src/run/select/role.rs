//! What a run needs a target for.

use std::sync::Arc;

use crate::checks::update::Edits;
use crate::common::model::{Problem, Target};

pub struct RunTarget {
    pub target: Arc<Target>,
    pub role: Role,
    /// What the cluster will refuse or lose in the update.
    pub update_problems: Vec<Problem>,
    pub edits: Edits,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Selected,
    /// Deployed together with a selected target: only what holds between their objects is reported.
    Neighbour,
    /// Of a cluster that several shards share. It is read for the checks across objects, and another shard reports it.
    OtherShard,
    /// Rendered only if it may hold CRDs or policies for others.
    Unselected,
}

impl RunTarget {
    pub fn new(target: &Arc<Target>, role: Role) -> Self {
        Self { target: target.clone(), role, update_problems: Vec::new(), edits: Edits::default() }
    }
}
