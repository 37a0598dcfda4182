//! The paths that CRDs write, such as `.spec.limits['example.com/gpu']`.

use crate::text::path::{FieldPath, Step};
use crate::text::yaml::Node;

pub fn parse(mut text: &str) -> Option<FieldPath> {
    let mut path = FieldPath::default();
    while !text.is_empty() {
        let key;
        if let Some(quoted) = text.strip_prefix("['") {
            (key, text) = quoted.split_once("']")?;
        } else {
            let rest = text.strip_prefix('.')?;
            (key, text) = rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()));
            if key.is_empty() {
                return None;
            }
        }
        path = path.key(key.replace(r"\'", "'").replace(r"\\", r"\"));
    }
    Some(path)
}

/// The schema, as it is written, of the field at a path below `schema`.
pub fn schema_at<'a>(schema: Node<'a>, path: &FieldPath) -> Option<Node<'a>> {
    path.steps().iter().try_fold(schema, |schema, step| match (schema.get("properties"), step) {
        (Some(properties), Step::Key(key)) if properties.len() > 0 => properties.get(key),
        _ => schema.get("additionalProperties"),
    })
}
