//! What a run is asked to do, as the flags of the command line say it.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use crate::common::config::network::AllowedHost;
use crate::common::config::{self, ApplyMode, ImageChoice};
use crate::common::files::{Files, PathSet};
use crate::common::model::FailOn;
use crate::kubernetes::schema::builtin::{NEWEST, OLDEST};

#[derive(Args, Clone)]
pub struct Request {
    #[command(flatten)]
    pub targets: Targets,
    #[command(flatten)]
    pub checks: Checks,
}

#[derive(Args, Clone)]
pub struct Targets {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Only the targets that are affected by the changes since this git revision
    #[arg(long, value_name = "REF", help_heading = "Targets")]
    pub changed_since: Option<String>,
    /// Split the targets into N parts and take part I, such as 2/4
    #[arg(long, value_name = "I/N", value_parser = shard, help_heading = "Targets")]
    pub shard: Option<(usize, usize)>,
    /// Take only the targets that read one of these files. No flag sets it.
    #[arg(skip)]
    pub readers_of: Option<PathSet>,
}

impl Targets {
    pub fn all(inputs: Inputs) -> Self {
        Self { inputs, changed_since: None, shard: None, readers_of: None }
    }

    /// Whether the run takes every target in a folder, so that what it does not find there is gone.
    pub fn cover(&self, folder: &Path, files: &Files) -> bool {
        self.changed_since.is_none() && self.plan_all_of(folder, files)
    }

    /// The same, but for `--changed-since`.
    pub fn plan_all_of(&self, folder: &Path, files: &Files) -> bool {
        let holds_folder = |path: &PathBuf| files.canonical(path).is_ok_and(|path| folder.starts_with(path));
        self.shard.is_none()
            && self.readers_of.is_none()
            && self.inputs.exclude.is_empty()
            && self.inputs.paths.iter().any(holds_folder)
    }
}

// What to render, and how. clap would print a doc comment as the description of each command.
#[derive(Args, Clone)]
pub struct Inputs {
    /// A folder to search, a manifest, a packaged chart, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// Skip the paths that match, in .gitignore syntax
    #[arg(long, value_name = "GLOB", help_heading = "Targets")]
    pub exclude: Vec<String>,
    /// Read no file outside this folder [default: the git checkout]
    #[arg(long, value_name = "FOLDER", help_heading = "Targets")]
    pub root: Option<PathBuf>,
    /// The settings file [default: the nearest kubevet.yaml]
    #[arg(long, value_name = "FILE", help_heading = "Targets")]
    pub config: Option<PathBuf>,

    /// The cluster's version, such as 1.33, or several, such as 1.30,1.34 [default: the newest built in]
    #[arg(long, value_name = "VERSION", value_delimiter = ',', value_parser = kubernetes_version, help_heading = "Rendering")]
    pub kubernetes_version: Vec<(u8, String)>,
    /// More APIs for .Capabilities.APIVersions in charts
    #[arg(long, value_name = "GROUP/VERSION[/KIND]", value_delimiter = ',', value_parser = config::api_version, help_heading = "Rendering")]
    pub api_versions: Vec<String>,
    /// What already exists in the cluster: `new` for an empty cluster, or a file from `kubevet cluster pull`
    #[arg(long, value_name = "new|FILE", help_heading = "Rendering")]
    pub cluster: Option<PathBuf>,
    /// A values file for every chart, or - for standard input
    #[arg(long, short = 'f', value_name = "FILE", help_heading = "Rendering")]
    pub values: Vec<PathBuf>,
    /// A value for every chart, like helm's --set
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment, help_heading = "Rendering")]
    pub set: Vec<(String, String)>,
    /// A string value, like helm's --set-string
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment, help_heading = "Rendering")]
    pub set_string: Vec<(String, String)>,
    /// The release name for every chart
    #[arg(long, value_name = "NAME", help_heading = "Rendering")]
    pub release_name: Option<String>,
    /// The namespace for every chart
    #[arg(long, value_name = "NAME", help_heading = "Rendering")]
    pub namespace: Option<String>,
    /// A value for $NAME, ${NAME} and $(NAME), if your pipeline fills them in later
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, help_heading = "Rendering")]
    pub var: Vec<(String, String)>,
    /// How many targets to work on at once [default: the number of cores]
    #[arg(long, short, value_name = "N", help_heading = "Rendering")]
    pub jobs: Option<NonZeroUsize>,
    /// How long one render or download may take [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Rendering")]
    pub timeout: Option<Duration>,
    /// Render everything again, and do not use the cache of renders
    #[arg(long, help_heading = "Rendering")]
    pub no_cache: bool,

    /// Download the charts, bases, sources and schemas that are not in the cache
    #[arg(long, help_heading = "Network")]
    pub allow_network: bool,
    /// Like --allow-network, but for these hosts only, such as ghcr.io,*.example.com
    #[arg(long, value_name = "HOSTS", value_delimiter = ',', help_heading = "Network")]
    pub allow_host: Vec<AllowedHost>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Schemas")]
pub struct SchemaSources {
    /// More CRDs: a file, a folder or a URL
    #[arg(long, value_name = "PATH")]
    pub crds: Vec<String>,
    /// Where to find JSON schemas of custom resources, in kubeconform's syntax
    #[arg(long, value_name = "TEMPLATE")]
    pub schema_location: Vec<String>,
    /// Where to find schemas of custom resources that have no CRD here [default: two public catalogues]
    #[arg(long, value_name = "URL|FOLDER|none")]
    pub catalog: Vec<String>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Checks")]
pub struct Checks {
    /// Also try other values for each chart, to check the templates that are switched off by default
    #[arg(long)]
    pub explore: bool,
    #[command(flatten)]
    pub images: ImageFlags,
    /// More admission policies, of Kubernetes, Kyverno or Gatekeeper: a file or a folder
    #[arg(long, value_name = "PATH")]
    pub policies: Vec<PathBuf>,
    /// How you apply objects. A problem that only this mode has is then an error, not a warning
    #[arg(long, value_name = "MODE")]
    pub apply_mode: Option<ApplyMode>,
    /// What fails the run [default: error]
    #[arg(long, value_name = "LEVEL")]
    pub fail_on: Option<FailOn>,
    /// With --changed-since, hide the findings that existed before the change
    #[arg(long)]
    pub only_new: bool,
    /// With --changed-since, allow the change to delete this object, such as PersistentVolumeClaim/shop/data
    #[arg(long, value_name = "OBJECT")]
    pub accept: Vec<String>,
    /// Hide the findings that --write-baseline recorded in this file
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Record all current findings in this file, and pass
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "changed_since", "shard"])]
    pub write_baseline: Option<PathBuf>,
    #[command(flatten)]
    pub schemas: SchemaSources,
}

#[derive(Args, Clone, Copy, Default)]
pub struct ImageFlags {
    /// Look up all images in their registries, or offline in the cache [default: those that a change adds]
    #[arg(long, help_heading = "Network")]
    images: bool,
    /// Do not look up images
    #[arg(long, conflicts_with = "images", help_heading = "Network")]
    no_images: bool,
}

impl ImageFlags {
    pub fn choice(self) -> ImageChoice {
        match self {
            Self { images: true, .. } => ImageChoice::All,
            Self { no_images: true, .. } => ImageChoice::None,
            _ => ImageChoice::Added,
        }
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(number, count)| Some((number.parse().ok()?, count.parse().ok()?)));
    numbers.filter(|(number, count)| (1..=*count).contains(number)).ok_or("write it as I/N, with I from 1 to N")
}

/// Its minor number, and its text.
fn kubernetes_version(version: &str) -> Result<(u8, String), String> {
    Ok((config::kubernetes_minor(version, OLDEST..=NEWEST)?, version.into()))
}

fn seconds(text: &str) -> Result<Duration, String> {
    config::timeout(text.parse().unwrap_or(f64::NAN))
}
