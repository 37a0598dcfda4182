//! The way from an object's root to one of its fields.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Step {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FieldPath(pub Vec<Step>);

impl FieldPath {
    /// A path of keys only, such as `["metadata", "name"]`.
    pub fn of(keys: &[&str]) -> Self {
        Self(keys.iter().map(|&key| Step::Key(key.into())).collect())
    }

    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.0.push(Step::Key(key.into()));
        self
    }

    pub fn index(mut self, index: usize) -> Self {
        self.0.push(Step::Index(index));
        self
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// Without the positions in lists.
    pub fn keys(&self) -> Vec<&str> {
        self.0.iter().filter_map(|step| if let Step::Key(key) = step { Some(&**key) } else { None }).collect()
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }
}

/// Whether the keys under the field `parent` are the author's own, not field names.
fn is_free_key(parent: &str, key: &str) -> bool {
    match parent {
        "labels" | "annotations" | "matchLabels" | "nodeSelector" | "data" | "stringData" | "binaryData" | "limits"
        | "requests" | "hard" | "capacity" | "overhead" | "parameters" | "volumeAttributes" | "properties" => true,
        "selector" => !matches!(key, "matchLabels" | "matchExpressions"),
        _ => false,
    }
}

fn is_field_name(key: &str) -> bool {
    !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-$".contains(&byte))
}

/// `spec.containers[0].name`, with map keys in brackets.
impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parent = "";
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(out, "[{index}]")?,
                Step::Key(key) if is_free_key(parent, key) || !is_field_name(key) => write!(out, "[{key}]")?,
                Step::Key(key) => {
                    write!(out, "{}{key}", if position == 0 { "" } else { "." })?;
                    parent = key;
                    continue;
                }
            }
            parent = "";
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn map_keys_stand_in_brackets() {
        let limit = FieldPath::of(&["spec", "containers"]).index(0).key("limits").key("cpu");
        assert_eq!(limit.to_string(), "spec.containers[0].limits[cpu]");
        assert_eq!(FieldPath::of(&["spec", "a.b/c", "d"]).to_string(), "spec[a.b/c].d");
        assert_eq!(FieldPath::of(&["selector", "matchLabels", "app"]).to_string(), "selector.matchLabels[app]");
    }
}
