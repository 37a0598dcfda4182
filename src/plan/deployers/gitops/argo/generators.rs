//! The generators of an ApplicationSet, and how a matrix and a merge combine them.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::clusters::{ClusterGenerator, is_of_cluster};
use super::git::GitGenerator;
use super::parameters::{Basis, Parameters, Shaper, within_limit};
use super::template::{Filler, Syntax, for_want_of_clusters, merge};
use crate::kubernetes::selector;
use crate::plan::deployers::gitops::draft::{Followed, NotFollowed};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::rules::{PATH, SPEC};
use crate::plan::deployers::gitops::templates;
use crate::text::syntax::excerpt::quoted;
use crate::text::template::MissingKey;
use crate::text::yaml;

/// Argo CD takes a matrix or a merge within another, and no deeper.
const MAX_DEPTH: usize = 2;

pub struct Generators<'a> {
    pub shaper: Shaper<'a>,
    pub git: GitGenerator<'a>,
    pub clusters: ClusterGenerator<'a>,
}

impl Generators<'_> {
    pub fn parameters(&self, generator: &Field<'_>) -> Followed<Vec<Parameters>> {
        self.selected(generator, 0)
    }

    fn selected(&self, generator: &Field<'_>, depth: usize) -> Followed<Vec<Parameters>> {
        let known = |all: Vec<Value>| all.into_iter().map(Parameters::from).collect();
        let mut all = match generator.entries().into_iter().find(|(kind, _)| *kind != "selector") {
            Some(("list", list)) => known(self.list(&list)?),
            Some(("git", git)) => known(self.git.parameters(&git)?),
            Some(("clusters", clusters)) => self.clusters.parameters(&clusters)?,
            Some(("matrix", matrix)) if depth < MAX_DEPTH => self.matrix(&matrix, depth)?,
            Some(("merge", merge)) if depth < MAX_DEPTH => self.merge(&merge, depth)?,
            other => {
                let kind = other.map_or("empty", |(kind, _)| kind);
                return Err(NotFollowed::gap(
                    format!("an ApplicationSet's {kind} generator is not expanded"),
                    "only a running Argo CD knows what it gives; the folders that it deploys are checked on their own",
                ));
            }
        };
        if let Some(selector) = generator.at("selector").node {
            let selector_steps = selector.written().len() / 8;
            templates::spend(all.len() * selector_steps, generator, self.shaper.budget)?;
            let mut chosen = Vec::new();
            for parameters in all {
                let labels = self.shaper.flattened(&parameters.values, generator)?;
                if selector::matches_with(selector, |key| labels.get(key)?.as_str()) {
                    chosen.push(parameters);
                }
            }
            all = chosen;
        }
        within_limit(all.len(), generator)?;
        Ok(all)
    }

    fn list(&self, list: &Field<'_>) -> Followed<Vec<Value>> {
        let mut elements = Vec::new();
        for element in list.at("elements").items() {
            let entries = element.entries().into_iter();
            let mut values =
                entries.flat_map(|entry| if entry.0 == "values" { entry.1.entries() } else { vec![entry] });
            let is_text = |value: &Field<'_>| value.node.and_then(yaml::Node::as_str).is_some();
            if let Some((_, value)) = values.find(|(_, value)| self.shaper.syntax == Syntax::Flat && !is_text(value)) {
                let fault = value.fault(&SPEC, "without goTemplate, the values of a list's element must be strings");
                return Err(fault.help("put it in quotes").into());
            }
            elements.extend(Some(self.shaper.shaped(element.json(), list)?).filter(Value::is_object));
        }
        let text = list.at("elementsYaml");
        let more =
            yaml::parse_str(text.text()).map_err(|error| text.fault(&SPEC, format!("it is not YAML: {error}")))?;
        for element in more.root().items().filter(|element| element.is_map()) {
            elements.push(templates::paid_for(element.to_json(), &text, self.shaper.budget)?);
        }
        Ok(elements)
    }

    fn matrix(&self, matrix: &Field<'_>, depth: usize) -> Followed<Vec<Parameters>> {
        let [first, second] = &matrix.at("generators").items()[..] else {
            let fault = matrix.at("generators").fault(&SPEC, "a matrix must have exactly two generators");
            return Err(fault.help("to combine three, make one of the two a matrix").into());
        };
        let (mut pairs, mut gap) = (Vec::new(), None);
        for outer in self.selected(first, depth + 1)? {
            let inners = match self.second_of_matrix(second, &outer, depth) {
                // Another stand-in may get further.
                Err(stop @ NotFollowed::Gap(_)) if outer.basis != Basis::Known => {
                    gap = Some(stop);
                    continue;
                }
                inners => inners?,
            };
            for mut inner in inners {
                inner.basis = inner.basis.max(outer.basis);
                if let Some(key) = clash(&outer.values, &inner.values)
                    && self.shaper.syntax == Syntax::Flat
                {
                    let fault = second.fault(&SPEC, format!("both generators give {}, with other values", quoted(key)));
                    return Err(fault
                        .help("rename one of the two, as `pathParamPrefix` does, or use goTemplate")
                        .into());
                }
                merge(&mut inner.values, templates::paid_for(outer.values.clone(), matrix, self.shaper.budget)?);
                pairs.push(inner);
            }
            within_limit(pairs.len(), matrix)?;
        }
        match gap {
            Some(gap) if pairs.is_empty() => Err(gap),
            _ => Ok(pairs),
        }
    }

    fn second_of_matrix(&self, second: &Field<'_>, outer: &Parameters, depth: usize) -> Followed<Vec<Parameters>> {
        let filled = templates::paid_for(self.filled(second, outer)?, second, self.shaper.budget)?;
        let filled = yaml::parse_str(&filled.to_string()).map_err(|error| second.fault(&SPEC, error.message))?;
        match self.selected(&Field { node: Some(filled.root()), ..second.clone() }, depth + 1) {
            // A revision may be named after the cluster.
            Err(NotFollowed::Fault(fault)) if fault.rule == &PATH && outer.basis != Basis::Known => {
                Err(for_want_of_clusters())
            }
            inners => inners,
        }
    }

    /// The second generator of a matrix may use the parameters of the first. Its `values` may also use its own.
    fn filled(&self, generator: &Field<'_>, outer: &Parameters) -> Followed<Value> {
        let Shaper { syntax, budget, .. } = self.shaper;
        let strict = if syntax == Syntax::Flat { Syntax::Flat } else { Syntax::Go(MissingKey::Error) };
        let (filler, strict_filler) =
            (self.shaper.filler(&outer.values, outer.basis), Filler::new(&outer.values, strict, budget));
        let mut filled = templates::paid_for(generator.json(), generator, budget)?;
        for (kind, settings) in generator.entries() {
            for (key, setting) in settings.entries() {
                match key {
                    "generators" => {
                        let inner = setting.items().into_iter().map(|inner| self.filled(&inner, outer));
                        filled[kind][key] = inner.collect::<Followed<_>>()?;
                    }
                    "values" => {
                        for (name, value) in setting.entries() {
                            filled[kind][key][name] = strict_filler.fill(&value).unwrap_or_else(|_| value.json());
                        }
                    }
                    _ => filled[kind][key] = filler.fill(&setting)?,
                }
            }
        }
        Ok(filled)
    }

    /// The parameters of the first generator, each overridden by those of the others that agree in `mergeKeys`.
    fn merge(&self, settings: &Field<'_>, depth: usize) -> Followed<Vec<Parameters>> {
        let (generators, keys) = (settings.at("generators").items(), settings.at("mergeKeys").items());
        let keys: Vec<_> = keys.iter().map(Field::text).collect();
        if generators.len() < 2 || keys.is_empty() {
            return Err(settings.fault(&SPEC, "a merge needs `mergeKeys`, and two generators or more").on_key().into());
        }
        let key_of = |values: &Value| Value::from_iter(keys.iter().map(|&key| values[key].clone())).to_string();
        let mut lists = Vec::new();
        for generator in &generators {
            let list = self.selected(generator, depth + 1)?;
            let mut seen = FxHashSet::default();
            for parameters in list.iter().filter(|parameters| parameters.basis == Basis::Known) {
                if !seen.insert(key_of(&parameters.values)) {
                    let fault = generator.fault(&SPEC, "two of its sets of parameters agree in all `mergeKeys`");
                    return Err(fault.help("add a key that tells them apart; a nested one does not count").into());
                }
            }
            lists.push(list);
        }
        let mut merged = lists.remove(0);
        let (overrides, guessed): (Vec<_>, Vec<_>) =
            lists.into_iter().flatten().partition(|it| it.basis == Basis::Known);
        merged.extend(self.named_stand_ins(&merged, &overrides, &keys, settings)?);
        // A real cluster may match the selector of a later generator or not, so a stand-in is checked both ways.
        for position in 0..merged.len() {
            templates::spend(guessed.len(), settings, self.shaper.budget)?;
            for overriding in guessed.iter().filter(|it| it.basis == Basis::StandIn) {
                let mut both = merged[position].clone();
                if both.basis == Basis::StandIn && key_of(&both.values) == key_of(&overriding.values) {
                    merge(
                        &mut both.values,
                        templates::paid_for(overriding.values.clone(), settings, self.shaper.budget)?,
                    );
                    merged.push(both);
                }
            }
        }

        let mut by_key = FxHashMap::<_, Vec<_>>::default();
        for overriding in &overrides {
            by_key.entry(key_of(&overriding.values)).or_default().push(&overriding.values);
        }
        for parameters in &mut merged {
            for &overriding in by_key.get(&key_of(&parameters.values)).into_iter().flatten() {
                merge(&mut parameters.values, templates::paid_for(overriding.clone(), settings, self.shaper.budget)?);
            }
        }
        Ok(merged)
    }

    /// Where the clusters are not known, the overrides of a merge name some that there may be.
    fn named_stand_ins(
        &self,
        base: &[Parameters],
        overrides: &[Parameters],
        keys: &[&str],
        settings: &Field<'_>,
    ) -> Followed<Vec<Parameters>> {
        let mut named = Vec::new();
        for stand_in in base.iter().filter(|parameters| parameters.basis == Basis::StandIn) {
            templates::spend(overrides.len() * keys.len(), settings, self.shaper.budget)?;
            for Parameters { values: overriding, .. } in overrides {
                if keys.iter().all(|&key| is_of_cluster(key) || stand_in.values[key] == overriding[key]) {
                    let mut values = templates::paid_for(stand_in.values.clone(), settings, self.shaper.budget)?;
                    keys.iter().for_each(|&key| values[key] = overriding[key].clone());
                    named.push(Parameters { values, basis: Basis::Named });
                }
            }
        }
        Ok(named)
    }
}

/// Whether a generator of this kind is among those of `parent`, at any depth.
pub fn has_one(kind: &str, parent: &Field<'_>) -> bool {
    let is_one =
        |it: &Field<'_>| it.at(kind).is_set() || has_one(kind, &it.at("matrix")) || has_one(kind, &it.at("merge"));
    parent.at("generators").items().iter().any(is_one)
}

fn clash<'a>(outer: &'a Value, inner: &Value) -> Option<&'a str> {
    let differs = |(key, value): &(&String, &Value)| inner.get(key).is_some_and(|other| other != *value);
    outer.as_object()?.iter().find(differs).map(|(key, _)| key.as_str())
}
