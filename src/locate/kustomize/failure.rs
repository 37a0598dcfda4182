//! From what kustomize printed when it failed to the line behind it.

use super::Build;
use super::resource::Resource;
use crate::trace::text::Origin;
use crate::trace::value::{Data, Value};

impl Build {
    pub fn failure(&self, output: &str) -> Origin {
        let snag = self.notes.snags.iter().find(|(origin, clue)| origin.written.is_some() && output.contains(clue));
        let found = snag.map(|(origin, _)| origin.clone()).or_else(|| self.unreadable_field(output));
        found.or_else(|| self.quoted_entry(output)).unwrap_or_default()
    }

    /// A field of a kustomization that is unknown or has the wrong type. kustomize does not name the file.
    fn unreadable_field(&self, output: &str) -> Option<Origin> {
        let mut fields = Vec::new();
        self.notes.settings.iter().for_each(|settings| gather_fields(settings, &mut fields));
        let mut found: Vec<Origin> = if let Some((_, rest)) = output.split_once("unknown field \"") {
            let name = rest.split('"').next()?;
            fields.into_iter().filter(|(key, _)| key == name).map(|(_, value)| value.key).collect()
        } else {
            let (given, rest) = output.split_once("cannot unmarshal ")?.1.split_once(" into Go struct field ")?;
            let name = rest.split(' ').next()?.rsplit('.').next()?;
            let named = fields.into_iter().filter(|(key, _)| key.eq_ignore_ascii_case(name));
            // For a list or a map of strings, the error names the collection.
            let values = named.flat_map(|(_, value)| value.children().into_iter().chain([value]));
            values.filter(|value| given.starts_with(json_type(value))).map(|value| value.origin).collect()
        };
        found.dedup_by(|a, b| a.written.as_ref().zip(b.written.as_ref()).is_some_and(|(a, b)| a.shares_line(b)));
        let first = found.first()?.clone();
        Some(if found.len() == 1 { first } else { first.approximate() })
    }

    /// An error names each entry on the way down to its cause.
    fn quoted_entry(&self, output: &str) -> Option<Origin> {
        let lists = self.notes.settings.iter().flat_map(Value::children);
        let entries = lists.flat_map(|list| list.items()).map(|entry| entry.get("path").unwrap_or(entry));
        let quoted = entries.filter(|entry| !entry.as_str().is_empty()).filter_map(|entry| {
            let mentions = ['\'', '"'].map(|quote| output.rfind(&format!("{quote}{}{quote}", entry.as_str())));
            Some((mentions.into_iter().max()??, entry))
        });
        quoted.max_by_key(|(position, _)| *position).map(|(_, entry)| entry.whole().approximate())
    }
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

fn gather_fields(value: &Value, fields: &mut Vec<(String, Value)>) {
    fields.extend(value.entries());
    value.children().iter().for_each(|child| gather_fields(child, fields));
}

fn json_type(value: &Value) -> &'static str {
    match value.data {
        Data::Nil | Data::Unknown => "null",
        Data::Bool(_) => "bool",
        Data::Int(_) | Data::Float(_) => "number",
        Data::Str(_) => "string",
        Data::List(_) => "array",
        Data::Map(_) => "object",
    }
}

/// Where an object has its `apiVersion`, kind, name and namespace.
pub const IDENTITY: [&[&str]; 4] = [&["apiVersion"], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];

/// What to edit when no object has the [`IDENTITY`] that is asked for, in which nil matches anything.
/// If an object differs in just one part, the fault is there, on the side that looks wrong.
pub fn unmatched(asked: &[Value; 4], resources: &[Resource]) -> Origin {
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
