//! What to blame when an object has no identity, or none has the one that is asked for.

use super::resource::ReplayedObject;
use crate::trace::text::Origin;
use crate::trace::value::Value;

/// Where an object lacks its kind or its name, and kustomize's words for that.
pub fn missing_identity(root: &Value) -> Option<(Origin, &'static str)> {
    if !root.at("kind").is_true() {
        Some((root.origin.clone(), "missing kind"))
    } else if !root.dig(&["metadata", "name"]).is_true() {
        Some((root.get("metadata").as_ref().unwrap_or(root).origin.clone(), "missing metadata.name"))
    } else {
        None
    }
}

/// Where an object has its `apiVersion`, kind, name and namespace.
pub const IDENTITY: [&[&str]; 4] = [&["apiVersion"], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];

/// What to edit when no object has the [`IDENTITY`] that is asked for, in which nil matches anything.
/// If an object differs in just one part, the fault is there, on the side that looks wrong.
pub fn unmatched(asked: &[Value; 4], resources: &[ReplayedObject]) -> Origin {
    let near = resources.iter().filter_map(|resource| {
        let parts = asked.iter().zip(IDENTITY).map(|(asked, keys)| (asked, resource.root.dig(keys)));
        let is_former_name = |asked: &Value| resource.names().any(|name| name == asked.as_str());
        let mut differing = parts.filter(|(asked, own)| !asked.is_nil() && *asked != own && !is_former_name(asked));
        differing.next().filter(|_| differing.next().is_none())
    });
    let near: Vec<_> = near.collect();
    if let Some(part) = asked.iter().find(|part| part.looks_wrong()) {
        return part.whole();
    }
    match (near.iter().find(|(_, own)| own.looks_wrong()), &near[..]) {
        (Some((asked, own)), _) => own.whole().through(asked.whole().written.as_ref(), "asked for here"),
        (None, [(asked, own)]) => asked.whole().through(own.whole().written.as_ref(), "the nearest object has this"),
        _ => asked[2].whole(),
    }
}
