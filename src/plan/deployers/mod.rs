//! What says how the repository is deployed. Each deployer reads its own files and gives targets.

mod deployment;
pub mod gitops;
pub mod scripts;

pub use deployment::{Deployment, Survey};

/// The deployers that are no controllers. Those are followed through renders, by `gitops`.
pub const READERS: &[fn(&Survey<'_>) -> Vec<Deployment>] = &[scripts::read];
