//! CustomResourceDefinitions.
// OWNER: crd

use crate::checks::Cursor;

pub fn check(_root: Cursor<'_>) {}
