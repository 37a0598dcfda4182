//! What only a search has found, and may therefore be input to another tool.

use std::sync::Arc;

use super::Gap;
use crate::common::files::Scripts;

/// Of a target that the user has not named, and that no cluster deploys.
#[derive(Clone, Debug)]
pub struct Undeployed {
    pub purpose: Purpose,
    pub scripts: Arc<Scripts>,
}

/// What its place or its head says that a target is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Unknown,
    /// It is copied and filled in, as the files in a `templates` folder outside a chart are.
    Scaffold,
    TestData,
    /// It was deployed once, and has been moved out of the way.
    Archive,
    /// Such as the manifest of a krew plugin, or an excerpt for the documentation.
    ToolFile,
    /// It has only a part of an object's head.
    Doubtful,
    /// It lies below a kustomization that does not name it.
    Unlisted,
}

impl Gap {
    pub fn of_other_tool() -> Self {
        Self::new(
            "templates, test data and other tools' files",
            "name a path to judge it in full, and fill its variables with --var",
        )
    }
}
