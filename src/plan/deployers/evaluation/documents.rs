//! YAML as helmfile and Skaffold read it, and the ways in which they lay one document over another.

use super::{Evaluated, Evaluation, Stop};
use crate::text::source::Source;
use crate::text::trace::{Data, Text, Value};
use crate::text::yaml::{self, Node};

impl Evaluation<'_> {
    /// The documents of a text. They are YAML 1.2, in which `yes` is a word and a whole number is no float.
    pub fn documents(&self, text: &Text) -> Evaluated<Vec<Value>> {
        self.parse(text, Scalars::Typed)
    }

    /// The same, for the settings of a helmfile. There `version: 1.10` is text, and only values have types.
    pub fn settings_documents(&self, text: &Text) -> Evaluated<Vec<Value>> {
        self.parse(text, Scalars::Settings)
    }

    fn parse(&self, text: &Text, scalars: Scalars) -> Evaluated<Vec<Value>> {
        let mut nodes = Vec::new();
        for document in yaml::documents(&Source::generated(text.as_str())) {
            let document = document.map_err(|error| self.not_yaml(text, &error))?;
            if !document.root().is_null() {
                nodes.push(document);
            }
        }
        let mut documents = Vec::new();
        for (value, node) in Value::parse(text).into_iter().zip(&nodes) {
            value.pay_for_walk(self.budget).map_err(|bound| self.over_limit(bound))?;
            documents.push(retyped(value, node.root(), scalars));
        }
        Ok(documents)
    }

    fn not_yaml(&self, text: &Text, error: &yaml::Error) -> Stop {
        let start = (error.span.start as usize).min(text.len().saturating_sub(1));
        // The text is not quoted, since it may hold a secret.
        let at = text.suspect(start..start + 1);
        self.refusal(&at, format!("{} cannot read this as YAML: {error}", self.tool.name), "correct the YAML")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scalars {
    Typed,
    Settings,
}

fn retyped(value: Value, node: Node<'_>, scalars: Scalars) -> Value {
    const OF_VALUES: [&str; 5] = ["values", "valuesTemplate", "jsonPatches", "strategicMergePatches", "transformers"];
    let word = |node: Node<'_>| node.written().rsplit(' ').next().unwrap_or_default().to_owned();
    let is_old_boolean =
        |node: Node<'_>| !["true", "false"].iter().any(|word| node.written().to_lowercase().ends_with(word));
    let as_text = || Value::from(Text::new(word(node), value.origin.clone())).data;
    let data = match node.value() {
        yaml::Value::Map => {
            let entries = node.entries().map(|(key, child)| {
                let scalars = if OF_VALUES.contains(&key) { Scalars::Typed } else { scalars };
                let name = match child.key() {
                    Some(name) if matches!(key, "true" | "false") && name.written().len() <= 3 => word(name),
                    _ => key.into(),
                };
                (name, retyped(value.at(key), child, scalars))
            });
            Value::map(entries).data
        }
        yaml::Value::List => {
            Value::list(value.items().into_iter().zip(node.items()).map(|(item, node)| retyped(item, node, scalars)))
                .data
        }
        yaml::Value::Null | yaml::Value::Str(_) => return value,
        // An alias is written as the name of its anchor.
        _ if node.written().starts_with('*') && node.as_int().is_none() => return value,
        _ if scalars == Scalars::Settings && !node.written().starts_with('*') => as_text(),
        yaml::Value::Bool(_) if is_old_boolean(node) => as_text(),
        yaml::Value::Int(number) => Data::Int(number),
        _ => return value,
    };
    Value { data, ..value }
}

/// A single value as text, or the empty text.
pub fn text_of(value: &Value) -> Text {
    value.spelling().unwrap_or_else(|| Text::new("", value.origin.clone()))
}

/// `None` if it is not set, or is neither true nor false.
pub fn flag(value: &Value) -> Option<bool> {
    match yaml::resolve(text_of(value).as_str().trim()) {
        yaml::Value::Bool(flag) => Some(flag),
        _ => None,
    }
}

/// What the upper of two documents does to the lower, besides adding to its maps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// It replaces every other value.
    Replace,
    /// The same, but a null leaves what is there.
    ReplaceUnlessNull,
    /// Its lists are added to the lower ones, and what it leaves empty stays.
    Append,
}

/// A new map. It shares with both what it does not change.
pub fn merged(lower: &Value, upper: &Value, merge: Merge) -> Value {
    let result = Value { data: Value::map(lower.entries()).data, ..upper.clone() };
    for (key, new) in upper.entries() {
        let value = match result.get(&key) {
            Some(old) if old.is_map() && new.is_map() => merged(&old, &new, merge),
            Some(old) if merge == Merge::Append && old.is_list() && new.is_list() => {
                Value { data: Value::list(old.items().into_iter().chain(new.items())).data, ..new }
            }
            Some(old) if merge == Merge::Append && new.is_unset() => old,
            Some(old) if merge == Merge::ReplaceUnlessNull && new.is_nil() => old,
            _ => new,
        };
        result.set(&key, value);
    }
    result
}

/// A copy in which `change` has had each string, with the key that the string stands under.
pub fn with_strings(value: &Value, key: &str, change: &mut dyn FnMut(&str, &Text) -> Text) -> Value {
    let data = match &value.data {
        Data::Str(text) => Value::from(change(key, text)).data,
        Data::List(_) => Value::list(value.items().iter().map(|item| with_strings(item, key, change))).data,
        Data::Map(_) => {
            Value::map(value.entries().iter().map(|(key, child)| (key, with_strings(child, key, change)))).data
        }
        other => other.clone(),
    };
    Value { data, ..value.clone() }
}
