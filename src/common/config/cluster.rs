//! What is known of a cluster besides what the repository deploys to it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::common::files::Files;
use crate::common::model::{Fatal, Object};
use crate::text::yaml::{self, Document, Node};

pub const FORMAT_VERSION: i64 = 1;

/// Stands in place of a file's name for an empty cluster.
pub const NEW: &str = "new";

/// Each level makes more findings certain.
#[derive(Clone, Debug, Default)]
pub enum Knowledge {
    /// It may hold anything.
    #[default]
    None,
    /// It holds only what Kubernetes brings, a default StorageClass, and what is provided.
    New,
    Recorded(Arc<ClusterFile>),
}

impl Knowledge {
    /// `resolve` gives the real path of a file.
    pub fn named(name: &Path, files: &Files, resolve: impl FnOnce() -> Result<PathBuf, Fatal>) -> Result<Self, Fatal> {
        Ok(if name == NEW { Self::New } else { Self::Recorded(Arc::new(ClusterFile::read(resolve()?, files)?)) })
    }

    pub fn is_some(&self) -> bool {
        !matches!(self, Self::None)
    }

    pub fn file(&self) -> Option<&Arc<ClusterFile>> {
        if let Self::Recorded(file) = self { Some(file) } else { None }
    }
}

/// What `kubevet cluster pull` wrote.
#[derive(Debug)]
pub struct ClusterFile {
    pub path: PathBuf,
    pub minor: u8,
    document: Arc<Document>,
}

impl ClusterFile {
    fn read(path: PathBuf, files: &Files) -> Result<Self, Fatal> {
        let shown = files.display(&path);
        let source = files.read_named(Some(&path));
        let source = source.map_err(|error| Fatal(format!("cannot read the cluster file {shown}: {error}")))?;
        let document = yaml::parse(&source)
            .map_err(|error| Fatal(format!("{shown}:{}: {error}", source.line_of(error.span.start))))?;
        let root = document.root();
        let damaged = || Fatal(format!("{shown} is not a cluster file; make one with `kubevet cluster pull`"));
        let version = root.get("version").and_then(Node::as_int).ok_or_else(damaged)?;
        if version > FORMAT_VERSION {
            return Err(Fatal(format!("{shown} is a cluster file of version {version}, which needs a newer kubevet")));
        }
        let minor = kubernetes_minor(root.str_at("kubernetesVersion"), 0..=u8::MAX).map_err(|_| damaged())?;
        // The key that ends the file shows that none of it was cut off.
        if !["apis", "items", "unknown"].iter().all(|key| root.get(key).is_some_and(Node::is_list)) {
            return Err(damaged());
        }
        Ok(Self { path, minor, document: Arc::new(document) })
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> {
        Object::all_in(&self.document)
    }

    /// Every `apiVersion` that it serves.
    pub fn apis(&self) -> impl Iterator<Item = &str> {
        self.document.root().items_at("apis").filter_map(Node::as_str)
    }

    pub fn feature_gates(&self) -> impl Iterator<Item = (String, bool)> {
        let gates = self.document.root().get("featureGates").into_iter().flat_map(Node::entries);
        gates.filter_map(|(name, state)| Some((name.to_owned(), state.as_bool()?)))
    }

    /// Whether kubectl was not allowed to list a kind.
    pub fn is_unknown(&self, kind: &str) -> bool {
        self.document.root().items_at("unknown").any(|unknown| unknown.as_str() == Some(kind))
    }
}

/// One cluster of a fleet, or several that are alike.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct FleetEntry {
    /// A glob for a cluster's name as `kubevet list` shows it, or for the path of a target that is in no cluster.
    pub name: Pattern,
    /// `new`, or a file from `kubevet cluster pull`.
    pub cluster: Option<PathBuf>,
    /// Its version, such as "1.33".
    #[schemars(extend("type" = ["string", "number"]))]
    pub kubernetes_version: Option<String>,
    /// Its feature gates that differ from the default.
    #[serde(default)]
    pub feature_gates: BTreeMap<String, bool>,
    /// What is made by hand in it.
    #[serde(default)]
    pub provided: Vec<Provided>,
}

/// Objects that are in the cluster although the repository does not deploy them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Provided {
    /// Such as Secret, Namespace or CustomResourceDefinition.
    pub kind: String,
    /// A glob. A CustomResourceDefinition goes by its own name, or by its group.
    pub name: Pattern,
    /// A glob; any namespace if it is left out.
    pub namespace: Option<Pattern>,
    /// The keys of a Secret or ConfigMap; any if it is left out.
    pub keys: Option<Vec<String>>,
}

impl Provided {
    pub fn is(&self, kind: &str, namespace: &str, name: &str) -> bool {
        self.kind == kind && self.name.matches(name) && self.namespace.as_ref().is_none_or(|it| it.matches(namespace))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Pattern(GlobMatcher);

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(glob: String) -> Result<Self, globset::Error> {
        Ok(Self(Glob::new(&glob)?.compile_matcher()))
    }
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    pub fn written(&self) -> &str {
        self.0.glob().glob()
    }
}

/// The minor number of `1.34`, `v1.34.2` or `1.34.2-eks-1`.
pub fn kubernetes_minor(version: &str, built_in: RangeInclusive<u8>) -> Result<u8, String> {
    let rest = version.strip_prefix('v').unwrap_or(version).strip_prefix("1.");
    let minor = rest.and_then(|rest| rest.split(['.', '-', '+']).next()?.parse().ok());
    minor
        .filter(|minor| built_in.contains(minor))
        .ok_or_else(|| format!("the built-in Kubernetes versions are 1.{} to 1.{}", built_in.start(), built_in.end()))
}

/// A cluster that Argo CD knows, as its `clusters` generator sees it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArgoCluster {
    pub name: String,
    /// The URL of its API server; a made-up one if it is left out.
    #[serde(default)]
    pub server: String,
    /// The AppProject that it belongs to.
    #[serde(default)]
    pub project: String,
    #[serde(default)]
    #[schemars(extend("additionalProperties" = {"type": ["string", "number", "boolean"]}))]
    pub labels: BTreeMap<String, String>,
    #[serde(default)]
    #[schemars(extend("additionalProperties" = {"type": ["string", "number", "boolean"]}))]
    pub annotations: BTreeMap<String, String>,
}
