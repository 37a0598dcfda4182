//! What a deployer that is no controller reads, and what it gives.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::common::files::Repository;
use crate::common::model::{Applier, Doubt, Prepared, Recipe, Remarks, Step};
use crate::render::Renderer;

/// A repository in which deployers look for their files.
pub struct Survey<'a> {
    pub repository: &'a Repository,
    pub renderer: &'a Renderer,
    /// Its regular files, sorted. Hidden ones are among them; excluded ones, libraries and test data are not.
    pub files: Vec<PathBuf>,
}

/// One thing that a step deploys. Planning makes targets of it, and names them.
#[derive(Clone, Debug)]
pub struct Deployment {
    pub step: Step,
    /// `Recipe::Nothing`, with a gap or a problem in `remarks`, where the step cannot be followed.
    /// `Recipe::Files` lists files, not folders. They may be among `prepared`.
    pub recipe: Recipe,
    /// What tells it from other deployments of the same files, such as an environment. It must not hold a line number.
    pub label: String,
    /// Where the objects land that name no namespace, if that is known.
    pub namespace: Option<String>,
    pub applier: Applier,
    /// By their absolute paths, whose folders are canonical or do not exist. The renderers see them in place of the disk.
    pub prepared: BTreeMap<PathBuf, Prepared>,
    /// Besides samples: `Unknown::Values` for a values file of unknown content, `Unknown::Additions` for another such
    /// file, and `Unknown::LaterSteps` if the output is kept, or goes through a program that is not understood.
    pub doubts: Vec<Doubt>,
    pub remarks: Remarks,
    /// Deployments with the same name here go to one cluster together. With `None` it is checked alone.
    pub cluster: Option<String>,
    /// The labels of those in its cluster that must be ready before it.
    pub after: Vec<String>,
}

impl Deployment {
    pub fn new(step: Step, recipe: Recipe) -> Self {
        Self {
            step,
            recipe,
            label: String::new(),
            namespace: None,
            applier: Applier::Unknown,
            prepared: BTreeMap::new(),
            doubts: Vec::new(),
            remarks: Remarks::default(),
            cluster: None,
            after: Vec::new(),
        }
    }
}
