//! From what kustomize printed when it failed to the line behind it.

use super::replayer::Notes;
use crate::text::trace::{Data, Origin, Value};

impl Notes {
    pub fn failure(&self, output: &str) -> Origin {
        let foreseen = self.failures.iter().find(|(origin, clue)| origin.written.is_some() && output.contains(clue));
        let found = foreseen.map(|(origin, _)| origin.clone()).or_else(|| self.unreadable_field(output));
        found.or_else(|| self.quoted_entry(output)).unwrap_or_default()
    }

    /// A field of a kustomization that is unknown or has the wrong type. kustomize does not name the file.
    fn unreadable_field(&self, output: &str) -> Option<Origin> {
        let mut fields = Vec::new();
        self.settings.iter().for_each(|settings| gather_fields(settings, &mut fields));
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
        let lists = self.settings.iter().flat_map(Value::children);
        let entries = lists.flat_map(|list| list.items()).map(|entry| entry.get("path").unwrap_or(entry));
        let quoted = entries.filter(|entry| !entry.as_str().is_empty()).filter_map(|entry| {
            let mentions = ['\'', '"'].map(|quote| output.rfind(&format!("{quote}{}{quote}", entry.as_str())));
            Some((mentions.into_iter().max()??, entry))
        });
        quoted.max_by_key(|(position, _)| *position).map(|(_, entry)| entry.whole().approximate())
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
