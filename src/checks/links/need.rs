//! One reference, and what depends on it.

use super::kind::Kind;
use crate::common::config::references::ReferenceField;
use crate::text::yaml::Node;

/// What becomes of an object if the one that it refers to is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// It is not known, or little.
    Loose,
    /// Flux builds nothing. Where its cluster is followed, planning reports that.
    Build,
    /// It is deployed, but does not do its job.
    Work,
    /// Its pods are not created.
    Create,
    /// Its pods are not scheduled.
    Schedule,
    /// A volume of its pods is not mounted.
    Mount,
    /// A container's environment cannot be made.
    Start,
}

impl Need {
    pub fn stops_pods(self) -> bool {
        self >= Self::Create
    }

    /// What the cluster shows.
    pub fn symptom(self) -> &'static str {
        match self {
            Self::Loose | Self::Build | Self::Work => "it would not work",
            Self::Create => "no pod would be created (FailedCreate)",
            Self::Schedule => "the pod would stay Pending (FailedScheduling)",
            Self::Mount => "the pod would stay in ContainerCreating (FailedMount)",
            Self::Start => "the container would not start (CreateContainerConfigError)",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub kind: Kind,
    /// `None` is the namespace of the object that refers.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    /// Where the name is written.
    pub field: Node<'a>,
    pub part: Option<Node<'a>>,
    pub need: Need,
    /// Of the table, if it comes from there.
    pub row: Option<ReferenceField>,
}

impl Reference<'_> {
    /// What the cluster shows if the object is absent.
    pub fn symptom(&self) -> &'static str {
        match (self.row, self.need, self.kind) {
            (Some(row), ..) => row.symptom,
            (_, Need::Work, Kind::Secret) => "a private image would not be pulled (ErrImagePull)",
            (_, Need::Work, Kind::StorageClass) => "the claim would stay Pending (ProvisioningFailed)",
            (_, Need::Work, Kind::Service) => "its requests would fail",
            (_, Need::Work, Kind::Role | Kind::ClusterRole) => "the binding would grant nothing",
            (_, Need::Work, Kind::Deployment | Kind::StatefulSet | Kind::Rollout) => {
                "the autoscaler would do nothing (FailedGetScale)"
            }
            (_, need, _) => need.symptom(),
        }
    }
}
