//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::{cluster, crds};
use crate::interface::report::Format;
use crate::run::request::{ImageFlags, Inputs, Request, SchemaSources, Targets};

const CHECK_HELP: &str = "\
Examples:
  kubevet --kubernetes-version 1.34      Check the whole repository
  kubevet --changed-since origin/main    Check what this branch changes
  kubevet --explore charts/web           Check a chart with many values

Exit status: 0 no finding fails the run (see --fail-on), 1 a finding does, 2 kubevet could not run.";

/// Checks that Kubernetes will accept and run what a repository deploys. It needs no cluster.
///
/// Without a command, kubevet runs `check`.
#[derive(Parser)]
#[command(name = "kubevet", version, args_conflicts_with_subcommands = true)]
#[command(after_help = CHECK_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub check: Check,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Render the overlays, charts and manifests, and report their problems (the default)
    #[command(after_help = CHECK_HELP)]
    Check(Box<Check>),
    /// List the targets (the overlays, charts and manifests to check), and what deploys each
    #[command(after_help = "Example: kubevet list --images")]
    List(Box<List>),
    /// Show which lines set a field of an object, and which objects refer to the object
    #[command(after_help = "Example: kubevet why Deployment/web spec.replicas")]
    Why(Box<Why>),
    /// Show how the objects of two targets or clusters differ
    #[command(after_help = "Example: kubevet compare overlays/staging overlays/production")]
    Compare(Box<Compare>),
    /// Print the rendered objects, with the values of Secrets masked
    #[command(after_help = "Example: kubevet render overlays/production")]
    Render(Box<Render>),
    /// Show how the rendered objects have changed since a git revision or a chart release
    #[command(after_help = "Example: kubevet diff origin/main")]
    Diff(Box<Diff>),
    /// Download remote charts, bases and schemas, so that later checks can use them offline
    #[command(after_help = "Example: kubevet fetch --allow-host 'github.com,*.githubusercontent.com'")]
    Fetch(Box<Fetch>),
    /// Run the language server, on standard input and output
    Lsp {
        /// Some editors pass this; it changes nothing
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Describe a rule, or list all rules
    Explain {
        /// A rule, such as placeholder/unreplaced, or a family, such as placeholder
        rule: Option<String>,
        /// Print the reference page of the rules, as Markdown
        #[arg(long)]
        reference: bool,
    },
    /// Create a kubevet.yaml and a GitHub workflow in the working directory
    Init(Init),
    /// Save a cluster's CustomResourceDefinitions, for --crds
    #[command(subcommand)]
    Crds(crds::Command),
    /// Save a list of what exists in a cluster, for --cluster
    #[command(subcommand)]
    Cluster(cluster::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub request: Request,
    #[command(flatten)]
    pub reports: Reports,
    /// Fix the findings that have one certain fix, and report the rest
    #[arg(long, conflicts_with_all = ["write_baseline", "shard"], help_heading = "Fixes")]
    pub fix: bool,
    /// Print the edits of --fix as a patch, and change nothing
    #[arg(long, conflicts_with_all = ["write_baseline", "shard", "format"], help_heading = "Fixes")]
    pub diff: bool,
}

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    pub targets: Targets,
    /// List the images, with their versions and targets
    #[arg(long)]
    pub images: bool,
    /// List the charts, with their versions and targets
    #[arg(long)]
    pub charts: bool,
    /// The format of the output
    #[arg(long, default_value = "text")]
    pub format: AnswerFormat,
}

#[derive(Args)]
pub struct Why {
    /// The object as it is rendered, such as Deployment/web or Deployment/shop/web
    #[arg(value_name = "KIND/NAME")]
    pub object: String,
    /// The field, such as spec.template.spec.containers[web].image, or . for the whole object
    #[arg(default_value = ".")]
    pub field: String,
    #[command(flatten)]
    pub inputs: Inputs,
    /// The format of the output
    #[arg(long, default_value = "text")]
    pub format: AnswerFormat,
}

#[derive(Args)]
pub struct Compare {
    /// A target or a cluster, as `kubevet list` names it
    pub first: String,
    /// The target or cluster to compare with
    pub second: String,
    #[command(flatten)]
    pub inputs: Inputs,
    /// The format of the output
    #[arg(long, default_value = "text")]
    pub format: DiffFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum AnswerFormat {
    Text,
    Json,
}

#[derive(Args)]
pub struct Render {
    #[command(flatten)]
    pub targets: Targets,
    /// Print the values of Secrets too
    #[arg(long)]
    pub show_secrets: bool,
}

#[derive(Args)]
pub struct Diff {
    /// The git revision to compare the working tree with, or a chart's released package
    #[arg(value_name = "REF")]
    pub reference: String,
    #[command(flatten)]
    pub inputs: Inputs,
    /// The format of the output
    #[arg(long, default_value = "text")]
    pub format: DiffFormat,
    /// Also test each chart's upgrade with other values than its own
    #[arg(long)]
    pub explore: bool,
    /// Allow the change to delete this object, such as PersistentVolumeClaim/shop/data
    #[arg(long, value_name = "OBJECT")]
    pub accept: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum DiffFormat {
    Text,
    Markdown,
    Json,
}

#[derive(Args)]
pub struct Init {
    /// The GitHub repository that holds kubevet's action
    #[arg(long, value_name = "OWNER/NAME", value_parser = repository_name)]
    pub action: Option<String>,
    /// Print the JSON schema of kubevet.yaml instead
    #[arg(long, conflicts_with = "action")]
    pub schema: bool,
}

#[derive(Args)]
pub struct Fetch {
    #[command(flatten)]
    pub targets: Targets,
    #[command(flatten)]
    pub schemas: SchemaSources,
    /// Download tags and versions again, even if they are in the cache
    #[arg(long, help_heading = "Network")]
    pub refresh: bool,
    #[command(flatten)]
    pub images: ImageFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// The format of the output
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// Show every finding. By default, a long text report is shortened
    #[arg(long)]
    pub all: bool,
    /// Also write the JSON report
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Also write Markdown
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also write GitHub annotations
    #[arg(long, value_name = "FILE")]
    github: Option<PathBuf>,
    /// Also write a GitLab Code Quality report
    #[arg(long, value_name = "FILE")]
    gitlab: Option<PathBuf>,
    /// With --changed-since, also write the whole diff of the rendered objects
    #[arg(long, value_name = "FILE", requires = "changed_since")]
    rendered_diff: Option<PathBuf>,
    /// The URL that links to files start with, in Markdown [default: the commit on GitHub or GitLab]
    #[arg(long, value_name = "URL")]
    link_base: Option<String>,
    /// Print the time of each stage on standard error
    #[arg(long)]
    pub timings: bool,
}

impl Reports {
    pub fn link_base(&self) -> Option<String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let on_github = || {
            let [server, repository, commit] = ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_SHA"].map(variable);
            Some(format!("{}/{}/blob/{}", server?, repository?, commit?))
        };
        let on_gitlab = || Some(format!("{}/-/blob/{}", variable("CI_PROJECT_URL")?, variable("CI_COMMIT_SHA")?));
        self.link_base.clone().or_else(on_github).or_else(on_gitlab)
    }

    pub fn files(&self) -> impl Iterator<Item = (Format, &PathBuf)> {
        let files = [
            (Format::Json, &self.json),
            (Format::Junit, &self.junit),
            (Format::Sarif, &self.sarif),
            (Format::Markdown, &self.markdown),
            (Format::Github, &self.github),
            (Format::Gitlab, &self.gitlab),
            (Format::Diff, &self.rendered_diff),
        ];
        files.into_iter().filter_map(|(format, file)| Some((format, file.as_ref()?)))
    }
}

fn repository_name(text: &str) -> Result<String, &'static str> {
    let is_name = |part: &str| {
        !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let is_sound = text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
    is_sound.then(|| text.into()).ok_or("write it as OWNER/NAME")
}
