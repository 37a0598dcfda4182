//! From paths to the deployment graph.

use std::path::PathBuf;

use crate::model::{Fatal, Plan};
use crate::render::Renderer;
use crate::{discover, gitops};

/// Renders the targets that may hold Flux or Argo CD objects, since those say what else is deployed.
pub fn make(paths: &[PathBuf], renderer: &Renderer) -> Result<Plan, Fatal> {
    gitops::follow(discover::discover(paths, &renderer.kustomizations)?, renderer)
}
