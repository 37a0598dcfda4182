//! The settings of a run: `kubevet.yaml`, with the command line laid over it.
// OWNER: gate

pub mod contracts;
pub mod sources;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::model::Severity;

/// Paths in it are absolute, and those from `kubevet.yaml` are known to stay in the repository.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The minor number of the Kubernetes version: 34 for 1.34.
    pub kubernetes_minor: u8,
    pub apply_mode: Option<ApplyMode>,
    /// Files, folders and URLs.
    pub crds: Vec<String>,
    pub schema_locations: Vec<String>,
    pub policies: Vec<PathBuf>,
    pub vars: BTreeMap<String, String>,
    pub excludes: Vec<Exclude>,
    /// Targets that `kubevet.yaml` declares. They replace what discovery finds at their path.
    pub targets: Vec<DeclaredTarget>,
    /// For every chart that discovery finds.
    pub chart: ChartOptions,
    /// The boundary of the repository, where it is not the git checkout.
    pub root: Option<PathBuf>,
    pub timeout: Duration,
    /// `--no-cache` switches off reusing renders; downloads are still kept in `cache_folder`.
    pub cache_renders: bool,
    pub cache_folder: Option<PathBuf>,
    pub allow_network: bool,
    pub contracts: Vec<contracts::Contract>,
    pub placeholders: contracts::Placeholders,
    pub sources: Vec<sources::SourceMapping>,
    /// The `kubevet.yaml` that was read.
    pub file: Option<PathBuf>,
}

/// A pattern in `.gitignore` syntax, and the folder that it is relative to.
#[derive(Clone, Debug)]
pub struct Exclude {
    pub folder: PathBuf,
    pub pattern: String,
}

#[derive(Clone, Debug)]
pub struct DeclaredTarget {
    pub name: Option<String>,
    pub path: PathBuf,
    pub chart: ChartOptions,
}

#[derive(Clone, Debug, Default)]
pub struct ChartOptions {
    pub values: Vec<PathBuf>,
    pub set: Vec<String>,
    pub release_name: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ApplyMode {
    /// `kubectl apply`, and Argo CD by default
    Client,
    /// Server-side apply: Flux, Helm 4
    Server,
}

impl Settings {
    /// The severity of a fault that only some ways of applying refuse; `None` if the chosen one admits it.
    pub fn severity_if_refused_by(&self, modes: &[ApplyMode]) -> Option<Severity> {
        match self.apply_mode {
            None => Some(Severity::Warning),
            Some(mode) => modes.contains(&mode).then_some(Severity::Error),
        }
    }
}
