//! What one Flux or Argo CD object asks to have built, before it becomes a target.

use std::path::PathBuf;

use super::field::Field;
use crate::common::model::{
    Applier, Doubt, Doubts, Fault, Gap, NamespaceCreation, Object, OwnerEdits, Recipe, Remarks, Rewrite, Substitution,
    Unknown, Values,
};
use crate::text::path::FieldPath;

/// Stands for the commit that is deployed, so that a render does not change with each one.
pub const ANY_COMMIT: &str = "a1b2c3d4e5a1b2c3d4e5a1b2c3d4e5a1b2c3d4e5";

/// Why a deployment cannot be rendered.
#[derive(Clone, Debug)]
pub enum NotFollowed {
    Gap(Gap),
    /// At a field of the owner.
    Fault(Box<Fault>),
    /// The settings exclude its folder.
    Excluded,
}

pub type Followed<T> = Result<T, NotFollowed>;

impl NotFollowed {
    pub fn gap(reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Gap(Gap::new(reason, remedy))
    }
}

impl From<Fault> for NotFollowed {
    fn from(fault: Fault) -> Self {
        Self::Fault(Box::new(fault))
    }
}

pub struct TargetDraft {
    /// `Kustomization flux-system/apps`.
    pub label: String,
    pub destination: Destination,
    /// Its folder in the repository, or the name of its remote source.
    pub origin: DeployedFrom,
    pub recipe: Recipe,
    pub substitution: Option<Substitution>,
    pub rewrites: Vec<Rewrite>,
    pub namespace: Option<String>,
    pub applier: Applier,
    pub request: Option<ProjectRequest>,
    /// The Application that an ApplicationSet has generated.
    pub application: Option<Object>,
    pub remarks: Remarks,
    pub doubts: Doubts,
    /// Values that it takes from Secrets.
    pub secrets: Vec<String>,
    /// Files and folders in its folder that the controller is told to pass over.
    pub left_out: Vec<PathBuf>,
    pub not_followed: Option<NotFollowed>,
}

pub enum Destination {
    /// That of the controller.
    OwnCluster,
    Cluster(String),
    /// It is not known which other deployments go to the same cluster.
    Unknown,
}

/// What an Application asks its AppProject to allow, each with the field that says so.
pub struct ProjectRequest {
    pub project: (String, FieldPath),
    pub repositories: Vec<(String, FieldPath)>,
    pub server: String,
    pub cluster_name: String,
    pub namespace: String,
    pub destination: FieldPath,
    pub creation: Option<NamespaceCreation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeployedFrom {
    Unknown,
    Folder(PathBuf),
    Remote(String),
}

impl TargetDraft {
    /// `describe` fills it in, as far as it gets. Until then `recipe` only tells the tool.
    pub fn new(label: String, recipe: Recipe, describe: impl FnOnce(&mut Self) -> Followed<()>) -> Self {
        let mut deployment = Self {
            label,
            destination: Destination::OwnCluster,
            origin: DeployedFrom::Unknown,
            recipe,
            substitution: None,
            rewrites: Vec::new(),
            namespace: None,
            applier: Applier::Unknown,
            request: None,
            application: None,
            remarks: Remarks::default(),
            doubts: Doubts::default(),
            secrets: Vec::new(),
            left_out: Vec::new(),
            not_followed: None,
        };
        deployment.not_followed = describe(&mut deployment).err();
        deployment
    }

    pub fn not_followed(label: String, reason: NotFollowed) -> Self {
        Self::new(label, Recipe::Files(Vec::new()), |_| Err(reason))
    }

    /// A chart is rendered without some of its values, so it may not be what is deployed.
    pub fn lacks_values(&mut self, reason: &str) {
        let cause = format!("some values of the release {reason}");
        self.remarks.gaps.push(Gap::new(
            &cause,
            "the chart is rendered without these values, so a problem that they could fix is only a warning",
        ));
        self.doubts.add(Doubt::new(Unknown::Values, cause));
    }
}

/// Gives the overlay a kustomization field that comes from a field of the owner.
pub fn lay(overlay: &mut OwnerEdits, key: &str, from: &Field<'_>, value: serde_json::Value) {
    if from.node.is_some_and(|node| node.len() > 0 || !from.text().is_empty()) {
        overlay.fields.insert(key.into(), value);
        overlay.written.insert(key.into(), from.path.clone());
    }
}

/// [`lay`] for fields that the owner writes as a kustomization does.
pub fn lay_alike(overlay: &mut OwnerEdits, spec: &Field<'_>, keys: &[&str]) {
    for key in keys {
        let field = spec.at(key);
        lay(overlay, key, &field, field.json());
    }
}

pub fn inline_values(yaml: impl Into<String>, from: &Field<'_>) -> Values {
    Values::Inline { yaml: yaml.into(), written: Some(from.path.clone()) }
}

/// Text as the value of helm's `--set`, with nothing in it read as syntax.
pub fn literal(text: &str) -> String {
    text.replace('\\', "\\\\").replace(',', "\\,").replace('{', "\\{")
}
