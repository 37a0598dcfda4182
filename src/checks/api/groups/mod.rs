//! The API groups beyond core, apps and batch.
// OWNER: schemas

use crate::checks::Cursor;

pub fn check(_root: Cursor<'_>) {}
