//! Finds the targets under the paths that the user named.

pub mod chart;
pub mod downloads;
mod excludes;
mod finder;
pub mod kustomization;
pub mod memo;
mod named;
pub mod reach;
mod roots;
mod search;
mod sniff;
mod walk;

use std::path::PathBuf;

pub use excludes::Excludes;
pub use kustomization::kustomization_in;

use crate::config::Settings;
use crate::model::{Fatal, Target};
use finder::Finder;

#[derive(Debug, Default)]
pub struct Discovered {
    /// In a stable order.
    pub targets: Vec<Target>,
    /// What `kubevet list` shows as passed over, with the reason.
    pub skipped: Vec<(PathBuf, String)>,
    /// YAML files, targets or not, that mention a Flux or Argo CD API group: where `gitops` starts.
    pub gitops_files: Vec<PathBuf>,
    /// The canonical folders that were named.
    pub searched: Vec<PathBuf>,
}

pub fn discover(paths: &[PathBuf], settings: &Settings) -> Result<Discovered, Fatal> {
    let mut finder = Finder::new(settings)?;
    finder.add_named(paths)?;
    Ok(finder.finish())
}
