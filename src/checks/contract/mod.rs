//! Labels and annotations that a controller refuses, drops or dies of.
// OWNER: contracts

use super::Cursor;
use crate::model::Rule;

pub static RULES: &[&Rule] = &[];

pub fn check(_root: Cursor<'_>) {}
