//! Whether the chosen release serves an object's `apiVersion` and `kind`.

use super::rules::{DEPRECATED_API, OPTIONAL_API, REMOVED_API, UNKNOWN_KIND};
use crate::checks::{Cursor, quoted};
use crate::common::model::Fault;
use crate::common::model::{Help, Suggestion};
use crate::kubernetes::schema::builtin::{self, Kind};

/// Removed versions whose kinds all went on as they were.
const UNCHANGED_VERSIONS: &[&str] = &[
    "apiregistration.k8s.io/v1beta1",
    "apps/v1beta2",
    "autoscaling/v2beta2",
    "coordination.k8s.io/v1beta1",
    "node.k8s.io/v1beta1",
    "rbac.authorization.k8s.io/v1beta1",
    "scheduling.k8s.io/v1beta1",
    "storage.k8s.io/v1beta1",
];

/// The kind of an object in a built-in group. Reports why there is none, or why it is a poor choice.
pub fn served(root: Cursor<'_>) -> Option<&'static Kind> {
    let (object, minor) = (root.object(), root.context().settings.kubernetes_minor);
    let known = builtin::find(object.api_version(), object.kind());
    match known {
        Some(kind) if kind.served.has(minor) => {
            if kind.deprecated.has(minor) || !kind.by_default.has(minor) {
                root.at("apiVersion").report(discouraged(kind, minor));
            }
            return known;
        }
        Some(kind) if minor < kind.served.first() => root.at("apiVersion").report(too_new(kind, minor)),
        Some(kind) => removed(root, kind.served.last() + 1, minor),
        None => match builtin::retired(object.api_version(), object.kind()) {
            Some(removal) => removed(root, removal, minor),
            None => unknown(root, minor),
        },
    }
    None
}

/// What to write in place of a kind's version, if there is anything.
fn successor(api_version: &str, kind: &str, minor: u8) -> Option<String> {
    match kind {
        "Endpoints" => Some("use EndpointSlice from discovery.k8s.io/v1".into()),
        "PodSecurityPolicy" => Some("remove it, and set pod-security.kubernetes.io/enforce on the namespace".into()),
        _ => builtin::preferred(crate::common::model::group_of(api_version), kind, minor)
            .filter(|better| better.api_version != api_version)
            .map(|better| format!("use apiVersion {}", better.api_version)),
    }
}

#[cold]
fn discouraged(known: &Kind, minor: u8) -> Fault {
    let Kind { api_version, kind, .. } = known;
    let removal = known.removal.map(|removal| format!("; 1.{removal} removes it")).unwrap_or_default();
    let successor = successor(api_version, kind, minor);
    if known.deprecated.has(minor) {
        let fault = Fault::new(&DEPRECATED_API, format!("{api_version} {kind} is deprecated{removal}"));
        return Fault { help: successor.map(Help::from), ..fault };
    }
    Fault::new(&OPTIONAL_API, format!("{api_version} {kind} is off by default in Kubernetes 1.{minor}{removal}"))
        .help(successor.unwrap_or_else(|| format!("see that the cluster has --runtime-config={api_version}=true")))
}

#[cold]
fn too_new(known: &Kind, minor: u8) -> Fault {
    let Kind { api_version, kind, .. } = known;
    let first = known.served.first();
    let otherwise = successor(api_version, kind, minor).map(|advice| format!("{advice}, or ")).unwrap_or_default();
    Fault::new(&UNKNOWN_KIND, format!("{api_version} {kind} is not in Kubernetes 1.{minor}; it arrives in 1.{first}"))
        .help(format!("{otherwise}set --kubernetes-version if the cluster is newer"))
}

#[cold]
fn removed(root: Cursor<'_>, removal: u8, minor: u8) {
    let (api_version, kind) = (root.object().api_version(), root.object().kind());
    let fault = Fault::new(&REMOVED_API, format!("{api_version} {kind} was removed in Kubernetes 1.{removal}"));
    let better = builtin::preferred(root.object().group(), kind, minor);
    let help = Help::either(
        better.map(|better| Suggestion::UseVersion { version: better.api_version, is_alike: moves_unchanged(root) }),
        successor(api_version, kind, minor).unwrap_or_else(|| "remove the object: it has no successor".into()),
    );
    root.at("apiVersion").report(fault.help(help));
}

/// Whether an object of a removed version has the same fields and defaults in the next.
fn moves_unchanged(root: Cursor<'_>) -> bool {
    let object = root.object();
    match (object.api_version(), object.kind()) {
        // An empty selector took no pod, and now takes all.
        ("policy/v1beta1", "PodDisruptionBudget") => {
            let selector = object.root().dig(&["spec", "selector"]);
            selector.is_some_and(|selector| selector.entries().any(|(_, terms)| terms.len() > 0))
        }
        ("batch/v1beta1", "CronJob") | ("networking.k8s.io/v1beta1", "IngressClass") => true,
        (version, _) => UNCHANGED_VERSIONS.contains(&version),
    }
}

#[cold]
fn unknown(root: Cursor<'_>, minor: u8) {
    let object = root.object();
    let (api_version, kind) = (object.api_version(), object.kind());
    let message = format!("Kubernetes has no kind {} in {}", quoted(kind), quoted(api_version));
    let fault = Fault::new(&UNKNOWN_KIND, message);
    if let Some(better) = builtin::preferred(object.group(), kind, minor) {
        // The version that is written has no such kind, so the object has no other meaning there.
        let help = Suggestion::UseVersion { version: better.api_version, is_alike: true };
        return root.at("apiVersion").report(fault.help(help));
    }
    let help = Help::either(
        Suggestion::among(kind, builtin::kinds().iter().map(|known| known.kind), Suggestion::set_value),
        "a custom resource needs its own group in apiVersion, as in example.com/v1",
    );
    root.at("kind").report(fault.help(help));
}
