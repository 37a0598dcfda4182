//! Follows Flux and Argo CD from the folders of a repository to what each cluster is given.
// OWNER: gitops

use std::sync::Arc;

use crate::config::Settings;
use crate::discover::Discovered;
use crate::model::{Fatal, Rule, Target};
use crate::render::Renderer;

pub static RULES: &[&Rule] = &[];

/// The targets of a run: what controllers deploy, and what discovery found that none deploys.
pub fn plan(found: Discovered, _renderer: &Renderer<'_>, _settings: &Settings) -> Result<Vec<Arc<Target>>, Fatal> {
    Ok(found.targets.into_iter().map(Arc::new).collect())
}
