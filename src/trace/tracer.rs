//! What the replay of a tool can tell of its render.

use std::path::Path;

use super::query::Query;
use super::text::{Origin, Spot};
use crate::model::UnusedInput;
use crate::source::{Source, Span};

pub trait Tracer {
    /// Where a field of a rendered object was written.
    fn field(&self, query: &Query<'_>) -> Origin;

    /// The same for a span of output that is not YAML.
    fn output(&self, source: &Source, span: Span) -> Origin;

    /// The line behind what the tool printed when it failed.
    fn failure(&self, complaint: &str) -> Origin;

    fn unused_inputs(&self) -> Vec<(UnusedInput, Origin)>;

    /// The line of the repository that brings in a file which is not in it.
    fn entry_for(&self, _file: &Path) -> Option<Spot> {
        None
    }
}
