//! What `kubevet.yaml` may say. The published JSON schema is derived from these types and their comments.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::common::config::ApplyMode;
use crate::common::config::cluster::{ArgoCluster, FleetEntry, Provided};
use crate::common::config::contracts::{Contract, Placeholders};
use crate::common::config::file_schemas::WrittenFileSchema;
use crate::common::config::producers::WrittenProducer;
use crate::common::config::references::WrittenReference;
use crate::common::config::sources::SourceMapping;
use crate::common::model::FailOn;

/// The settings of kubevet. Paths are relative to this file, and stay in the repository.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "kubevet.yaml")]
pub struct Content {
    /// The version of this file's format.
    #[schemars(range(min = 1, max = 1))]
    pub version: Option<u32>,
    /// The cluster's version, such as "1.33", or several with commas between them.
    #[schemars(extend("type" = ["string", "number"]))]
    pub kubernetes_version: Option<String>,
    /// What already exists in the cluster: `new` for an empty cluster, or a file from `kubevet cluster pull`.
    pub cluster: Option<PathBuf>,
    /// The cluster's feature gates that differ from the default.
    pub feature_gates: BTreeMap<String, bool>,
    /// What is made by hand in the cluster.
    pub provided: Vec<Provided>,
    /// The clusters of a fleet that have settings of their own. The first entry that matches counts.
    pub clusters: Vec<FleetEntry>,
    /// All the clusters that Argo CD knows, for the `clusters` generator of an ApplicationSet.
    pub argo_clusters: Vec<ArgoCluster>,
    /// More kinds for which a controller makes a Secret or a ConfigMap.
    pub producers: Vec<WrittenProducer>,
    /// More fields that name another object.
    pub references: Vec<WrittenReference>,
    /// JSON Schemas for the files in ConfigMaps and Secrets.
    pub file_schemas: Vec<WrittenFileSchema>,
    /// How you apply objects. A problem that only this mode has is then an error, not a warning.
    pub apply_mode: Option<ApplyMode>,
    /// What fails the run.
    pub fail_on: Option<FailOn>,
    /// In the check of a change, leave out the findings that were there before it.
    pub only_new: bool,
    /// How many seconds one render or download may take.
    pub timeout: Option<f64>,
    /// Paths to skip, in .gitignore syntax.
    pub exclude: Vec<String>,
    /// What to render, and with which values. An entry replaces the targets that kubevet finds at its path.
    pub targets: Vec<Target>,
    /// Also try other values for each chart, to check the templates that are switched off by default.
    pub explore: bool,
    /// More APIs for .Capabilities.APIVersions in charts, as GROUP/VERSION or GROUP/VERSION/KIND.
    pub api_versions: Vec<String>,
    /// The values of variables that a later step fills in.
    #[schemars(extend("additionalProperties" = {"type": ["string", "number", "boolean"]}))]
    pub vars: BTreeMap<String, String>,
    /// Variables that a later step fills in with a value that cannot be known. They are rendered as samples.
    pub unknown_vars: Vec<String>,
    /// More CRDs: files, folders and URLs.
    pub crds: Vec<String>,
    /// Where to find JSON schemas of custom resources, in kubeconform's syntax.
    pub schema_locations: Vec<String>,
    /// The catalogues of schemas for other custom resources, in place of the public ones: URLs and folders, or `none`.
    pub catalogs: Vec<String>,
    /// More admission policies, of Kubernetes, Kyverno or Gatekeeper: files and folders.
    pub policies: Vec<PathBuf>,
    /// Local folders to use in place of remote sources.
    pub sources: Vec<SourceMapping>,
    /// What your own controllers accept in labels and annotations.
    pub contracts: Vec<Contract>,
    /// Your own placeholder patterns, and the names that may survive.
    pub placeholders: Placeholders,
    /// The severity of a rule or a family of rules.
    pub rules: BTreeMap<String, Level>,
    /// Findings that are not reported.
    pub ignore: Vec<Ignore>,
    /// A file from --write-baseline, whose findings are not reported.
    pub baseline: Option<PathBuf>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Target {
    /// A kustomization's or a chart's folder, a chart's package, or manifests.
    pub path: PathBuf,
    /// Its name in reports.
    pub name: Option<String>,
    /// A chart's values files; a later one overrides an earlier one. A glob gives one target for each file that it matches.
    #[serde(default)]
    pub values: Vec<PathBuf>,
    /// KEY=VALUE, as helm's --set takes it.
    #[serde(default)]
    pub set: Vec<String>,
    /// A string value, like helm's --set-string.
    #[serde(default)]
    pub set_string: Vec<String>,
    /// Values of a chart that cannot be known, such as `image.tag`. They are rendered as samples.
    #[serde(default)]
    pub unknown_values: Vec<String>,
    /// A chart's release name.
    pub release_name: Option<String>,
    /// A chart's namespace.
    pub namespace: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Off,
}

/// A finding is ignored if it meets every condition that is given.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    /// A rule, or a family of rules.
    pub rule: Option<String>,
    /// The file that the finding points at, in .gitignore syntax.
    pub path: Option<String>,
    /// The object that the finding is in.
    pub object: Option<ObjectPattern>,
    /// A field as reports name it, with all that is below it.
    pub field: Option<String>,
    /// Why the finding does not matter.
    pub reason: String,
}

/// Each part is a glob, and is matched against the rendered object.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ObjectPattern {
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
}
