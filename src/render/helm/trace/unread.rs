//! Keys in a user's values that the chart neither declares nor reads.

use std::collections::VecDeque;
use std::sync::Arc;

use super::release::ReleaseReplay;
use super::values;
use super::view::ChartView;
use crate::common::model::{Render, UnusedInput, Values};
use crate::render::helm::Charts;
use crate::render::helm::readers::{Keys, Read, Reader, Vocabulary};
use crate::text::path::FieldPath;
use crate::text::source::Source;
use crate::text::syntax::suggest;
use crate::text::trace::{Layer, Origin, Spot, Value};
use crate::text::yaml::Node;

/// A key that is not declared, below keys that are.
struct UnknownKey {
    parent: Vec<String>,
    key: String,
    origin: Origin,
    siblings: Vec<String>,
}

fn unknown_keys(given: &Value, declared: &Keys, parent: &mut Vec<String>, found: &mut Vec<UnknownKey>) {
    for (key, value) in given.entries() {
        match declared.0.get(&key) {
            Some(declared) => {
                parent.push(key);
                unknown_keys(&value, declared, parent, found);
                parent.pop();
            }
            None if value.key.written.is_some() => {
                let siblings = declared.0.keys().cloned().collect();
                found.push(UnknownKey { parent: parent.clone(), key, origin: value.key, siblings });
            }
            None => {}
        }
    }
}

fn has_only_keys_of(given: &Value, defaults: Option<Node<'_>>) -> bool {
    given.entries().iter().all(|(key, value)| match defaults.and_then(|defaults| defaults.get(key)) {
        Some(default) => has_only_keys_of(value, Some(default)),
        None => value.key.written.is_none(),
    })
}

fn keys_of(values: &Value) -> Keys {
    Keys(values.entries().into_iter().map(|(key, value)| (key, keys_of(&value))).collect())
}

fn vocabulary_of(chart: &ChartView, charts: &Charts) -> Vocabulary {
    let (family, declared) = (chart.family(), values::merged(chart, []));
    for chart in &family {
        declare_globals_and_dependencies(chart, &declared);
    }
    let scope_of = |view: &ChartView| view.scope().into_iter().map(String::from).collect();
    Vocabulary {
        declared: keys_of(&declared),
        readers: family.iter().map(|view| (scope_of(view), charts.reader(&view.chart))).collect(),
        absent: family.iter().flat_map(|chart| absent_scopes(chart)).collect(),
    }
}

impl ReleaseReplay<'_> {
    pub fn unread_values(&self, charts: &Charts, render: &Render) -> Vec<(UnusedInput, Origin)> {
        let chart = &self.chart.chart;
        let defaults = Values::File(chart.folder.join("values.yaml"));
        let users = self.recipe.values.iter().filter(|values| **values != defaults);
        let given: Vec<_> = users.map(|values| values::given(self.inputs, values)).collect();
        // Most users set only what the chart declares, and no subchart or template has to be read.
        if given.iter().all(|given| has_only_keys_of(given, chart.defaults())) {
            return Vec::new();
        }
        let vocabulary = charts.vocabularies.get(chart.key(), || vocabulary_of(&self.chart, charts).into());
        let Vocabulary { declared, readers, absent } = &*vocabulary;
        let mut unknown_ones = Vec::new();
        given.iter().for_each(|given| unknown_keys(given, declared, &mut Vec::new(), &mut unknown_ones));
        unknown_ones.retain(|unknown| !absent.iter().any(|scope| unknown.parent.starts_with(scope)));
        if unknown_ones.is_empty() {
            return Vec::new();
        }
        let inline = self.recipe.values.iter().filter_map(|values| match values {
            Values::Inline { yaml: text, .. } | Values::Set { assignment: text, .. } => Some(Source::generated(text)),
            Values::Traced(text) => Some(Source::generated(text.as_str())),
            _ => None,
        });
        let of_values = (Vec::new(), Reader::of_values(self.user_files().chain(inline)).into());
        let readers: Vec<_> = readers.iter().chain([&of_values]).collect();

        let mut found = Vec::new();
        for unknown in unknown_ones {
            let reads = reads_for(&unknown, &readers);
            let Some(siblings) = unknown.siblings_if_unread(&reads) else { continue };
            let is_named = readers.iter().any(|(_, reader)| reader.loose_names.contains(&unknown.key));
            let on_the_way = || reads.iter().filter(|(read, way)| way.starts_with(&read.keys));
            let is_in_reach = on_the_way().next().is_some();
            let similar = suggest::nearest(&unknown.key, siblings.iter().map(String::as_str));
            let may_be_read = if similar.is_some() {
                let is_printed = || render.sources.iter().any(|source| source.text().contains(&unknown.key));
                is_in_reach && (unknown.siblings.is_empty() || is_named || (!unknown.parent.is_empty() && is_printed()))
            } else {
                (is_in_reach && is_named)
                    || on_the_way().any(|(read, _)| read.is_passed_on)
                    || unknown.is_for_another_reader()
            };
            if !may_be_read {
                let meant = similar.map_or_else(|| elsewhere(&unknown, declared), |name| vec![name.into()]);
                let keys = [unknown.parent, vec![unknown.key]].concat();
                let field = self.owner_field(&keys).unwrap_or_default();
                found.push((UnusedInput::Value { path: keys.join("."), meant, field }, unknown.origin));
            }
        }
        found
    }

    fn owner_field(&self, keys: &[String]) -> Option<FieldPath> {
        let owner = self.inputs.target.owner.as_ref()?.object.root();
        self.recipe.values.iter().find_map(|values| {
            let Values::Inline { written: Some(holder), .. } = values else { return None };
            let field = keys.iter().fold(holder.clone(), |field, key| field.key(key));
            (owner.nearest(field.steps()).1 == field.steps().len()).then_some(field)
        })
    }
}

impl UnknownKey {
    /// The keys beside it that are declared or read. `None` if it is read itself.
    fn siblings_if_unread(&self, reads: &[(&Read, &[String])]) -> Option<Vec<String>> {
        let below = reads.iter().filter_map(|(read, way)| read.keys.strip_prefix(*way)?.first());
        let siblings: Vec<_> = self.siblings.iter().chain(below).cloned().collect();
        (!siblings.contains(&self.key)).then_some(siblings)
    }

    /// Globals are shared between charts, and so is an entry that one template gives to many deployments. A key may also
    /// only be there to hold a YAML anchor.
    fn is_for_another_reader(&self) -> bool {
        self.parent.iter().any(|key| key == "global")
            || self
                .origin
                .written
                .as_ref()
                .is_some_and(|spot| is_for_yaml_alone(&self.key, spot) || is_given_to_many(spot))
    }
}

/// The lines of a key and of its value.
fn entry_at(Spot { source, span }: &Spot) -> &str {
    let line = source.line_span(source.line_of(span.start));
    let rest = &source.text()[line.start as usize..];
    let is_inside = |it: &&str| {
        it.get(..=(span.start - line.start) as usize)
            .is_none_or(|start| start.trim_matches([' ', '-', '\n']).is_empty())
    };
    let below: usize = rest.split_inclusive('\n').skip(1).take_while(is_inside).map(str::len).sum();
    &rest[..line.range().len() + below]
}

/// Whether a key holds an anchor, or is named as such keys are.
pub(super) fn is_for_yaml_alone(key: &str, spot: &Spot) -> bool {
    key.starts_with(['_', '.']) || key.starts_with("x-") || [": &", "- &"].iter().any(|it| entry_at(spot).contains(it))
}

fn is_given_to_many(spot: &Spot) -> bool {
    spot.source.is_generated() && spot.source.text().matches(entry_at(spot)).nth(2).is_some()
}

/// Each read that may reach a key, with the way from its `.Values` to the key's parent.
fn reads_for<'a>(unknown: &'a UnknownKey, readers: &[&'a (Vec<String>, Arc<Reader>)]) -> Vec<(&'a Read, &'a [String])> {
    let parent = &unknown.parent[..];
    let global = parent.iter().position(|key| key == "global").map(|start| &parent[start..]);
    let way_from = |scope: &[String]| parent.strip_prefix(scope);
    let mut ways: Vec<_> = readers.iter().filter_map(|(scope, _)| way_from(scope)).collect();
    ways.sort();
    ways.dedup();
    let mut found = Vec::new();
    for (scope, reader) in readers {
        for way in way_from(scope).into_iter().chain(global) {
            found.extend(reader.reads_along(way).map(|read| (read, way)));
        }
        for &way in &ways {
            found.extend(reader.reads_along(way).filter(|read| read.is_in_helper).map(|read| (read, way)));
        }
    }
    found
}

fn absent_scopes(chart: &ChartView) -> Vec<Vec<String>> {
    let absent = chart.chart.subcharts.iter().filter(|subchart| subchart.is_doubtful());
    absent.map(|subchart| chart.scope().into_iter().chain([subchart.key()]).map(String::from).collect()).collect()
}

/// The declared value of the same name under another parent, if there are few.
fn elsewhere(unknown: &UnknownKey, declared: &Keys) -> Vec<String> {
    let (mut found, mut pending) = (Vec::new(), VecDeque::from([(String::new(), declared)]));
    while let Some((way, map)) = pending.pop_front() {
        for (key, value) in &map.0 {
            found.extend((*key == unknown.key).then(|| format!("{way}{key}")));
            pending.push_back((format!("{way}{key}."), value));
        }
    }
    if found.len() <= 3 { found } else { Vec::new() }
}

/// Keys that helm itself reads, and the globals that any subchart declares.
fn declare_globals_and_dependencies(chart: &ChartView, declared: &Value) {
    let nowhere = Origin::default();
    let globals = declared.ensure(&["global"], &nowhere);
    for (key, value) in chart.chart.defaults().and_then(|it| it.get("global")).into_iter().flat_map(Node::entries) {
        if globals.get(key).is_none() {
            globals.set(key, Value::read(value, Layer::Default));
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
