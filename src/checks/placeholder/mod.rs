//! Variables and templates that survived rendering.
// OWNER: contracts

use super::Cursor;
use crate::model::Rule;

pub static RULES: &[&Rule] = &[];

/// `--var` is filled in before. Call `mute()` on a field that holds a placeholder or a variable of
/// `bundle.filled_later`.
pub fn check(_root: Cursor<'_>) {}
