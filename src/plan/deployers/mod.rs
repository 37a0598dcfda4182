//! What says how the repository is deployed. Each deployer reads its own files and gives targets.

mod deployment;
pub mod evaluation;
pub mod gitops;
mod helmfile;
pub mod scripts;
mod skaffold;

pub use deployment::{Deployment, Survey};

/// The deployers that are no controllers. Those are followed through renders, by `gitops`.
pub const READERS: &[fn(&Survey<'_>) -> Vec<Deployment>] = &[scripts::read, helmfile::read, skaffold::read];
