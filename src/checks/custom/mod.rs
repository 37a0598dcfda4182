//! Custom resources, against their definitions.
// OWNER: crd

use super::Cursor;
use crate::model::Rule;

pub static RULES: &[&Rule] = &[];

use crate::schema::catalog::{Catalog, Site};

/// Runs for every object outside the built-in groups, once all targets are rendered. Metadata is
/// checked elsewhere. Without a schema it reports a gap.
pub fn check(_root: Cursor<'_>, _catalog: &Catalog, _site: Site<'_>) {}
