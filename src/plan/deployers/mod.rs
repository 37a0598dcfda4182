//! What says how the repository is deployed. Each deployer reads its own files and gives targets.

pub mod gitops;
