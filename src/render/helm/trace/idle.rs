//! The values that a release sets, and that only branches which it does not take would read.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::release::{Circumstances, ReleaseReplay};
use super::values;
use crate::common::model::{LineOf, Place};
use crate::render::helm::templates::is_partial;
use crate::text::template::{self, How, Use};
use crate::text::trace::Value;

#[derive(Serialize, Deserialize)]
pub struct IdleValue {
    pub keys: Vec<String>,
    /// Null if it has none.
    pub default: Json,
    pub place: Place,
}

fn leaves(value: Value, keys: Vec<String>, found: &mut Vec<(Vec<String>, Value)>) {
    for (key, child) in value.entries() {
        leaves(child, [&keys[..], &[key]].concat(), found);
    }
    // To switch off what is off anyway does no harm.
    if !value.is_map() && value.is_true() {
        found.push((keys, value));
    }
}

impl ReleaseReplay<'_> {
    /// By the replay. Only helm can confirm that they change nothing.
    pub fn idle_values(&self) -> Vec<IdleValue> {
        let (mut given, defaults) = (Vec::new(), values::merged(&self.chart, []));
        for values in &self.recipe.values {
            leaves(values::given(self.inputs, values), Vec::new(), &mut given);
        }
        let default_of = |keys: &[String]| keys.iter().fold(defaults.clone(), |map, key| map.at(key));
        let is_own = |key: &String| key != "global" && self.chart.chart.subcharts.iter().all(|it| it.key() != key);
        given.retain(|(keys, value)| keys.first().is_some_and(is_own) && *value != default_of(keys));
        let Some(effects) = (!given.is_empty()).then(|| self.effects()).flatten() else { return Vec::new() };

        let mut uses = Vec::new();
        for name in self.chart.list("templates").filter(|name| !is_partial(name)) {
            let circumstances = Circumstances { values: self.values_with_paths(), ..Circumstances::default() };
            let replay = self.observe(&format!("{}/{name}", self.chart.path), &circumstances).unwrap_or_default();
            uses.extend(replay.observations.uses.into_iter().filter(|used| used.path[0] == "Values"));
        }
        let has_deeper =
            |used: &Use| uses.iter().any(|it| it.path.len() > used.path.len() && it.path.starts_with(&used.path));
        let reads = |used: &Use, keys: &[String]| {
            let is_above = keys.starts_with(&used.path[1..]);
            used.path[1..].starts_with(keys)
                || (is_above && (!matches!(used.how, How::Read | How::Tested) || !has_deeper(used)))
        };
        let mut found = Vec::new();
        for (keys, value) in given {
            if let Some(spot) = value.key.written.as_ref().filter(|spot| !spot.source.is_generated())
                && effects.depend_on(&keys)
                && !uses.iter().any(|used| reads(used, &keys))
            {
                let place = Place::new(&spot.source, spot.span).of(LineOf::Values);
                found.push(IdleValue { default: template::as_json(&default_of(&keys)), keys, place });
            }
        }
        found
    }
}
