//! Keys in a user's values that the chart does not know, and that look like slips for keys it does.

use std::cell::OnceCell;
use std::sync::Arc;

use memchr::memmem;

use super::chart::Chart;
use super::{Release, values};
use crate::locate::rules::UNUSED_VALUE;
use crate::model::{Bundle, Fault};
use crate::source::Source;
use crate::syntax::suggest;
use crate::trace::text::Origin;
use crate::trace::value::Value;

/// A key that is not declared, below keys that are.
struct Stray {
    parent: Vec<String>,
    key: String,
    origin: Origin,
    siblings: Vec<String>,
}

fn strays(given: &Value, declared: &Value, parent: &mut Vec<String>, found: &mut Vec<Stray>) {
    for (key, value) in given.entries() {
        match declared.get(&key) {
            Some(declared) => {
                parent.push(key);
                strays(&value, &declared, parent, found);
                parent.pop();
            }
            None => {
                let siblings = declared.entries().into_iter().map(|(key, _)| key).collect();
                found.push(Stray { parent: parent.clone(), key, origin: value.key, siblings });
            }
        }
    }
}

impl Release<'_> {
    pub fn near_misses(&self, bundle: &Bundle) -> Vec<(Fault, Origin)> {
        let against = |declared: &Value| {
            let mut found = Vec::new();
            self.given.iter().for_each(|given| strays(given, declared, &mut Vec::new(), &mut found));
            found
        };
        // Most users set only what the chart declares, and no subchart or template has to be read.
        if against(self.files.defaults()).is_empty() {
            return Vec::new();
        }
        let family = self.chart().family();
        let declared = values::merged(self.chart(), &[]);
        for chart in &family {
            declare_globals_and_dependencies(chart, &declared);
        }
        let readers: Vec<_> = family
            .into_iter()
            .map(|chart| Reader { chart, templates: OnceCell::new(), uses: OnceCell::new() })
            .collect();
        let judge = |stray: Stray| {
            let near = nearest(&stray, &readers, bundle)?;
            let path = stray.parent.iter().chain([&stray.key]).map(String::as_str).collect::<Vec<_>>().join(".");
            let fault = Fault::new(&UNUSED_VALUE, format!("the chart has no value {path}, so it changes nothing"));
            Some((fault.help(format!("did you mean {near}?")), stray.origin))
        };
        against(&declared).into_iter().filter_map(judge).collect()
    }
}

/// Keys that helm itself reads, and the globals that any subchart declares.
fn declare_globals_and_dependencies(chart: &Chart, declared: &Value) {
    let nowhere = Origin::default();
    let globals = declared.ensure(&["global"], &nowhere);
    for (key, value) in
        chart.files.defaults().at("global").entries().into_iter().filter(|(key, _)| globals.get(key).is_none())
    {
        globals.set(&key, value.deep_copy());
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
struct Reader<'a> {
    chart: &'a Chart,
    templates: OnceCell<Vec<Arc<Source>>>,
    uses: OnceCell<Vec<String>>,
}

impl Reader<'_> {
    /// What follows each occurrence of a text in its templates, its values and its schema.
    fn after<'s>(&'s self, text: &'s str) -> impl Iterator<Item = &'s str> {
        let templates = self.templates.get_or_init(|| {
            let names =
                self.chart.templates().into_iter().chain(["values.yaml", "values.schema.json"].map(String::from));
            names.filter_map(|name| self.chart.files.read(&name)).collect()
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

    /// The way to a stray's parent from this chart's `.Values`, if that can reach it.
    fn way_to<'s>(&self, stray: &'s Stray) -> Option<&'s [String]> {
        let scope = self.chart.scope();
        let is_own = stray.parent.len() >= scope.len() && scope.iter().zip(&stray.parent).all(|(a, b)| a == b);
        let global = || stray.parent.iter().position(|key| key == "global");
        is_own.then_some(scope.len()).or_else(global).map(|start| &stray.parent[start..])
    }
}

fn word(text: &str) -> &str {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default()
}

fn nearest(stray: &Stray, readers: &[Reader<'_>], bundle: &Bundle) -> Option<String> {
    let reaching = || readers.iter().filter_map(|reader| Some((reader, reader.way_to(stray)?)));
    let mut known = stray.siblings.clone();
    for (reader, way) in reaching() {
        known.extend(reader.below(way).filter_map(|rest| rest.strip_prefix('.')).map(|rest| word(rest).to_owned()));
    }
    let near =
        suggest::nearest(&stray.key, known.iter().map(String::as_str)).filter(|_| !known.contains(&stray.key))?;

    // A map that a template takes whole may be read under any name, or printed as it is.
    let is_taken = |reader: &Reader<'_>, way: &[String]| reader.below(way).any(str::is_empty);
    let is_parent_taken =
        reaching().any(|(reader, way)| (0..=way.len()).any(|length| is_taken(reader, &way[..length])));
    let is_named = |reader: &Reader<'_>| {
        reader.after(&format!(".{}", stray.key)).any(|rest| word(rest).is_empty())
            || reader.after(&format!("\"{}\"", stray.key)).next().is_some()
    };
    let is_printed = || bundle.sources.iter().any(|source| source.text().contains(&stray.key));
    let is_open = stray.siblings.is_empty();
    let may_be_read =
        is_parent_taken && (is_open || readers.iter().any(is_named) || (!stray.parent.is_empty() && is_printed()));
    (!may_be_read).then(|| near.to_owned())
}
