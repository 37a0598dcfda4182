//! Finds the field behind a denial that names none, by asking the policy again without parts of the object.

use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use serde_json::Value as Json;

use crate::checks::policy::engine::{Denial, Policy, Request};
use crate::text::budget::Budget;
use crate::text::path::{FieldPath, Step};

/// How often one policy is asked again about one object. All these evaluations share one budget.
const MAX_TRIALS: usize = 200;
/// How many other values are tried in one field.
const MAX_REMEDIES: usize = 6;

pub struct Blame<'a, 'r> {
    policy: &'a dyn Policy,
    request: &'a Request<'r>,
    budget: Rc<Budget>,
    trials: Cell<usize>,
}

struct Search<'a, 'r> {
    blame: &'a Blame<'a, 'r>,
    denial: &'a Denial,
    /// The words of the check. Only a key among them is tried.
    words: FxHashSet<&'a str>,
}

impl<'a, 'r> Blame<'a, 'r> {
    pub fn new(policy: &'a dyn Policy, request: &'a Request<'r>, budget: Rc<Budget>) -> Self {
        Self { policy, request, budget, trials: Cell::new(0) }
    }

    /// The deepest field without which the denial goes away. If there is none, something is missing.
    pub fn field_of(&self, denial: &Denial) -> FieldPath {
        let search = Search { blame: self, denial, words: words(&denial.demand).collect() };
        let found = FieldPath(search.below(&self.request.admitted_object, ""));
        let named = named_field(&denial.demand, &found);
        let path = named.unwrap_or(found);
        // The server's defaults and a controller's additions are in no file.
        let written = self.request.written.node().map_or(0, |root| root.nearest(path.steps()).1);
        FieldPath(path.0.into_iter().take(written + 1).collect())
    }

    /// Whether the denial goes away if an absent field gets a value that no policy names.
    pub fn accepts_any_value(&self, denial: &Denial, field: &FieldPath) -> bool {
        let mut object = self.request.admitted_object.clone();
        let spot = field.steps().iter().try_fold(&mut object, |value, step| match step {
            Step::Key(key) => (value.is_null() || value.is_object()).then(|| &mut value[key]),
            Step::Index(index) => value.get_mut(index),
        });
        let Some(spot) = spot else { return false };
        *spot = "any-value".into();
        Search { blame: self, denial, words: FxHashSet::default() }.denies(object) == Some(false)
    }
}

impl Search<'_, '_> {
    /// `None` if that cannot be told any more.
    fn denies(&self, object: Json) -> Option<bool> {
        let Blame { policy, request, budget, trials } = self.blame;
        trials.set(trials.get() + 1);
        if trials.get() > MAX_TRIALS {
            return None;
        }
        let verdict = policy.judge(&request.with_content(object), budget);
        budget.check().ok()?;
        Some(verdict.denials.iter().any(|it| it.check == self.denial.check && it.is_failure == self.denial.is_failure))
    }

    /// The steps from the value at a JSON pointer to the field at fault.
    fn below(&self, object: &Json, pointer: &str) -> Vec<Step> {
        match object.pointer(pointer) {
            Some(Json::Array(items)) => self.in_list(object, pointer, items),
            Some(Json::Object(entries)) => self.in_map(object, pointer, entries.keys()),
            _ => Vec::new(),
        }
    }

    /// The first item that is denied when it is alone in the list.
    fn in_list(&self, object: &Json, pointer: &str, items: &[Json]) -> Vec<Step> {
        for (index, item) in items.iter().enumerate() {
            let reduced = changed(object, pointer, |list| *list = Json::Array(vec![item.clone()]));
            let is_denied = if items.len() == 1 { Some(true) } else { self.denies(reduced.clone()) };
            match is_denied {
                Some(true) => {
                    return [vec![Step::Index(index)], self.below(&reduced, &format!("{pointer}/0"))].concat();
                }
                Some(false) => {}
                None => break,
            }
        }
        Vec::new()
    }

    fn in_map<'k>(&self, object: &Json, pointer: &str, keys: impl Iterator<Item = &'k String>) -> Vec<Step> {
        let has_free_keys = ["/labels", "/annotations", "/data"].iter().any(|name| pointer.ends_with(name));
        // Messages quote the names of objects and containers, and so go away with them.
        let is_named_thing =
            pointer == "/metadata" || pointer.ends_with("ontainers/0") || pointer.ends_with("volumes/0");
        let mut best = Vec::new();
        for key in keys {
            let is_identity = match key.as_str() {
                "apiVersion" | "kind" => pointer.is_empty(),
                "name" | "namespace" => is_named_thing,
                _ => false,
            };
            let is_named = words(key).all(|word| self.words.contains(word));
            if is_identity || !(has_free_keys || is_named) {
                continue;
            }
            let without = changed(object, pointer, |map| _ = map.as_object_mut().map(|map| map.remove(key)));
            let Some(is_still_denied) = self.denies(without) else { break };
            let inner = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
            // A check that asks for a value denies both a wrong one and none.
            let is_wrong = is_still_denied && is_named && self.has_remedy(object, &inner);
            let is_searched = !is_still_denied || object.pointer(&inner).is_some_and(Json::is_object);
            let deeper = if is_searched { self.below(object, &inner) } else { Vec::new() };
            if is_still_denied && !is_wrong && deeper.is_empty() {
                continue;
            }
            let is_only_identity = key == "metadata" && deeper.is_empty();
            // Of equally deep fields the last one counts, which puts `spec` before `metadata`.
            let is_better = best.is_empty() || (key != "name" && deeper.len() + 1 >= best.len());
            if is_better && !is_only_identity {
                best = [vec![Step::Key(key.clone())], deeper].concat();
            }
        }
        best
    }

    /// Whether the denial goes away with another value: the opposite, or one that the check or its parameters name.
    fn has_remedy(&self, object: &Json, pointer: &str) -> bool {
        let demand = &self.denial.demand;
        let values: Vec<Json> = match object.pointer(pointer) {
            Some(Json::Bool(is_set)) => vec![(!is_set).into()],
            Some(Json::Number(_)) => {
                words(demand).filter_map(|word| word.parse::<u32>().ok()).map(Json::from).collect()
            }
            Some(Json::String(_)) => quoted_values(demand).map(Json::from).collect(),
            _ => Vec::new(),
        };
        // The parameters come last.
        let mut latest = values.into_iter().rev().take(MAX_REMEDIES);
        latest.any(|value| self.denies(changed(object, pointer, |old| *old = value)) == Some(false))
    }
}

fn changed(object: &Json, pointer: &str, change: impl FnOnce(&mut Json)) -> Json {
    let mut copy = object.clone();
    if let Some(value) = copy.pointer_mut(pointer) {
        change(value);
    }
    copy
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric())
}

/// The single words between quotes, but for the keys of JSON.
fn quoted_values(text: &str) -> impl Iterator<Item = &str> {
    let parts = || text.split(['"', '\'']);
    let quoted = parts().skip(1).zip(parts().skip(2)).step_by(2);
    quoted.filter(|(inner, after)| !inner.is_empty() && !inner.contains(' ') && !after.starts_with(':')).map(|it| it.0)
}

/// The field below `known` that a check names, as in `object.metadata.labels`, unless it names several.
fn named_field(demand: &str, known: &FieldPath) -> Option<FieldPath> {
    let mut paths = Vec::new();
    for rest in demand.split("bject.").skip(1) {
        let end = rest.find(|it: char| !it.is_ascii_alphanumeric() && !".?_".contains(it)).unwrap_or(rest.len());
        let mut keys: Vec<_> = rest[..end].split(['.', '?']).filter(|key| !key.is_empty()).collect();
        if rest[end..].starts_with('(') {
            keys.pop();
        }
        if !matches!(keys[..], [] | ["kind" | "apiVersion"] | ["metadata"] | ["metadata", "name" | "namespace"]) {
            paths.push(FieldPath::of(&keys));
        }
    }
    paths.retain(|path| path.starts_with(known));
    let longest = paths.iter().max_by_key(|path| path.steps().len())?;
    paths.iter().all(|path| longest.starts_with(path)).then(|| longest.clone())
}
