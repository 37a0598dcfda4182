//! Whole documents and fields, as `kubevet render` and a diff print them.

use std::sync::Arc;

use serde_yaml::Value;

use super::mask::{HIDDEN, Mask};
use super::structure::redacted;
use crate::common::model::Object;
use crate::text::path::FieldPath;
use crate::text::source::Source;
use crate::text::yaml::{Node, Piece};

/// `kubectl apply` keeps a copy of the whole object in this annotation.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

impl Mask {
    /// What to print in place of a document that holds secrets. It is written afresh, since its
    /// comments and repeated keys may hold them too.
    pub fn document(&self, piece: Piece, source: &Arc<Source>) -> Option<String> {
        let text = &source.text()[piece.span.range()];
        let Ok(document) = piece.parse(source).map(Arc::new) else {
            let notice = "# left out: it cannot be read, and may hold the values of a Secret";
            return (text.contains("Secret") || self.finds(text)).then(|| notice.into());
        };
        let objects: Vec<_> = Object::all_in(&document).collect();
        let original = serde_yaml::to_value(document.root()).expect("a tree of JSON values is valid YAML");
        let mut root = original.clone();
        self.hide_copies(&mut root);
        let mut has_secret = false;
        for (position, object) in objects.iter().enumerate() {
            if object.is_secret(&FieldPath::default()) {
                has_secret = true;
                let is_item = object.root().parent().is_some();
                hide_data(object, if is_item { &mut root["items"][position] } else { &mut root });
            }
        }
        if !has_secret && root == original && !self.finds(text) {
            return None;
        }
        let origin = objects.first().and_then(Object::origin).map(|origin| format!("# Source: {origin}\n"));
        Some(origin.unwrap_or_default() + &serde_yaml::to_string(&root).expect("it was YAML before"))
    }

    /// The value of a field as [`written_out`] gives it, without its secrets. The empty field is the whole object.
    pub fn field(&self, object: &Object, field: &FieldPath, node: Node<'_>) -> String {
        let mut value = redacted(node);
        if object.is_secret(&FieldPath::default()) {
            match field.keys()[..] {
                [] => hide_data(object, &mut value),
                // An annotation can hold a copy of the whole Secret.
                ["metadata"] | ["metadata", "annotations", ..] => hide(&mut value),
                _ if object.is_secret(field) => hide(&mut value),
                _ => {}
            }
        }
        self.hide_copies(&mut value);
        text_of(&value)
    }

    fn hide_copies(&self, value: &mut Value) {
        match value {
            Value::Mapping(entries) => {
                for (key, mut value) in std::mem::take(entries) {
                    self.hide_copies(&mut value);
                    entries.insert(self.message(key.as_str().unwrap_or_default()).into(), value);
                }
            }
            Value::Sequence(items) => items.iter_mut().for_each(|item| self.hide_copies(item)),
            Value::String(text) => *text = self.value(text).into_owned(),
            Value::Number(number) if self.finds(&number.to_string()) => *value = HIDDEN.into(),
            _ => {}
        }
    }
}

/// As YAML, but a string of several lines as it is.
pub fn written_out(node: Node<'_>) -> String {
    text_of(&serde_yaml::to_value(node).expect("a tree of JSON values is valid YAML"))
}

fn text_of(value: &Value) -> String {
    match value.as_str() {
        Some(text) if text.contains('\n') || text == HIDDEN => text.into(),
        _ => serde_yaml::to_string(value).expect("it was YAML before").trim_end().into(),
    }
}

fn hide_data(object: &Object, secret: &mut Value) {
    for (key, value) in secret.as_mapping_mut().into_iter().flatten() {
        let key = key.as_str().unwrap_or_default();
        if object.is_secret(&FieldPath::of(&[key])) {
            hide(value);
        }
        // Misindented, the data stands in the metadata.
        for (inner, data) in value.as_mapping_mut().into_iter().flatten() {
            if object.is_secret(&FieldPath::of(&[key, inner.as_str().unwrap_or_default()])) {
                hide(data);
            }
        }
        if let Some(copy) = value.get_mut("annotations").and_then(|all| all.get_mut(LAST_APPLIED)) {
            hide(copy);
        }
    }
}

fn hide(value: &mut Value) {
    match value {
        Value::Mapping(entries) => entries.values_mut().for_each(hide),
        Value::Null => {}
        _ => *value = HIDDEN.into(),
    }
}
