//! What the templates of a chart and of its subcharts can do with each value, in any branch.

use super::release::ReleaseReplay;
use super::view::ChartView;
use crate::render::helm::templates::is_partial;
use crate::text::template::{self, ANY, Effect, Reading};
use crate::text::trace::{Layer, Text, Value};

#[derive(Default)]
pub struct Effects {
    /// Their paths are keys of the root chart's values.
    pub(super) of_values: Vec<Reading>,
    /// Of `.Capabilities.KubeVersion`. Their paths are its fields.
    pub(super) of_version: Vec<Reading>,
    /// Those that name anything else in the root chart, from its root.
    pub(super) of_others: Vec<Reading>,
}

/// Whether the shorter of a reading's path and some keys is the start of the other.
pub(super) fn overlaps(reading: &Reading, keys: &[String]) -> bool {
    reading.path.iter().zip(keys).all(|(step, key)| step == key || step == ANY)
}

pub(super) fn takes_whole(reading: &Reading) -> bool {
    matches!(reading.effect, Effect::Taken | Effect::TakenIfTrue)
}

/// Whether the output may depend on the value at some keys through this reading.
pub(super) fn reaches(reading: &Reading, keys: &[String]) -> bool {
    let is_above = reading.path.len() < keys.len();
    reading.effect != Effect::Named && (!is_above || takes_whole(reading)) && overlaps(reading, keys)
}

impl Effects {
    pub fn depend_on(&self, keys: &[String]) -> bool {
        self.of_values.iter().any(|reading| reaches(reading, keys))
    }

    /// Whether a template depends on it, other than by taking all the values at once.
    pub fn names(&self, keys: &[String]) -> bool {
        self.of_values.iter().any(|it| !it.path.is_empty() && it.spot.is_some() && reaches(it, keys))
    }

    /// `path` starts at the root of a template of the chart whose values are at `scope`.
    fn add(&mut self, scope: &[&str], reading: Reading) {
        let mut keys: Vec<_> = scope.iter().map(|key| key.to_string()).collect();
        let mut path = &reading.path[..];
        while let [first, name, rest @ ..] = path
            && first == "Subcharts"
        {
            keys.push(name.clone());
            path = rest;
        }
        match path {
            [first, second, rest @ ..] if first == "Capabilities" && second == "KubeVersion" && scope.is_empty() => {
                return self.of_version.push(Reading { path: rest.into(), ..reading });
            }
            [first, rest @ ..] if first == "Values" || first == ANY => path = rest,
            [] => {}
            _ if keys.is_empty() && reading.effect == Effect::Named => return self.of_others.push(reading),
            _ => return,
        }
        // A subchart also gets the globals of the charts above it.
        if path.first().is_none_or(|first| first == "global" || first == ANY) {
            for end in 0..keys.len() {
                let global = [&keys[..end], &["global".into()], path.get(1..).unwrap_or_default()].concat();
                self.of_values.push(Reading { path: global, ..reading.clone() });
            }
        }
        self.of_values.push(Reading { path: [&keys[..], path].concat(), ..reading });
    }

    fn add_taken<'a>(&mut self, scope: &[&str], keys: impl IntoIterator<Item = &'a str>) {
        let path = ["Values"].into_iter().chain(keys).map(String::from).collect();
        self.add(scope, Reading { path, effect: Effect::Taken, spot: None, is_in_helper: false });
    }

    /// The values that helm itself reads, and those of the dependencies that are not at hand.
    fn add_dependencies(&mut self, chart: &ChartView) {
        let scope = chart.scope();
        for entry in chart.dependencies() {
            let name = entry.get("alias").unwrap_or_else(|| entry.at("name"));
            for condition in entry.at("condition").as_str().split(',').filter(|it| !it.is_empty()) {
                self.add_taken(&scope, condition.trim().split('.'));
            }
            for tag in entry.at("tags").items() {
                self.add_taken(&[], ["tags", tag.as_str()]);
            }
            for import in entry.at("import-values").items() {
                let child = import.get("child").unwrap_or_else(|| "exports".into());
                self.add_taken(&scope, [name.as_str()].into_iter().chain(child.as_str().split('.')));
            }
        }
        for subchart in &chart.chart.subcharts {
            if subchart.is_doubtful() || chart.subcharts().iter().all(|view| view.name != subchart.key()) {
                self.add_taken(&[&scope[..], &[subchart.key()]].concat(), []);
            }
        }
    }
}

impl ReleaseReplay<'_> {
    /// `None` if a template cannot be parsed, or the chart is too large to follow.
    pub fn effects(&self) -> Option<Effects> {
        let mut effects = Effects::default();
        for chart in self.chart.family() {
            let mut texts = Vec::new();
            for name in chart.shipped("") {
                let is_template = name.starts_with("templates/");
                let is_apart =
                    ["charts/", "crds/", "ci/"].iter().any(|it| name.starts_with(it)) || name.ends_with(".md");
                let Some(source) = (!is_apart).then(|| chart.read(&name)).flatten() else { continue };
                if is_template && !template::parses(&source) {
                    return None;
                }
                // Any other file can pass through `tpl`.
                let may_be_run = if is_template { !is_partial(&name) } else { source.text().contains(".Values") };
                if may_be_run && name != "values.yaml" {
                    texts.push(Text::of_source(&source, Layer::Base));
                }
            }
            let mut pending = vec![self.values().dig(&chart.scope())];
            while let Some(value) = pending.pop() {
                texts.extend(value.as_text().filter(|text| text.as_str().contains("{{")).cloned());
                pending.extend(value.children());
            }
            for reading in template::readings(texts, self.defines())? {
                effects.add(&chart.scope(), reading);
            }
            effects.add_dependencies(chart);
        }
        Some(effects)
    }

    /// The chart's own `values.yaml`.
    pub fn declared(&self) -> Value {
        self.chart.chart.defaults().map(|root| Value::read(root, Layer::Default)).unwrap_or_default()
    }
}
