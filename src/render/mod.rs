//! Targets to text, with the real kustomize and helm.
// OWNER: render

mod substitute;

use std::path::PathBuf;
use std::sync::Arc;

use crate::config::Settings;
use crate::model::{Bundle, Fatal, Recipe, Rule, Target};
use crate::source::Source;

pub static RULES: &[&Rule] = &[];
pub use substitute::RULES as SUBSTITUTION_RULES;

/// Shared by all threads. Making one runs no program.
pub struct Renderer<'a> {
    settings: &'a Settings,
}

impl<'a> Renderer<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings }
    }

    /// Returns `target.rendered` if that is filled. The run calls this again for `Recipe::Files`
    /// rather than keep their text. `Fatal` is a renderer that is needed and missing.
    pub fn render(&self, target: &Target) -> Result<Arc<Bundle>, Fatal> {
        let mut bundle = Bundle::default();
        if let Recipe::Files(files) = &target.recipe {
            bundle.sources = files.iter().flat_map(|file| Source::read(file)).collect();
        }
        if let Some(substitution) = &target.substitution {
            substitute::apply(substitution, &mut bundle);
        }
        Ok(Arc::new(bundle))
    }

    /// Every file and folder that a render reads or looks for, without rendering. A change at or
    /// below one of them, a deletion included, may change the output.
    pub fn inputs(&self, _target: &Target) -> Vec<PathBuf> {
        Vec::new()
    }

    /// A guess at how long a render takes, in any unit, so that the longest can start first.
    pub fn weight(&self, _target: &Target) -> u64 {
        0
    }
}
