//! `configMapGenerator` and `secretGenerator`.

use std::path::Path;

use super::replayer::{Built, Replayer};
use super::resource::{ReplayedObject, position_of};
use crate::text::trace::{Layer, Text, Value};

impl Replayer<'_> {
    /// A Secret's values stay as they were written, not in base64.
    pub fn generate(&mut self, kind: &str, entry: &Value, shared_options: &Value, file: &Path, built: &mut Built) {
        let map = || Value { origin: entry.origin.clone(), ..Value::empty_map() }.under(entry.origin.clone());
        let (root, metadata, data) = (map(), map(), map());
        for (key, value) in [("apiVersion", "v1"), ("kind", kind)] {
            root.set(key, Text::new(value, entry.origin.clone()).into());
        }
        for key in ["name", "namespace"] {
            if let Some(value) = entry.get(key).or_else(|| entry.at("metadata").get(key)) {
                metadata.set(key, value);
            }
        }
        for options in [shared_options, &entry.at("options")] {
            for key in ["labels", "annotations"] {
                for (name, value) in options.at(key).entries() {
                    metadata.ensure(&[key], &options.at(key).origin).set(&name, value);
                }
            }
        }
        if let Some(value) = entry.get("type") {
            root.set("type", value);
        }
        self.fill(&data, entry, file.parent().unwrap_or(file));
        root.set("metadata", metadata);
        root.set("data", data);

        let mut resource = ReplayedObject::new(root, file.into());
        resource.is_generated = true;
        let behavior = entry.at("behavior");
        if !matches!(behavior.as_str(), "merge" | "replace") {
            if built.resources.iter().any(|old| old.is_meant_by(&resource, true)) {
                let blamed = entry.get("behavior").unwrap_or_else(|| entry.at("name"));
                self.may_fail(blamed.whole(), "behavior must be merge or replace");
            }
            return built.resources.push(resource);
        }
        self.check_addressee(&resource.root, built, "cannot merge or replace");
        let Some(position) = position_of(&built.resources, &resource) else { return };
        let old = &mut built.resources[position];
        old.is_generated = true;
        if behavior.as_str() == "replace" {
            old.root.remove("data");
        }
        for keys in [&["data"][..], &["metadata", "labels"], &["metadata", "annotations"]] {
            for (name, value) in resource.root.dig(keys).entries() {
                old.root.ensure(keys, &entry.origin).set(&name, value);
            }
        }
    }

    fn fill(&mut self, data: &Value, entry: &Value, folder: &Path) {
        let add = |key: Text, value: Text| {
            data.set(key.as_str(), Value { origin: value.origin(), ..value.into() }.under(key.origin()))
        };
        let add_pair = |text: &Text, key: &str, value: &str| {
            let key = text.part_at(key);
            add(key.clone(), if value.is_empty() { key.rewritten("") } else { text.part_at(value) });
        };
        for name in entry.at("envs").items().into_iter().chain(entry.get("env")) {
            let Some(file) = self.open(folder, &name) else { continue };
            let text = Text::of_source(&file, Layer::Override);
            let lines = text.as_str().lines().map(str::trim_start);
            for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
                let (key, value) = line.split_once('=').unwrap_or((line, ""));
                add_pair(&text, key, value);
            }
        }
        for literal in entry.at("literals").items() {
            match literal.as_text().zip(literal.as_str().split_once('=')) {
                Some((text, (key, value))) => {
                    let unquoted = ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
                    add_pair(text, key, unquoted.unwrap_or(value));
                }
                None => self.may_fail(literal.whole(), "invalid literal source"),
            }
        }
        for text in entry.at("files").items().iter().filter_map(Value::as_text) {
            let string = text.as_str();
            let (key, path) = string.split_once('=').unwrap_or((string.rsplit('/').next().unwrap_or(string), string));
            if let Some(file) = self.open(folder, &text.part_at(path).into()) {
                add(text.part_at(key), Text::of_source(&file, Layer::Override));
            }
        }
    }
}
