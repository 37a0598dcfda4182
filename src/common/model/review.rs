//! What a change does to the clusters, for a reviewer. Its text is masked already.

use serde::Serialize;

use super::Identity;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    /// What holds data comes first.
    pub deleted: Vec<Repeated<Deletion>>,
    /// What the change removes from the repository, but not from the cluster.
    pub left_behind: Vec<Repeated<()>>,
    pub flags: Vec<Repeated<Flag>>,
    pub versions: Vec<Repeated<VersionChange>>,
    pub restarts: Vec<Repeated<()>>,
    /// What the change touches, and the run has not checked.
    pub unchecked: Vec<Repeated<NotChecked>>,
    /// The lines of the changed objects, without what the lists above say.
    #[serde(skip)]
    pub changed: Vec<Repeated<Vec<String>>>,
    /// The lines of the added objects.
    #[serde(skip)]
    pub added: Vec<Repeated<Vec<String>>>,
    #[serde(flatten)]
    pub diff: Diff,
}

/// Something that is the same for several objects, in several targets.
#[derive(Debug, Serialize)]
pub struct Repeated<T> {
    #[serde(flatten)]
    pub what: T,
    pub objects: Vec<String>,
    /// The entry point of each target that a controller deploys, and the name of each other one.
    #[serde(rename = "in")]
    pub places: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Deletion {
    /// What is lost with it.
    pub data: Option<&'static str>,
    /// Otherwise it depends on how the change is applied.
    #[serde(rename = "certain")]
    pub is_certain: bool,
    #[serde(rename = "accepted")]
    pub is_accepted: bool,
}

/// Something that may be just what the author wants, and that a reviewer must not miss.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Flag {
    pub concern: Concern,
    pub detail: String,
}

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Concern {
    WeakerChecks,
    ClusterAdmin,
    NewPrivilege,
    Suspended,
    Downgrade,
    MajorVersion,
    WiderAccess,
    NoRestart,
}

impl Concern {
    pub fn name(self) -> &'static str {
        match self {
            Self::WeakerChecks => "weaker checks",
            Self::ClusterAdmin => "cluster-admin",
            Self::NewPrivilege => "new privilege",
            Self::Suspended => "suspended",
            Self::Downgrade => "downgrade",
            Self::MajorVersion => "major version",
            Self::WiderAccess => "wider RBAC",
            Self::NoRestart => "no restart",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct VersionChange {
    /// Empty for the version of a chart or a source, and where the image has another name now.
    pub image: String,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct NotChecked {
    pub reason: String,
    pub remedy: String,
}

/// Every difference between the rendered objects.
#[derive(Debug, Default, Serialize)]
pub struct Diff {
    /// `1 object added, 2 changed, 0 removed`.
    pub totals: String,
    #[serde(rename = "diff")]
    pub targets: Vec<TargetDiff>,
    #[serde(skip)]
    pub has_errors: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetDiff {
    pub target: String,
    pub not_fully_compared: Option<String>,
    /// What is wrong with the release of its chart.
    pub notes: Vec<String>,
    pub objects: Vec<ObjectDiff>,
}

#[derive(Debug, Serialize)]
pub struct ObjectDiff {
    pub object: Identity,
    /// `added`, `changed` or `removed`.
    pub change: &'static str,
    /// Its findings and flags, a line each.
    pub notes: Vec<String>,
    /// An added object is one field, whose name is empty.
    pub fields: Vec<FieldDiff>,
}

#[derive(Debug, Serialize)]
pub struct FieldDiff {
    pub field: String,
    /// The name of the container, the variable or the like that it is in.
    pub item: Option<String>,
    /// As YAML, or as the text of a string with several lines.
    pub before: Option<String>,
    pub after: Option<String>,
    /// Those that differ, each with its `-` or `+`.
    #[serde(skip)]
    pub lines: Vec<String>,
}

impl FieldDiff {
    /// `~ spec.containers[1].image (web)`.
    pub fn heading(&self) -> String {
        format!("~ {}{}", self.field, self.item.as_ref().map(|name| format!(" ({name})")).unwrap_or_default())
    }
}
