//! Values that the server admits but that cannot work.
// OWNER: contracts

use super::Cursor;
use crate::model::Rule;

pub static RULES: &[&Rule] = &[];

pub fn check(_root: Cursor<'_>) {}
