//! The API server's own validation, beyond shapes.
// OWNER: pods

use super::Cursor;
use crate::model::Rule;

pub static RULES: &[&Rule] = &[];

pub mod apiextensions;
mod groups;

/// Runs for custom resources too, whose metadata it checks. (pods: put the rule vocabulary, such as
/// `required()` and `format(..)`, in an `impl Cursor` block of your own in this folder, and dispatch
/// to `groups::check(root)` and `apiextensions::check(root)`.)
pub fn check(_root: Cursor<'_>) {}
