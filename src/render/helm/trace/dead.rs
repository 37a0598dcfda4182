//! The keys of a chart's own `values.yaml` that no render depends on, and the names that are read in their place.

use rustc_hash::FxHashMap;

use super::effects::{Effects, overlaps, reaches, takes_whole};
use super::flaws::{Flaw, PlacedFlaw};
use super::release::ReleaseReplay;
use super::unread::is_for_yaml_alone;
use super::values;
use crate::text::syntax::suggest::nearest;
use crate::text::template::{ANY, Effect, Reading};
use crate::text::trace::{Spot, Value};

/// Other charts read these: the switch of a parent's `condition`, and what a parent imports.
const FOR_A_PARENT: [&str; 2] = ["enabled", "exports"];

struct DeadKey {
    keys: Vec<String>,
    spot: Spot,
    /// Where a template asks whether it is empty.
    test: Option<Spot>,
}

/// Of a map without any effect, only its own key is given.
fn dead_keys(map: &Value, parent: &[String], readings: &[&Reading], found: &mut Vec<DeadKey>) {
    for (key, value) in map.entries() {
        let Some(spot) = value.key.written.clone() else { continue };
        // A key that an alias brings in is written above its map.
        let is_aliased = map.key.written.as_ref().is_some_and(|own| spot.span.start < own.span.start);
        let has_anchor = spot.source.text()[spot.span.end as usize..].trim_start_matches([':', ' ']).starts_with('&');
        let keys = [parent, &[key]].concat();
        let readings: Vec<_> = readings.iter().copied().filter(|reading| reaches(reading, &keys)).collect();
        if is_aliased || has_anchor || readings.iter().any(|it| it.path.len() <= keys.len() && takes_whole(it)) {
            continue;
        }
        let is_only_tested = readings.iter().all(|reading| reading.path == keys);
        if readings.is_empty() {
            if !is_for_yaml_alone(&keys[parent.len()], &spot) {
                found.push(DeadKey { keys, spot, test: None });
            }
        } else if is_only_tested && value.is_unset() && !value.is_nil() {
            found.extend(readings[0].spot.clone().map(|test| DeadKey { keys, spot, test: Some(test) }));
        } else {
            dead_keys(&value, &keys, &readings, found);
        }
    }
}

fn is_declared(values: &Value, keys: &[String]) -> bool {
    keys.iter().try_fold(values.clone(), |map, key| map.get(key)).is_some()
}

/// Whether two paths to the same last key differ in one step: one that is added or left out.
fn is_moved(one: &[String], other: &[String]) -> bool {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let same_start = short.iter().zip(long).take_while(|(a, b)| a == b).count();
    let same_end = short.iter().rev().zip(long.iter().rev()).take_while(|(a, b)| a == b).count();
    same_end > 0 && long.len() == short.len() + 1 && same_start + same_end >= short.len()
}

/// A path that a template names, though no `values.yaml` has it.
struct Undeclared<'a> {
    path: &'a [String],
    /// The position of the first step that is not declared.
    first: usize,
    siblings: Vec<String>,
    spot: &'a Spot,
}

impl Undeclared<'_> {
    fn start(&self) -> &[String] {
        &self.path[..=self.first]
    }

    fn similar(&self) -> Option<Vec<String>> {
        let name = &self.path[self.first];
        let letters = |name: &str| name.replace(|letter: char| letter.is_ascii_digit(), "");
        let similar = nearest(name, self.siblings.iter().map(String::as_str))?;
        (letters(similar) != letters(name)).then(|| [&self.path[..self.first], &[similar.into()]].concat())
    }

    /// The part of it that is probably meant to be a declared key.
    fn in_place_of(&self, keys: &[String]) -> Option<&[String]> {
        if self.similar().is_some_and(|similar| similar == keys) {
            return Some(self.start());
        }
        (self.first..self.path.len()).map(|last| &self.path[..=last]).find(|part| is_moved(part, keys))
    }
}

impl ReleaseReplay<'_> {
    pub(super) fn dead_values(&self, effects: &Effects) -> Vec<PlacedFlaw> {
        let mut dead = Vec::new();
        dead_keys(&self.declared(), &[], &Vec::from_iter(&effects.of_values), &mut dead);
        dead.retain(|it| !matches!(&it.keys[..], [only] if FOR_A_PARENT.contains(&&**only) || only == "global"));
        let defaults = values::merged(&self.chart, []);
        let undeclared: Vec<_> = effects.of_values.iter().filter_map(|it| self.undeclared(it, &defaults)).collect();
        let dependencies: Vec<_> =
            self.chart.subcharts().iter().map(|view| (&view.name, values::merged(view, []))).collect();

        let mut found = Vec::new();
        for DeadKey { keys, spot, test } in &dead {
            let value = keys.join(".");
            if let Some((name, theirs)) = dependencies.iter().find(|(name, _)| **name == keys[0]) {
                if !is_declared(theirs, &keys[1..]) && keys.last().is_some_and(|last| last != "enabled") {
                    let is_nested_twice = matches!(&keys[1..], [again] if again == *name);
                    let meant = meant_in(theirs, &keys[1..]).map(|meant| format!("{name}.{meant}"));
                    let meant = meant.or_else(|| is_nested_twice.then(|| name.to_string()));
                    found.push(PlacedFlaw::new(Flaw::NotForDependency { value, meant }, spot));
                }
            } else if let Some(test) = test {
                found.push(PlacedFlaw::new(Flaw::OnlyTested { value }, test).with(Some(spot), "declared here"));
            } else if let Some((read, at)) = undeclared.iter().find_map(|it| Some((it.in_place_of(keys)?, it.spot))) {
                let flaw = Flaw::Misread { read: read.join("."), declared: value, is_declared_unread: true };
                found.push(PlacedFlaw::new(flaw, at).with(Some(spot), "declared here"));
            } else if let Some((name, _)) = dependencies.iter().find(|(name, theirs)| {
                let there = [&[name.to_string()], &keys[..]].concat();
                is_declared(theirs, keys) && effects.depend_on(&there) && !is_declared(&self.declared(), &there)
            }) {
                let meant = Some(format!("{name}.{value}"));
                found.push(PlacedFlaw::new(Flaw::NotForDependency { value, meant }, spot));
            } else {
                let named = effects.of_values.iter().find(|it| it.path.len() >= keys.len() && overlaps(it, keys));
                let named = named.and_then(|reading| self.own_spot(reading));
                let flaw = PlacedFlaw::new(Flaw::Unread { value }, spot);
                found.push(flaw.with(named, "read here, but nothing uses the result"));
            }
        }
        found.extend(self.misspelt(&undeclared, &dead));
        found
    }

    fn undeclared<'r>(&self, reading: &'r Reading, defaults: &Value) -> Option<Undeclared<'r>> {
        if reading.effect != Effect::Named || reading.path.iter().any(|step| step == ANY) {
            return None;
        }
        let mut map = defaults.clone();
        for (first, step) in reading.path.iter().enumerate() {
            let Some(child) = map.get(step) else {
                let siblings = map.entries().into_iter().map(|(key, _)| key).collect();
                return Some(Undeclared { path: &reading.path, first, siblings, spot: self.own_spot(reading)? });
            };
            map = child;
        }
        None
    }

    /// Names that are nearly those of keys which other lines do read. A chart also reads old names and optional ones,
    /// so a name counts only if it is read once, and is written nowhere else.
    fn misspelt(&self, undeclared: &[Undeclared<'_>], dead: &[DeadKey]) -> Vec<PlacedFlaw> {
        let documents = ["values.yaml", "values.schema.json", "README.md"].map(|name| self.chart.read(name));
        let has_word = |text: &str, word: &str| text.split(|it: char| !it.is_alphanumeric()).any(|it| it == word);
        let mut counts = FxHashMap::<_, usize>::default();
        undeclared.iter().for_each(|one| *counts.entry(one.start()).or_default() += 1);
        let mut found = Vec::new();
        for one in undeclared.iter().filter(|one| counts[one.start()] == 1) {
            let Some(similar) = one.similar().filter(|similar| dead.iter().all(|it| it.keys != *similar)) else {
                continue;
            };
            let Spot { source, span } = one.spot;
            let line = &source.text()[source.line_span(source.line_of(span.start)).range()];
            let is_documented = documents.iter().flatten().any(|it| has_word(it.text(), &one.path[one.first]));
            if !is_documented && !has_word(line, &similar[one.first]) {
                let (read, declared) = (one.start().join("."), similar.join("."));
                found.push(PlacedFlaw::new(Flaw::Misread { read, declared, is_declared_unread: false }, one.spot));
            }
        }
        found
    }
}

/// The key of a dependency's that is spelt like the last of `keys`, or that is the same without the first.
fn meant_in(defaults: &Value, keys: &[String]) -> Option<String> {
    let (last, way) = keys.split_last()?;
    let siblings = way.iter().fold(defaults.clone(), |map, key| map.at(key)).entries();
    let similar = nearest(last, siblings.iter().map(|(key, _)| &**key)).map(|it| [way, &[it.into()]].concat());
    let shallower = || (keys.len() > 1 && is_declared(defaults, &keys[1..])).then(|| keys[1..].to_vec());
    let deeper = || {
        let mut deeper = siblings.iter().filter(|(_, value)| value.get(last).is_some());
        let (only, None) = (deeper.next()?, deeper.next()) else { return None };
        Some([way, &[only.0.clone(), last.clone()]].concat())
    };
    similar.or_else(shallower).or_else(deeper).map(|keys| keys.join("."))
}
