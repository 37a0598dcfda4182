//! A command or a file of the repository that deploys a target, and the files that it prepares for that.

use std::path::PathBuf;
use std::sync::Arc;

use super::Place;

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The command, or the entry of a release.
    pub place: Place,
    /// With its article: "a GitHub workflow", "a helmfile".
    pub tool: &'static str,
    /// The command stands in a pipeline's own file, so it starts from a clean checkout.
    pub is_in_pipeline: bool,
    /// Every file that was read or looked for to understand the step.
    pub inputs: Vec<PathBuf>,
}

/// What a step writes to a file before the render.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prepared {
    pub content: Arc<[u8]>,
    /// The file of the repository that it is made from, line by line. Findings point there.
    pub origin: PathBuf,
    /// The line of `origin` that its first line comes from. It is 1, except for text within a script.
    pub first_line: usize,
}
