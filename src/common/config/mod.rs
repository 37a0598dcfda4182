//! The settings of a run: `kubevet.yaml`, with the command line laid over it.

pub mod cluster;
pub mod contracts;
pub mod file;
pub mod file_schemas;
pub mod network;
pub mod producers;
pub mod references;
pub mod sources;
mod workspace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use cluster::kubernetes_minor;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
pub use workspace::{SETTINGS_FILES, Workspace};

use crate::common::files::{self, Files};
use crate::common::model::{Doubts, ScopeKey, Target, Values};
use cluster::{Knowledge, Pattern, Provided};

/// Paths in it are absolute, and those from `kubevet.yaml` are known to stay in the repository.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// What the run reads, these settings included.
    pub files: Files,
    /// The minor number of the Kubernetes version: 34 for 1.34.
    pub kubernetes_minor: u8,
    /// The versions that the user has chosen, as they are written: `v1.34.1-eks-abc`. The first of a minor counts.
    pub written_versions: Vec<String>,
    pub apply_mode: Option<ApplyMode>,
    /// Files, folders and URLs.
    pub crds: Vec<String>,
    pub schema_locations: Vec<String>,
    /// URLs and folders.
    pub catalogs: Vec<String>,
    pub policies: Vec<PathBuf>,
    pub vars: BTreeMap<String, String>,
    /// For the samples among `vars`.
    pub doubts: Doubts,
    pub excludes: Vec<Exclude>,
    /// Targets that `kubevet.yaml` declares. They replace what discovery finds at their path.
    pub targets: Vec<DeclaredTarget>,
    /// For every chart that discovery finds.
    pub chart: ChartOptions,
    pub explores: bool,
    pub images: ImageChoice,
    /// What helm is told that the cluster serves, besides what kubevet knows of.
    pub api_versions: Vec<String>,
    /// The released package that a chart is compared with.
    pub package: Option<PathBuf>,
    /// The boundary of the repository, where it is not the git checkout.
    pub root: Option<PathBuf>,
    pub timeout: Duration,
    /// `--no-cache` switches off reusing renders; downloads are still kept in `cache_folder`.
    pub cache_renders: bool,
    pub cache_folder: Option<PathBuf>,
    pub network: network::Network,
    pub contracts: Vec<contracts::Contract>,
    pub placeholders: contracts::Placeholders,
    pub sources: Vec<sources::SourceMapping>,
    /// The `kubevet.yaml` that was read.
    pub file: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    pub cluster: Knowledge,
    /// Those that a cluster file or `kubevet.yaml` states.
    pub feature_gates: BTreeMap<String, bool>,
    pub provided: Vec<Provided>,
    pub argo_clusters: Vec<cluster::ArgoCluster>,
    /// Besides the built-in ones.
    pub producers: Vec<producers::Producer>,
    pub references: Vec<references::ReferenceField>,
    pub file_schemas: Vec<file_schemas::FileSchema>,
    /// The settings of the clusters that have their own. Ask [`Settings::of`].
    pub fleet: Vec<(Pattern, Settings)>,
    /// Where the user has chosen no Kubernetes version, the same settings for each older one, the newest first.
    pub older: Vec<Settings>,
}

/// The images that registries are asked about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ImageChoice {
    None,
    /// Those that a change adds.
    #[default]
    Added,
    All,
}

/// A pattern in `.gitignore` syntax, and the folder that it is relative to.
#[derive(Clone, Debug)]
pub struct Exclude {
    pub folder: PathBuf,
    pub pattern: String,
}

impl Exclude {
    pub fn new(folder: &Path, pattern: &str) -> Self {
        // `./name` is meant to start at the folder; to git it would match nothing.
        let pattern = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern);
        Self { folder: folder.into(), pattern: pattern.into() }
    }

    pub fn matcher(&self) -> Result<Gitignore, ignore::Error> {
        GitignoreBuilder::new(&self.folder).add_line(None, &self.pattern)?.build()
    }
}

#[derive(Clone, Debug)]
pub struct DeclaredTarget {
    pub name: Option<String>,
    /// The values files that a glob has chosen for it.
    pub variant: Option<String>,
    pub path: PathBuf,
    pub chart: ChartOptions,
    /// For the samples among its values.
    pub doubts: Doubts,
}

#[derive(Clone, Debug, Default)]
pub struct ChartOptions {
    /// The files come first.
    pub values: Vec<Values>,
    pub release_name: Option<String>,
    pub namespace: Option<String>,
}

impl ChartOptions {
    pub fn files(&self) -> impl DoubleEndedIterator<Item = &PathBuf> {
        self.values.iter().filter_map(Values::file)
    }

    pub fn has_documents(&self) -> bool {
        self.values.iter().any(|values| !matches!(values, Values::Set { .. }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApplyMode {
    /// `kubectl apply`, and Argo CD by default
    Client,
    /// Server-side apply: Flux, Helm 4
    Server,
}

impl Settings {
    /// The settings for the cluster that a target is deployed to.
    pub fn of(&self, target: &Target) -> &Self {
        let own = self.fleet.iter().find(|(name, _)| is_named(target, name)).map(|(_, settings)| settings);
        own.or_else(|| self.older.iter().find(|older| Some(older.kubernetes_minor) == target.kubernetes_minor))
            .unwrap_or(self)
    }

    pub fn with_fleet(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.fleet.iter().map(|(_, settings)| settings))
    }
}

/// Whether a name under `clusters` stands for a target's cluster, or for a target that is in none.
pub fn is_named(target: &Target, name: &Pattern) -> bool {
    let is_at = |place: &Path| name.matches(&files::relative(place, target.repository.root()));
    match &target.scope {
        ScopeKey::Cluster(cluster) => name.matches(cluster),
        ScopeKey::Folder(folder) | ScopeKey::ClusterFile(folder) => is_at(folder),
        ScopeKey::Target(own_name) => name.matches(own_name) || target.recipe.location().is_some_and(is_at),
    }
}

/// The first is small and follows the releases of Flux and Gateway API closely.
pub const PUBLIC_CATALOGS: [&str; 2] = [
    "https://raw.githubusercontent.com/fluxcd/flux-schema/main/catalog/latest",
    "https://raw.githubusercontent.com/datreeio/CRDs-catalog/main",
];

/// Stands in place of a catalogue to switch them off.
pub const NO_CATALOG: &str = "none";

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

pub fn timeout(seconds: f64) -> Result<Duration, String> {
    const DAY: f64 = 86_400.0;
    let is_sound = seconds > 0.0 && seconds <= DAY;
    is_sound.then(|| Duration::from_secs_f64(seconds)).ok_or(format!("give a number of seconds above 0, up to {DAY}"))
}

pub fn api_version(text: &str) -> Result<String, &'static str> {
    let is_step =
        |step: &str| !step.is_empty() && step.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.".contains(&it));
    let is_sound = text.split('/').count() <= 3 && text.split('/').all(is_step);
    is_sound.then(|| text.into()).ok_or("write it as GROUP/VERSION or GROUP/VERSION/KIND")
}

pub fn is_url(place: &str) -> bool {
    place.starts_with("https://") || place.starts_with("http://")
}
