//! The objects that are deployed together, as checks across objects see them.

use super::Cursor;
use super::refs::Facts;
use crate::model::{Identity, Object, Target};

/// What a run keeps of every object in place of its tree.
#[derive(Debug)]
pub struct Entry {
    pub identity: Identity,
    pub facts: Facts,
}

/// Objects are numbered from 0, in the order of their targets and then as they are written.
pub trait Scope: Sync {
    fn entries(&self) -> &[&Entry];

    fn target_of(&self, object: usize) -> &Target;

    /// Whether all of it was rendered, so that an absent object is not merely out of sight.
    fn is_complete(&self) -> bool;

    /// Parses an object again. `None` if its file has changed under the run.
    fn load(&self, object: usize) -> Option<Object>;

    /// Parses an object again and runs a check on it. Call it only for objects that the entries
    /// make suspect; it may be called from many threads.
    fn inspect(&self, object: usize, check: &mut dyn FnMut(Cursor<'_>));
}
