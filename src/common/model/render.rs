//! What rendering a target gave.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Doubts, Fault, Gap, Identity, Object, Place, Severity, Unknown, Values};
use crate::text::path::FieldPath;
use crate::text::source::Source;

#[derive(Clone, Debug, Default)]
pub struct Render {
    /// The plain files themselves, or the renderer's output. In that, a `# Source:` comment above
    /// each document names its origin: as helm writes it, or for kustomize the file (for a generated
    /// object, the kustomization) relative to the repository's root. Nothing else is added.
    pub sources: Vec<Arc<Source>>,
    pub remarks: Remarks,
    pub doubts: Doubts,
    /// What helm was given for the values that a chart insists on, and that nothing at hand sets.
    pub samples: Vec<Values>,
    /// Other targets that are deployed with it were left out of the run.
    pub lacks_neighbours: bool,
    /// A hash of what each chart of `helmCharts` gets, if the build went without that chart.
    pub absent_charts: Vec<u64>,
    /// The names in the `vars:` of every kustomization on the way.
    pub declared_vars: Vec<String>,
    /// The `version` and `appVersion` of a chart that is not a download, and of its subcharts.
    pub chart_versions: Vec<String>,
    pub time: Duration,
    pub cached: bool,
    /// What the cache keeps it under.
    pub inputs_hash: Option<blake3::Hash>,
}

impl Render {
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.sources.iter().flat_map(Object::read_all)
    }

    pub fn has_errors(&self) -> bool {
        self.remarks.problems.iter().any(|problem| problem.fault.severity == Severity::Error)
    }

    /// Whether its objects may be other than the cluster's, as those of a chart that stands in for a dependency are.
    pub fn may_differ(&self) -> bool {
        self.doubts.has(&Unknown::Values) || self.doubts.may_add() || !self.remarks.gaps.is_empty()
    }

    /// Whether it has every object that its target and the rest of its scope are expected to have.
    pub fn is_whole(&self) -> bool {
        !self.doubts.has(&Unknown::Additions)
            && !self.lacks_neighbours
            && self.remarks.gaps.is_empty()
            && !self.has_errors()
    }
}

/// What planning and rendering have to say of a target.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    pub problems: Vec<Problem>,
    pub gaps: Vec<Gap>,
    /// How it is rendered, where that is not the usual way.
    pub notes: Vec<String>,
}

/// A fault that planning or rendering met.
#[derive(Clone, Debug)]
pub struct Problem {
    pub fault: Fault,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    /// The place is known already.
    Place(Place),
    /// The renderer failed; this is what it printed, for finding the line. It is never shown.
    Failure(String),
    /// The fault's field of an object that this target renders.
    Object(Object),
    /// An object that a change removes, with the place of that edit.
    Removed(Identity, Place),
    /// The fault's field of the target's owner.
    Owner,
}

impl Fault {
    pub fn about(self, subject: Subject) -> Problem {
        Problem { fault: self, subject }
    }
}

/// An input that a renderer accepts in silence, though it changes nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum UnusedInput {
    /// A patch whose `target` matches nothing, but would without `wrong_key`.
    Patch { wrong_key: Option<String>, similar_name: Option<String> },
    /// A patch for a kind that the build lacks, with a name that no other object has.
    PatchOfAbsentKind,
    /// An entry of `images` that matches no image.
    Image { name: String, similar_name: Option<String> },
    /// An entry of `images` with no new name, tag or digest.
    EmptyImage,
    /// A field that a patch or an entry of `images` sets, and that `step` of the build sets again.
    Overwritten { field: String, step: String },
    /// A key of a user's values that the chart does not read.
    Value {
        path: String,
        meant: Vec<String>,
        /// The field of the owner that it is, if it is one.
        field: FieldPath,
    },
}
