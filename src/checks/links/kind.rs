//! The kinds that can be referred to.

/// `Pod` stands for whatever runs pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    ConfigMap,
    Secret,
    ServiceAccount,
    Claim,
    Service,
    Role,
    ClusterRole,
    Deployment,
    StatefulSet,
    Rollout,
    Pod,
    Namespace,
    Definition,
    PriorityClass,
    RuntimeClass,
    StorageClass,
    LimitRange,
    ResourceQuota,
}

pub const ROLES: &[Kind] = &[Kind::Role, Kind::ClusterRole];
pub const SCALABLE: &[Kind] = &[Kind::Deployment, Kind::StatefulSet, Kind::Rollout];

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
            Self::ServiceAccount => "ServiceAccount",
            Self::Claim => "PersistentVolumeClaim",
            Self::Service => "Service",
            Self::Role => "Role",
            Self::ClusterRole => "ClusterRole",
            Self::Deployment => "Deployment",
            Self::StatefulSet => "StatefulSet",
            Self::Rollout => "Rollout",
            Self::Pod => "Pod",
            Self::Namespace => "Namespace",
            Self::Definition => "CustomResourceDefinition",
            Self::PriorityClass => "PriorityClass",
            Self::RuntimeClass => "RuntimeClass",
            Self::StorageClass => "StorageClass",
            Self::LimitRange => "LimitRange",
            Self::ResourceQuota => "ResourceQuota",
        }
    }

    pub fn is_namespaced(self) -> bool {
        use Kind::{ClusterRole, Definition, Namespace, PriorityClass, RuntimeClass, StorageClass};
        !matches!(self, ClusterRole | Namespace | Definition | PriorityClass | RuntimeClass | StorageClass)
    }

    /// The kinds that the same field can name, this one among them.
    pub fn family(self) -> &'static [Self] {
        [ROLES, SCALABLE].into_iter().find(|family| family.contains(&self)).unwrap_or_default()
    }
}

pub fn among(kinds: &[Kind], name: &str) -> Option<Kind> {
    kinds.iter().copied().find(|kind| kind.name() == name)
}
