//! The kinds that can be referred to.

use std::sync::{PoisonError, RwLock};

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
    /// One that only the table of references knows, by its position in `OTHERS`. A name would not fit in a fact.
    Other(u8),
}

/// Each with whether it is namespaced.
static OTHERS: RwLock<Vec<(&str, bool)>> = RwLock::new(Vec::new());

/// Those that a row of the table may name, and that have a variant.
const NAMED: &[Kind] = &[
    Kind::ConfigMap,
    Kind::Secret,
    Kind::ServiceAccount,
    Kind::Claim,
    Kind::Service,
    Kind::Role,
    Kind::ClusterRole,
    Kind::Deployment,
    Kind::StatefulSet,
    Kind::Namespace,
    Kind::PriorityClass,
    Kind::RuntimeClass,
    Kind::StorageClass,
];

fn other(position: u8) -> (&'static str, bool) {
    OTHERS.read().unwrap_or_else(PoisonError::into_inner)[usize::from(position)]
}

pub const ROLES: &[Kind] = &[Kind::Role, Kind::ClusterRole];
pub const SCALABLE: &[Kind] = &[Kind::Deployment, Kind::StatefulSet, Kind::Rollout];

impl Kind {
    pub fn named(name: &'static str, is_namespaced: bool) -> Option<Self> {
        if let Some(kind) = among(NAMED, name) {
            return Some(kind);
        }
        let mut others = OTHERS.write().unwrap_or_else(PoisonError::into_inner);
        let position = others.iter().position(|other| *other == (name, is_namespaced)).unwrap_or_else(|| {
            others.push((name, is_namespaced));
            others.len() - 1
        });
        position.try_into().ok().map(Self::Other)
    }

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
            Self::Other(position) => other(position).0,
        }
    }

    pub fn is_namespaced(self) -> bool {
        use Kind::{ClusterRole, Definition, Namespace, PriorityClass, RuntimeClass, StorageClass};
        match self {
            Self::Other(position) => other(position).1,
            _ => !matches!(self, ClusterRole | Namespace | Definition | PriorityClass | RuntimeClass | StorageClass),
        }
    }

    /// The kinds that are easily taken for each other, this one among them.
    pub fn family(self) -> &'static [Self] {
        [ROLES, SCALABLE, &[Self::ConfigMap, Self::Secret]]
            .into_iter()
            .find(|family| family.contains(&self))
            .unwrap_or_default()
    }
}

/// The kind of that name, if it has a variant.
pub fn named_kind(name: &str) -> Option<Kind> {
    among(NAMED, name)
}

pub fn among(kinds: &[Kind], name: &str) -> Option<Kind> {
    kinds.iter().copied().find(|kind| kind.name() == name)
}
