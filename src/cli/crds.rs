//! `kubevet crds pull`.
// OWNER: crd

use crate::model::Fatal;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Save a cluster's CRDs, without descriptions, for committing
    Pull {},
}

pub fn run(_command: &Command) -> Result<(), Fatal> {
    Ok(())
}
