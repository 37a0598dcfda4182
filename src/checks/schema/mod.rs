//! The shape of built-in kinds, and of every object's metadata.
// OWNER: schemas

use super::Cursor;
use crate::model::Rule;

pub static RULES: &[&Rule] = &[];

/// Returns false if the type is unknown or removed, so that validating its fields would be noise.
/// Once a field has a `schema/` error, what other rules say at or below it is dropped by the run.
pub fn check(_root: Cursor<'_>) -> bool {
    true
}
