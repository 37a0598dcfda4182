//! Finds the targets under the paths that the user named.

mod excludes;
mod finder;
mod named;
mod roots;
mod search;
mod sniff;
mod walk;

use std::path::PathBuf;

pub use excludes::Excludes;
pub use finder::Discovered;

use crate::kustomize::Kustomizations;
use crate::model::Fatal;

pub fn discover(paths: &[PathBuf], kustomizations: &Kustomizations) -> Result<Discovered, Fatal> {
    let mut finder = finder::Finder::new(kustomizations)?;
    finder.add_named(paths)?;
    Ok(finder.finish())
}
