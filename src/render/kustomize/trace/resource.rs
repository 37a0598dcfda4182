//! An object during a build, the selectors that pick objects, and what to blame when they pick none.

use std::path::PathBuf;
use std::sync::Arc;

use crate::common::model::group_of;
use crate::kubernetes::schema::builtin;
use crate::text::syntax::go_regex::Pattern;
use crate::text::trace::{Origin, Value};

pub struct ReplayedObject {
    pub root: Value,
    /// The file that it was read from, or the kustomization that generated it.
    pub file: PathBuf,
    pub is_generated: bool,
    /// It was taken from the output, so it has its last name already.
    pub is_from_output: bool,
    /// Every name and namespace that it has had, by which a later layer may still address it.
    former: Vec<(String, String)>,
}

impl ReplayedObject {
    pub fn new(root: Value, file: PathBuf) -> Self {
        Self { root, file, is_generated: false, is_from_output: false, former: Vec::new() }
    }

    pub fn from_output(root: Value) -> Self {
        Self { is_from_output: true, ..Self::new(root, PathBuf::new()) }
    }

    pub fn string(&self, keys: &[&str]) -> String {
        self.root.dig(keys).as_str().into()
    }

    pub fn kind(&self) -> String {
        self.string(&["kind"])
    }

    /// Its name and namespace.
    pub fn id(&self) -> (String, String) {
        (self.string(&["metadata", "name"]), self.string(&["metadata", "namespace"]))
    }

    /// To be called before it is renamed or moved.
    pub fn remember(&mut self) {
        let id = self.id();
        if self.former.last() != Some(&id) {
            self.former.push(id);
        }
    }

    fn ids(&self) -> impl Iterator<Item = (String, String)> {
        self.former.iter().cloned().chain([self.id()])
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.ids().map(|(name, _)| name)
    }

    /// kustomize takes a kind that it does not know to be namespaced.
    pub fn is_namespaced(&self) -> bool {
        builtin::is_namespaced(group_of(&self.string(&["apiVersion"])), &self.kind()).unwrap_or(true)
    }

    /// Whether it ever had the kind, name and namespace of a patch or a generated object.
    pub fn is_meant_by(&self, other: &Self, minds_namespace: bool) -> bool {
        let (name, namespace) = other.id();
        let is_it = |(own_name, own_namespace): (String, String)| {
            own_name == name && (!minds_namespace || effective(&own_namespace) == effective(&namespace))
        };
        self.root.at("kind") == other.root.at("kind") && self.ids().any(is_it)
    }
}

/// The one resource that a patch or a generated object addresses.
pub fn position_of(resources: &[ReplayedObject], other: &ReplayedObject) -> Option<usize> {
    [true, false].into_iter().find_map(|minds| resources.iter().position(|resource| resource.is_meant_by(other, minds)))
}

fn effective(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

/// A `target`, `select` or `source`.
pub struct ObjectSelector {
    fields: Value,
    /// For the group, version, kind, name and namespace.
    patterns: [NamePattern; 5],
}

impl ObjectSelector {
    pub fn new(fields: &Value) -> Self {
        let patterns =
            ["group", "version", "kind", "name", "namespace"].map(|key| NamePattern::new(fields.at(key).as_str()));
        Self { fields: fields.clone(), patterns }
    }

    pub fn matches(&self, resource: &ReplayedObject) -> bool {
        let [group, version, kind, name, namespace] = &self.patterns;
        let api_version = resource.root.at("apiVersion");
        let has = |selector, map| has_labels(self.fields.at(selector).as_str(), &resource.root.dig(&["metadata", map]));
        kind.matches(resource.root.at("kind").as_str())
            && group.matches(group_of(api_version.as_str()))
            && version.matches(api_version.as_str().rsplit('/').next().unwrap_or_default())
            && resource.ids().any(|(own, _)| name.matches(&own))
            && resource.ids().any(|(_, own)| namespace.matches(effective(&own)))
            && has("labelSelector", "labels")
            && has("annotationSelector", "annotations")
    }
}

/// One of Go's regular expressions, which must match a whole text; the empty one matches any.
pub enum NamePattern {
    Literal(String),
    Regex(Arc<Pattern>),
}

impl NamePattern {
    pub fn new(pattern: &str) -> Self {
        // Compiling costs more than all else in a replay, and most names hold nothing special but dots.
        let is_literal = !pattern.contains(|letter| "\\+*?()|[]{}^$".contains(letter));
        if is_literal {
            Self::Literal(pattern.into())
        } else {
            Self::Regex(Pattern::shared(&format!("^(?:{pattern})$")))
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Literal(literal) => {
                let is_same = |(wanted, found): (u8, u8)| wanted == found || wanted == b'.';
                literal.is_empty() || (literal.len() == text.len() && literal.bytes().zip(text.bytes()).all(is_same))
            }
            Self::Regex(pattern) => pattern.regex().is_ok_and(|regex| regex.is_match(text)),
        }
    }
}

fn has_labels(selector: &str, labels: &Value) -> bool {
    let mut depth = 0;
    let terms = selector.split(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    });
    terms.map(str::trim).filter(|term| !term.is_empty()).all(|term| {
        let bare = term.trim_start_matches(['!', ' ']);
        let (key, test) = bare.split_at(bare.find(['=', '!', ' ']).unwrap_or(bare.len()));
        let test = test.trim_start();
        let is_negated = term.starts_with('!') || test.starts_with("!=") || test.starts_with("notin");
        let listed = test.split_once('(').map_or(test, |(_, list)| list).trim_matches(['=', '!', ')', ' ']);
        let is_listed = |value: Value| test.is_empty() || listed.split(',').any(|one| one.trim() == value.as_str());
        labels.get(key).is_some_and(is_listed) != is_negated
    })
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_selectors_follow_kubernetes() {
        let labels = Value::map([("app", "web".into()), ("tier", "front".into())]);
        for selector in
            ["", "app", "app=web", "app == web, tier in (back, front)", "!zone", "zone notin (a)", "app!=db"]
        {
            assert!(has_labels(selector, &labels), "{selector}");
        }
        for selector in ["zone", "!app", "app=db", "app=web,tier notin (front,back)", "app!=web"] {
            assert!(!has_labels(selector, &labels), "{selector}");
        }
    }
}
