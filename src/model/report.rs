//! The outcome of a run, which every output format is written from.

use std::time::Duration;

use super::{Finding, Gap, Identity, TargetKind};

#[derive(Debug, Default)]
pub struct Report {
    pub targets: Vec<TargetReport>,
    /// Sorted by place.
    pub findings: Vec<Finding>,
    /// The wall time of each stage of the run.
    pub stages: Vec<(&'static str, Duration)>,
}

#[derive(Debug)]
pub struct TargetReport {
    pub name: String,
    pub kind: TargetKind,
    pub objects: Vec<Identity>,
    /// What was not checked, with the position in `objects` that it concerns, if one.
    pub gaps: Vec<(Option<usize>, Gap)>,
    /// How it was rendered, where that is not the usual way.
    pub notes: Vec<String>,
    pub render_time: Duration,
    pub check_time: Duration,
    /// The render came from the cache.
    pub cached: bool,
}
