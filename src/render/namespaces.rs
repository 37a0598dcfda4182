//! Writes into rendered text the namespace that Argo CD or helm gives to the objects that name none.

use std::sync::Arc;

use serde_json::Value as Json;

use crate::common::model::Object;
use crate::text::source::Source;
use crate::text::yaml::{self, Piece};

/// All else stays as it is written, so that no value changes its type.
pub fn with_namespace(source: &Arc<Source>, namespace: &str, is_namespaced: impl Fn(&Object) -> bool) -> Arc<Source> {
    let (mut text, mut copied) = (String::new(), 0);
    for piece in yaml::split(source.text()) {
        if let Some(document) = rewritten(piece, source, namespace, &is_namespaced) {
            text += &source.text()[copied..piece.span.range().start];
            text += &document;
            copied = piece.span.range().end;
        }
    }
    if copied == 0 { source.clone() } else { Source::generated(text + &source.text()[copied..]) }
}

fn rewritten(
    piece: Piece,
    source: &Arc<Source>,
    namespace: &str,
    is_namespaced: impl Fn(&Object) -> bool,
) -> Option<String> {
    let document = Arc::new(piece.parse(source).ok()?);
    let range = piece.span.range();
    let (mut text, mut expected) = (source.text()[range.clone()].to_owned(), document.root().to_json());
    let is_plain = yaml::parse_str(namespace).is_ok_and(|it| it.root().as_str() == Some(namespace));
    let value = if is_plain { namespace.to_owned() } else { Json::from(namespace).to_string() };

    let objects: Vec<_> = Object::all_in(&document).collect();
    let mut is_changed = false;
    for (position, object) in objects.iter().enumerate().rev() {
        let Some(metadata) = object.root().get("metadata").filter(|metadata| metadata.is_map()) else { continue };
        if !object.namespace().is_empty() || !is_namespaced(object) {
            continue;
        }
        let is_item = object.root().parent().is_some();
        let pointer = if is_item { format!("/items/{position}/metadata") } else { "/metadata".into() };
        expected.pointer_mut(&pointer)?["namespace"] = namespace.into();
        is_changed = true;
        let first_key = metadata.entries().next().and_then(|(_, value)| value.key());
        let Some(start) = first_key.and_then(|key| key.span().range().start.checked_sub(range.start)) else { continue };
        let Some(before) = text.get(..start).and_then(|before| before.rsplit('\n').next()) else { continue };
        let entry = if metadata.written().starts_with('{') {
            format!("\"namespace\": {}, ", Json::from(namespace))
        } else {
            format!("namespace: {value}\n{before}")
        };
        text.insert_str(start, &entry);
    }
    if !is_changed {
        return None;
    }
    // An alias, or a namespace that is written but empty, cannot be edited in place. JSON is YAML too.
    let is_right =
        yaml::parse_str(&text).is_ok_and(|it| it.repeated_keys().next().is_none() && it.root().to_json() == expected);
    let origin = objects.first().and_then(Object::origin).map(|origin| format!("# Source: {origin}\n"));
    Some(if is_right { text } else { format!("{}{expected:#}\n", origin.unwrap_or_default()) })
}
