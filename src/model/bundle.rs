//! What rendering a target gave.

use std::sync::Arc;
use std::time::Duration;

use super::{Fault, Gap, Object, Place};
use crate::source::Source;

#[derive(Clone, Debug, Default)]
pub struct Bundle {
    /// The plain files themselves, or the renderer's output. In that, a `# Source:` comment above
    /// each document names its origin: as helm writes it, or for kustomize the file (for a generated
    /// object, the kustomization) relative to the repository's root. Nothing else is added.
    pub sources: Vec<Arc<Source>>,
    pub problems: Vec<Problem>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
    /// It may be only a part of what is deployed, so a placeholder in it is not certain to survive.
    pub is_fragment: bool,
    /// Variables that are filled later with a value that is unknown here. A field that holds one
    /// is neither a placeholder finding nor judged by any other rule.
    pub filled_later: Vec<String>,
    /// The names in the `vars:` of every kustomization on the way.
    pub declared_vars: Vec<String>,
    pub render_time: Duration,
    pub cached: bool,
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
    /// The fault's field of the target's owner.
    Owner,
}
