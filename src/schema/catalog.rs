//! Where the schema of a custom resource comes from.
// OWNER: crd

use crate::config::Settings;
use crate::model::{Fatal, Object, ScopeKey};

/// Where in a run an object stands, for preferring the nearest definition.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The target's position in the run.
    pub target: usize,
    pub scope: &'a ScopeKey,
}

pub struct Catalog {}

impl Catalog {
    /// Reads `--crds` and prepares `--schema-location`.
    pub fn new(_settings: &Settings) -> Result<Self, Fatal> {
        Ok(Self {})
    }

    /// Adds a rendered CustomResourceDefinition. They come in the order of their targets.
    pub fn add(&mut self, _definition: Object, _site: Site<'_>) {}
}
