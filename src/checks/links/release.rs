//! What a HelmRelease or an Application says of its release.

use crate::common::model::Object;
use crate::text::yaml::Node;

/// The namespace of the release that a HelmRelease or an Application installs, if it names one.
pub fn release_namespace(object: &Object) -> Option<&str> {
    let path: &[&str] = match object.kind() {
        "HelmRelease" | "HelmChart" => &["spec", "targetNamespace"],
        "Application" => &["spec", "destination", "namespace"],
        _ => return None,
    };
    object.root().dig(path)?.as_str().filter(|namespace| !namespace.is_empty())
}

/// Whether a map of a chart's values switches its own part off.
pub fn is_disabled(map: Node<'_>) -> bool {
    map.get("enabled").and_then(Node::as_bool) == Some(false)
}
