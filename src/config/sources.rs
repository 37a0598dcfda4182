//! Remote sources that `kubevet.yaml` maps to local folders.
// OWNER: gitops

#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SourceMapping {
    /// The URL of a git repository, a chart repository or a chart.
    pub url: String,
    /// The folder that stands in for it, relative to this file.
    pub path: std::path::PathBuf,
}
