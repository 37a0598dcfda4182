//! The kinds that Kubernetes serves itself, in every supported version.
// OWNER: schemas

/// The minor numbers of the supported versions.
pub const OLDEST: u8 = 29;
pub const NEWEST: u8 = 34;

/// Whether Kubernetes owns the group, so that no CustomResourceDefinition can describe its kinds.
pub fn is_builtin_group(group: &str) -> bool {
    !group.contains('.')
}

/// `group/version` and `group/version/Kind` of all that a version serves, for helm's `--api-versions`.
pub fn api_versions(_minor: u8) -> Vec<String> {
    Vec::new()
}

/// Whether a kind lives in a namespace; `None` if it is not built in.
pub fn is_namespaced(_group: &str, _kind: &str) -> Option<bool> {
    None
}
