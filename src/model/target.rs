//! What is deployed, and how to render it. All paths are absolute.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::{Bundle, Gap, Object, Problem};
use crate::path::FieldPath;
use crate::repository::Repository;

#[derive(Clone, Debug)]
pub struct Target {
    /// Unique in a run.
    pub name: String,
    /// Why it is a target, for `kubevet list`.
    pub reason: String,
    pub repository: Repository,
    pub recipe: Recipe,
    pub scope: ScopeKey,
    /// The Flux or Argo CD object that deploys it.
    pub owner: Option<Owner>,
    /// Flux's `postBuild`.
    pub substitution: Option<Substitution>,
    /// Values that its owner takes from Secrets, which no output may show.
    pub secrets: Vec<String>,
    pub planned: Option<Box<Planned>>,
    /// Filled when planning had to render it already, or knows that it cannot be rendered.
    pub rendered: OnceLock<Arc<Bundle>>,
}

/// What following Flux or Argo CD has learned of a target before it is rendered.
#[derive(Clone, Debug, Default)]
pub struct Planned {
    pub problems: Vec<Problem>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
    pub filled_later: Vec<String>,
    pub is_fragment: bool,
    /// Some of its values are unknown, so no error is certain.
    pub is_provisional: bool,
    /// Other targets of its scope were left out of the run.
    pub is_scope_partial: bool,
    /// For objects that name none.
    pub namespace: Option<String>,
}

/// Targets with equal keys are deployed together, so their objects may refer to each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ScopeKey {
    /// Deployed alone; this is the target's name.
    Target(String),
    /// Plain manifests that a search found in one folder. They may also be alternatives to each other.
    Folder(PathBuf),
    /// What Flux or Argo CD deploys to one cluster.
    Cluster(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Recipe {
    /// Manifests that are applied as they are.
    Files(Vec<PathBuf>),
    Stdin,
    Kustomize(Kustomize),
    Helm(Helm),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetKind {
    Kustomize,
    Helm,
    Plain,
}

impl Recipe {
    pub fn kind(&self) -> TargetKind {
        match self {
            Self::Files(_) | Self::Stdin => TargetKind::Plain,
            Self::Kustomize(_) => TargetKind::Kustomize,
            Self::Helm(_) => TargetKind::Helm,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kustomize {
    pub folder: PathBuf,
    /// The files and folders to build where the folder has no kustomization of its own.
    pub generated: Option<Vec<PathBuf>>,
    pub overlay: Option<Overlay>,
    /// Set where the folder is not deployed by itself: the vars that the kustomizations above it declare.
    pub fragment: Option<Vec<String>>,
}

/// Kustomization fields that the owner lays over a build.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overlay {
    /// `namespace`, `patches`, `images` and so on, as a kustomization writes them.
    pub fields: serde_json::Map<String, serde_json::Value>,
    pub components: Vec<PathBuf>,
    /// For each of `fields`, the field of the owner that it was taken from.
    pub written: BTreeMap<String, FieldPath>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Helm {
    /// The chart's folder: in the repository, or pulled into the cache.
    pub chart: PathBuf,
    pub release_name: Option<String>,
    pub namespace: Option<String>,
    /// Lowest precedence first.
    pub values: Vec<Values>,
    pub post_renderers: Vec<Overlay>,
    pub skip_crds: bool,
    pub skip_schema_validation: bool,
    /// Served by the cluster, besides the built-in ones.
    pub api_versions: Vec<String>,
    /// On the target for a chart's defaults, the values files of its other targets. If one of those
    /// renders, defaults that lack a required value are no fault.
    pub variants: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    File(PathBuf),
    /// A values document, with the field of the owner that holds it (as a map or as text) or names it.
    Inline {
        yaml: String,
        written: Option<FieldPath>,
    },
    /// `KEY=VALUE`, for `--set` or `--set-string`.
    Set {
        assignment: String,
        as_string: bool,
        written: Option<FieldPath>,
    },
}

/// An object in the output of another target.
#[derive(Clone, Debug)]
pub struct Owner {
    pub target: Arc<Target>,
    pub object: Object,
}

#[derive(Clone, Debug, Default)]
pub struct Substitution {
    /// `None` is a variable whose value cannot be known, such as an encrypted one.
    pub variables: BTreeMap<String, Option<String>>,
    /// A source of variables is not in the repository, so any name may be defined.
    pub is_open: bool,
    /// The variables that come from Secrets.
    pub secret_names: Vec<String>,
}
