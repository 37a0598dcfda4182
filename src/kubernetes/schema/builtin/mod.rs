//! The kinds that Kubernetes serves itself, in every supported version.

mod retired;
mod rows;
mod shape;
#[rustfmt::skip]
mod tables;

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

pub use retired::retired;
pub use rows::{Fields, Identity, Kind, Shape, Type};
pub use shape::is_field_name;
use tables::KINDS;
pub use tables::{JSON_SCHEMA, NEWEST, OBJECT_META, OLDEST};

/// Every kind of every supported release, by name.
pub fn kinds() -> &'static [Kind] {
    &KINDS
}

/// The versions of a kind, in whatever group and release.
pub fn named(kind: &str) -> impl Iterator<Item = &'static Kind> + use<> {
    static BY_NAME: LazyLock<FxHashMap<&str, &[Kind]>> = LazyLock::new(|| {
        KINDS.chunk_by(|a, b| a.kind == b.kind).map(|versions| (versions[0].kind, versions)).collect()
    });
    BY_NAME.get(kind).copied().unwrap_or_default().iter()
}

/// A kind that any supported release serves.
pub fn find(api_version: &str, kind: &str) -> Option<&'static Kind> {
    named(kind).find(|known| known.api_version == api_version)
}

/// The version of a kind to write for a release: the most stable, then the newest, by preference in `group`.
pub fn preferred(group: &str, kind: &str, minor: u8) -> Option<&'static Kind> {
    named(kind).filter(|known| known.served.has(minor)).max_by_key(|known| {
        let version = known.api_version;
        (known.group() == group, !version.contains("alpha"), !version.contains("beta"), version)
    })
}

/// Whether Kubernetes owns the group, so that no CustomResourceDefinition can describe its kinds.
pub fn is_builtin_group(group: &str) -> bool {
    static GROUPS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| KINDS.iter().map(Kind::group).collect());
    !group.contains('.') || GROUPS.contains(group)
}

/// `group/version` and `group/version/Kind` of all that a version serves by default, for helm's `--api-versions`.
pub fn api_versions(minor: u8) -> Vec<String> {
    let served = KINDS.iter().filter(|known| known.by_default.has(minor));
    let mut names: Vec<_> =
        served.flat_map(|known| [known.api_version.into(), format!("{}/{}", known.api_version, known.kind)]).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Whether a kind lives in a namespace; `None` if it is not built in.
pub fn is_namespaced(group: &str, kind: &str) -> Option<bool> {
    named(kind).find(|known| known.group() == group).map(|known| known.namespaced)
}

/// Without its CRD, the name of a custom kind must tell.
pub fn seems_namespaced(group: &str, kind: &str) -> bool {
    is_namespaced(group, kind).unwrap_or(!kind.starts_with("Cluster") && !kind.ends_with("Class"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_can_be_found_and_has_metadata() {
        for known in kinds() {
            assert!(std::ptr::eq(find(known.api_version, known.kind).unwrap(), known));
            assert_eq!(known.root.field("metadata", known.served.first()), Some(OBJECT_META), "{known:?}");
        }
    }

    #[test]
    fn the_preferred_version_follows_the_release() {
        let version = |group, kind, minor| preferred(group, kind, minor).map(|known| known.api_version);
        assert_eq!(version("autoscaling", "HorizontalPodAutoscaler", 34), Some("autoscaling/v2"));
        assert_eq!(version("extensions", "Ingress", 29), Some("networking.k8s.io/v1"));
        assert_eq!(version("", "Event", 34), Some("v1"));
        assert_eq!(version("", "DeviceClass", 33), Some("resource.k8s.io/v1beta2"));
        assert_eq!(version("", "DeviceClass", 29), None);
    }

    #[test]
    fn helm_is_told_only_what_is_served_by_default() {
        let serves = |minor, name: &str| api_versions(minor).iter().any(|served| served == name);
        assert!(serves(29, "v1") && serves(29, "policy/v1/PodDisruptionBudget"));
        assert!(serves(31, "flowcontrol.apiserver.k8s.io/v1beta3"));
        assert!(!serves(32, "flowcontrol.apiserver.k8s.io/v1beta3") && !serves(34, "resource.k8s.io/v1beta1"));
    }

    #[test]
    fn groups_and_scopes() {
        assert!(["", "apps", "extensions", "networking.k8s.io"].into_iter().all(is_builtin_group));
        assert!(!["autoscaling.k8s.io", "gateway.networking.k8s.io", "example.com"].into_iter().any(is_builtin_group));
        assert_eq!(is_namespaced("", "Service"), Some(true));
        assert_eq!(is_namespaced("rbac.authorization.k8s.io", "ClusterRole"), Some(false));
        assert_eq!(is_namespaced("serving.knative.dev", "Service"), None);
    }
}
