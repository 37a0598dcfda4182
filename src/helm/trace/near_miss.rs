//! Keys in a user's values that the chart does not know, and that look like slips for keys it does.

use std::cell::OnceCell;
use std::sync::Arc;

use memchr::memmem;

use super::release::ReleaseReplay;
use super::values;
use super::view::ChartView;
use crate::model::{Render, UnusedInput};
use crate::source::Source;
use crate::syntax::suggest;
use crate::trace::{Origin, Value};

/// A key that is not declared, below keys that are.
struct UnknownKey {
    parent: Vec<String>,
    key: String,
    origin: Origin,
    siblings: Vec<String>,
}

fn unknown_keys(given: &Value, declared: &Value, parent: &mut Vec<String>, found: &mut Vec<UnknownKey>) {
    for (key, value) in given.entries() {
        match declared.get(&key) {
            Some(declared) => {
                parent.push(key);
                unknown_keys(&value, &declared, parent, found);
                parent.pop();
            }
            None => {
                let siblings = declared.entries().into_iter().map(|(key, _)| key).collect();
                found.push(UnknownKey { parent: parent.clone(), key, origin: value.key, siblings });
            }
        }
    }
}

impl ReleaseReplay<'_> {
    pub fn near_misses(&self, render: &Render) -> Vec<(UnusedInput, Origin)> {
        let against = |declared: &Value| {
            let mut found = Vec::new();
            self.given.iter().for_each(|given| unknown_keys(given, declared, &mut Vec::new(), &mut found));
            found
        };
        // Most users set only what the chart declares, and no subchart or template has to be read.
        if against(self.chart.defaults()).is_empty() {
            return Vec::new();
        }
        let family = self.chart.family();
        let declared = values::merged(&self.chart, &[]);
        for chart in &family {
            declare_globals_and_dependencies(chart, &declared);
        }
        let reader = |chart| Templates { chart, templates: OnceCell::new(), uses: OnceCell::new() };
        let readers: Vec<_> = family.into_iter().map(reader).collect();
        let judge = |unknown: UnknownKey| {
            let similar_key = nearest(&unknown, &readers, render)?;
            let path = unknown.parent.iter().chain([&unknown.key]).map(String::as_str).collect::<Vec<_>>().join(".");
            Some((UnusedInput::Value { path, similar_key }, unknown.origin))
        };
        against(&declared).into_iter().filter_map(judge).collect()
    }
}

/// Keys that helm itself reads, and the globals that any subchart declares.
fn declare_globals_and_dependencies(chart: &ChartView, declared: &Value) {
    let nowhere = Origin::default();
    let globals = declared.ensure(&["global"], &nowhere);
    for (key, value) in chart.defaults().at("global").entries() {
        if globals.get(&key).is_none() {
            globals.set(&key, value.deep_copy());
        }
    }
    for entry in chart.dependencies() {
        let own = declared.dig(&chart.scope());
        own.ensure(&[entry.get("alias").unwrap_or_else(|| entry.at("name")).as_str()], &nowhere);
        entry.at("tags").items().iter().for_each(|tag| drop(declared.ensure(&["tags", tag.as_str()], &nowhere)));
        for condition in entry.at("condition").as_str().split(',').filter(|condition| !condition.is_empty()) {
            own.ensure(&condition.trim().split('.').collect::<Vec<_>>(), &nowhere);
        }
    }
}

/// A chart, as something that may read a value.
struct Templates<'a> {
    chart: &'a ChartView,
    templates: OnceCell<Vec<Arc<Source>>>,
    uses: OnceCell<Vec<String>>,
}

impl Templates<'_> {
    /// What follows each occurrence of a text in its templates, its values and its schema.
    fn after<'s>(&'s self, text: &'s str) -> impl Iterator<Item = &'s str> {
        let templates = self.templates.get_or_init(|| {
            let names = self.chart.list("templates").chain(["values.yaml", "values.schema.json"].map(String::from));
            names.filter_map(|name| self.chart.read(&name)).collect()
        });
        let rests = move |file: &'s Arc<Source>| {
            memmem::find_iter(file.text().as_bytes(), text).map(move |at| &file.text()[at + text.len()..])
        };
        templates.iter().flat_map(rests)
    }

    /// The rest of each expression that starts with `.Values` and some keys: `.tag` for `.Values.image.tag`.
    fn below<'s>(&'s self, way: &[String]) -> impl Iterator<Item = &'s str> + use<'s> {
        let uses = self.uses.get_or_init(|| {
            let is_end = |letter: char| !letter.is_alphanumeric() && !"_.".contains(letter);
            self.after(".Values").filter_map(|rest| rest.split(is_end).next()).map(str::to_owned).collect()
        });
        let prefix: String = way.iter().flat_map(|key| [".", key]).collect();
        uses.iter().filter_map(move |keys| keys.strip_prefix(&prefix))
    }

    /// The way to a unknown's parent from this chart's `.Values`, if that can reach it.
    fn way_to<'s>(&self, unknown: &'s UnknownKey) -> Option<&'s [String]> {
        let scope = self.chart.scope();
        let is_own = unknown.parent.len() >= scope.len() && scope.iter().zip(&unknown.parent).all(|(a, b)| a == b);
        let global = || unknown.parent.iter().position(|key| key == "global");
        is_own.then_some(scope.len()).or_else(global).map(|start| &unknown.parent[start..])
    }
}

fn word(text: &str) -> &str {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default()
}

fn nearest(unknown: &UnknownKey, readers: &[Templates<'_>], render: &Render) -> Option<String> {
    let reaching = || readers.iter().filter_map(|reader| Some((reader, reader.way_to(unknown)?)));
    let mut known = unknown.siblings.clone();
    for (reader, way) in reaching() {
        known.extend(reader.below(way).filter_map(|rest| rest.strip_prefix('.')).map(|rest| word(rest).to_owned()));
    }
    let near =
        suggest::nearest(&unknown.key, known.iter().map(String::as_str)).filter(|_| !known.contains(&unknown.key))?;

    // A map that a template takes whole may be read under any name, or printed as it is.
    let is_taken = |reader: &Templates<'_>, way: &[String]| reader.below(way).any(str::is_empty);
    let is_parent_taken =
        reaching().any(|(reader, way)| (0..=way.len()).any(|length| is_taken(reader, &way[..length])));
    let is_named = |reader: &Templates<'_>| {
        reader.after(&format!(".{}", unknown.key)).any(|rest| word(rest).is_empty())
            || reader.after(&format!("\"{}\"", unknown.key)).next().is_some()
    };
    let is_printed = || render.sources.iter().any(|source| source.text().contains(&unknown.key));
    let is_open = unknown.siblings.is_empty();
    let may_be_read =
        is_parent_taken && (is_open || readers.iter().any(is_named) || (!unknown.parent.is_empty() && is_printed()));
    (!may_be_read).then(|| near.to_owned())
}
