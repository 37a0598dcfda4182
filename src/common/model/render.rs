//! What rendering a target gave.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Fault, Gap, Identity, Object, Place, Severity};
use crate::text::path::FieldPath;
use crate::text::source::Source;

#[derive(Clone, Debug, Default)]
pub struct Render {
    /// The plain files themselves, or the renderer's output. In that, a `# Source:` comment above
    /// each document names its origin: as helm writes it, or for kustomize the file (for a generated
    /// object, the kustomization) relative to the repository's root. Nothing else is added.
    pub sources: Vec<Arc<Source>>,
    pub remarks: Remarks,
    pub completeness: Completeness,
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
        self.completeness.lacks_values || self.completeness.is_fragment || !self.remarks.gaps.is_empty()
    }

    /// Whether it has every object that its target and the rest of its scope are expected to have.
    pub fn is_whole(&self) -> bool {
        let Completeness { is_fragment, lacks_neighbours, .. } = self.completeness;
        !is_fragment && !lacks_neighbours && self.remarks.gaps.is_empty() && !self.has_errors()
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

/// The ways in which a render may differ from what the cluster gets. The default is that it does not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Completeness {
    /// It is not deployed by itself, so what includes it may still add fields and fill placeholders.
    pub is_fragment: bool,
    /// A chart was rendered without some of its values, or another tool has yet to rewrite what was rendered.
    pub lacks_values: bool,
    /// It was built without a remote base, whose `vars` may fill its placeholders.
    pub lacks_bases: bool,
    /// A plugin prepares its folder, and may write the files that it lacks.
    pub awaits_plugin: bool,
    /// Other targets that are deployed with it were left out of the run.
    pub lacks_neighbours: bool,
    /// Variables that are filled later with a value that is unknown here. No rule judges a field that holds one.
    pub unknown_variables: Vec<String>,
}

impl Completeness {
    /// An error must be certain, so a fault that the missing part could mend is a warning.
    pub fn severity_of(&self, fault: &Fault) -> Severity {
        let may_be_filled = self.is_fragment || (self.lacks_bases && fault.rule.family() == "placeholder");
        if self.lacks_values || (may_be_filled && fault.is_omission) { Severity::Warning } else { fault.severity }
    }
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
    /// An entry of `images` that matches no image.
    Image { name: String, similar_name: Option<String> },
    /// An entry of `images` with no new name, tag or digest.
    EmptyImage,
    /// A key of a user's values that the chart does not read.
    Value {
        path: String,
        meant: Vec<String>,
        /// The field of the owner that it is, if it is one.
        field: FieldPath,
    },
}
