//! A field of a Flux or Argo CD object, with the path that a finding on it names.

use crate::common::model::{Fault, Rule};
use crate::text::path::FieldPath;
use crate::text::yaml::{Node, Value};

/// What is absent, null or of another type reads as empty: the object's schema judges that.
#[derive(Clone)]
pub struct Field<'a> {
    pub node: Option<Node<'a>>,
    pub path: FieldPath,
}

impl<'a> Field<'a> {
    pub fn root(node: Node<'a>) -> Self {
        Self { node: Some(node), path: FieldPath::default() }
    }

    pub fn at(&self, key: &str) -> Self {
        let node = self.node.and_then(|node| node.get(key)).filter(|node| !node.is_null());
        Self { node, path: self.path.clone().key(key) }
    }

    pub fn is_set(&self) -> bool {
        self.node.is_some()
    }

    pub fn text(&self) -> &'a str {
        self.node.and_then(Node::as_str).unwrap_or_default()
    }

    /// The text, unless it is empty.
    pub fn given(&self) -> Option<&'a str> {
        Some(self.text()).filter(|text| !text.is_empty())
    }

    /// Any single value as text, such as a version that was written as a number.
    pub fn scalar(&self) -> &'a str {
        match self.node.map(|node| (node, node.value())) {
            Some((node, Value::Bool(_) | Value::Int(_) | Value::Float(_))) => node.written(),
            _ => self.text(),
        }
    }

    pub fn is_true(&self) -> bool {
        self.node.and_then(Node::as_bool) == Some(true)
    }

    pub fn items(&self) -> Vec<Self> {
        let items = self.node.into_iter().flat_map(Node::items).enumerate();
        items.map(|(index, node)| Self { node: Some(node), path: self.path.clone().index(index) }).collect()
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        let entries = self.node.into_iter().flat_map(Node::entries);
        entries.map(|(key, node)| (key, Self { node: Some(node), path: self.path.clone().key(key) })).collect()
    }

    pub fn json(&self) -> serde_json::Value {
        self.node.map(Node::to_json).unwrap_or_default()
    }

    pub fn fault(&self, rule: &'static Rule, message: impl Into<String>) -> Fault {
        Fault::new(rule, message).at(self.path.clone())
    }
}
