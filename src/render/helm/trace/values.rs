//! The values of a release, merged as helm merges them.

use std::sync::Arc;

use super::view::ChartView;
use crate::common::model::Values;
use crate::render::replay::ReplayInputs;
use crate::text::source::Source;
use crate::text::trace::{Data, Layer, Origin, Text, Value};
use crate::text::yaml::Node;

/// One values file, document or `--set` of the user's.
pub fn given(inputs: &ReplayInputs<'_>, values: &Values) -> Value {
    match values {
        Values::File(_) | Values::Piped(_) => {
            source(inputs, values).map(|file| Value::load(&file, Layer::Override)).unwrap_or_default()
        }
        Values::Traced(text) => Value::parse(&text.to_text()).into_iter().next().unwrap_or_default(),
        Values::Inline { yaml, written } => inputs.values(yaml, written.as_ref()),
        Values::Set { assignment, as_string, written } => {
            inputs.adopted(assigned(assignment, *as_string), written.as_ref())
        }
    }
}

/// The text of a values file of the user's.
pub fn source(inputs: &ReplayInputs<'_>, values: &Values) -> Option<Arc<Source>> {
    match values {
        Values::File(path) => inputs.read(path),
        Values::Piped(text) => {
            let files = &inputs.target.repository.files;
            Some(Source::new(Some(files.name(&files.working_directory().join("-"))), text.clone()))
        }
        _ => None,
    }
}

/// Splits at a separator that no backslash escapes and no braces hold.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut previous, mut in_braces) = (' ', false);
    text.split(move |letter| {
        in_braces = (in_braces || letter == '{') && letter != '}';
        std::mem::replace(&mut previous, letter) != '\\' && letter == separator && !in_braces
    })
}

/// `a.b=1,c={x,y}`. An index such as `a[0]` is not replayed, which leaves the place of its value approximate.
fn assigned(assignments: &str, as_string: bool) -> Value {
    let string = |text: &str| Value::from(Text::new(text.replace('\\', ""), Origin::given()));
    let scalar = |text: &str| match (text, text.parse()) {
        _ if as_string => string(text),
        ("true" | "false", _) => Value::new(Data::Bool(text == "true"), Origin::given()),
        ("null", _) => Value::default(),
        (_, Ok(number)) if text == "0" || !text.starts_with('0') => Value::new(Data::Int(number), Origin::given()),
        _ => string(text),
    };
    let root = Value::empty_map();
    for (path, text) in split(assignments, ',').filter_map(|assignment| assignment.split_once('=')) {
        let keys: Vec<_> = split(path, '.').map(|key| key.replace('\\', "")).collect();
        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        let list = text.strip_prefix('{').and_then(|list| list.strip_suffix('}'));
        let value = list.map_or_else(|| scalar(text), |list| Value::list(split(list, ',').map(scalar)));
        if let Some((last, way)) = keys.split_last() {
            root.ensure(way, &root.origin).set(last, value);
        }
    }
    root
}

/// The root chart's `.Values`, from the user's, the lowest first.
pub fn merged(chart: &ChartView, given: impl IntoIterator<Item = Value>) -> Value {
    let values = Value::empty_map();
    given.into_iter().for_each(|upper| lay_over(&values, &upper));
    coalesce(chart, &values);
    values
}

/// The collections of `upper` become a part of `lower`.
fn lay_over(lower: &Value, upper: &Value) {
    for (key, new) in upper.entries() {
        let merged = match lower.get(&key) {
            Some(old) if old.is_map() && new.is_map() => {
                lay_over(&old, &new);
                Value { data: old.data, ..new }
            }
            _ => new,
        };
        lower.set(&key, merged);
    }
}

/// A null takes away the default below it.
fn lay_under(upper: &Value, lower: &Value) {
    for (key, default) in lower.entries() {
        match upper.get(&key) {
            None => upper.set(&key, default.deep_copy()),
            Some(set) if set.is_nil() && !default.is_nil() => drop(upper.remove(&key)),
            Some(set) => lay_under(&set, &default),
        }
    }
}

/// The same from a file, of which only what is not overridden becomes a value.
fn lay_defaults_under(upper: &Value, defaults: Node<'_>) {
    for (key, default) in defaults.entries().filter(|_| upper.is_map()) {
        match upper.get(key) {
            None => upper.set(key, Value::read(default, Layer::Default)),
            Some(set) if set.is_nil() && !default.is_null() => drop(upper.remove(key)),
            Some(set) => lay_defaults_under(&set, default),
        }
    }
}

fn coalesce(chart: &ChartView, values: &Value) {
    chart.chart.defaults().inspect(|defaults| lay_defaults_under(values, *defaults));
    for subchart in chart.subcharts() {
        let own = values.ensure(&[&subchart.name], &subchart.entry.origin);
        lay_over(&own.ensure(&["global"], &own.origin), &values.at("global").deep_copy());
        coalesce(subchart, &own);
        for import in subchart.entry.at("import-values").items() {
            let (child, parent) = (import.at("child"), import.at("parent"));
            let from = if import.is_map() { own.dig(&keys(&child)) } else { own.dig(&["exports", import.as_str()]) };
            lay_under(&values.ensure(&keys(&parent), &import.origin), &from);
        }
    }
}

fn keys(path: &Value) -> Vec<&str> {
    path.as_str().split('.').filter(|key| !key.is_empty()).collect()
}
