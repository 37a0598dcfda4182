//! The values of an environment, which templates read as `.Values`.

use std::collections::BTreeSet;
use std::path::Path;

use super::functions::Templates;
use super::secrets;
use super::values::{Layer, ValuesList, may_lack_files};
use crate::plan::deployers::evaluation::{Evaluated, Merge, merged};
use crate::text::trace::{Text, Value};

#[derive(Clone)]
pub struct Environment {
    pub name: Text,
    pub kube_context: Value,
    values: Value,
    /// From the `values` at the top of a helmfile.
    defaults: Value,
    /// What the including helmfile gives. It wins over all else.
    overrides: Value,
    /// Some of its values are unknown, so it may have any key.
    pub is_open: bool,
    /// What its `secrets` files hold without encryption.
    pub secrets: Vec<String>,
}

impl Environment {
    pub fn new(name: Text) -> Self {
        let empty = Value::empty_map;
        Self {
            name,
            kube_context: "".into(),
            values: empty(),
            defaults: empty(),
            overrides: empty(),
            is_open: false,
            secrets: Vec::new(),
        }
    }

    pub fn all_values(&self) -> Value {
        merged(&self.defaults, &self.own_values(), Merge::ReplaceUnlessNull)
    }

    fn own_values(&self) -> Value {
        merged(&self.values, &self.overrides, Merge::ReplaceUnlessNull)
    }

    /// What a template is given. A template may change it, so it is a copy.
    pub fn dot(&self) -> Value {
        let copy = |values: Value| values.deep_copy().with_paths(&["Values".into()]);
        let environment = Value::map([
            ("Name", self.name.clone().into()),
            ("KubeContext", self.kube_context.clone()),
            ("Values", copy(self.own_values())),
            ("Defaults", copy(self.defaults.clone())),
        ]);
        let values = copy(self.all_values());
        Value::map([("Environment", environment), ("StateValues", values.clone()), ("Values", values)])
    }

    /// The path of each key that has a value, from `Values` on.
    pub fn keys(&self) -> BTreeSet<Vec<String>> {
        let (mut keys, mut pending) = (BTreeSet::new(), vec![(vec!["Values".to_owned()], self.all_values())]);
        while let Some((path, map)) = pending.pop() {
            for (key, value) in map.entries().into_iter().filter(|(_, value)| !value.is_unset()) {
                let path = [&path[..], &[key]].concat();
                keys.insert(path.clone());
                pending.push((path, value));
            }
        }
        keys
    }

    /// With what one part of a helmfile adds to it.
    pub fn with_part(&self, part: &Value, folder: &Path, templates: &Templates<'_>) -> Evaluated<Self> {
        let own = part.at("environments").at(self.name.as_str());
        let (dot, hooks) = (self.dot(), part.at("hooks").items());
        let list =
            ValuesList { templates, folder, dot: &dot, may_lack_files: may_lack_files(&[&own, part]), hooks: &hooks };
        let mut next = self.clone();
        let mut layers = Vec::new();
        let entries = own.at("values").items();
        // An environment may be out of use, or keep its files elsewhere. One that lacks only some of its own is broken.
        let is_shared = |entry: &&Value| {
            let mut others =
                part.at("environments").entries().into_iter().filter(|(name, _)| name != self.name.as_str());
            others.any(|(_, other)| other.at("values").items().contains(entry))
        };
        let is_absent = |entry: &Value| templates.evaluation.matches(folder, entry.as_str()).is_empty();
        for entry in &entries {
            match list.layers(entry) {
                Err(stop) if !is_shared(&entry) && entries.iter().filter(|it| !is_shared(it)).all(is_absent) => {
                    return Err(stop.uncertain());
                }
                found => layers.extend(found?),
            }
        }
        if own.at("mergeStrategy").as_str() == "fallback" {
            layers.reverse();
        }
        for entry in own.at("secrets").items() {
            for layer in list.secret_layers(&entry)? {
                next.secrets.extend(secrets::readable(&list.map_of(&layer)?.unwrap_or_default(), templates.evaluation));
                layers.push(layer);
            }
        }
        let values = next.merge(&layers, &list)?;
        next.values = merged(&self.values, &values, Merge::ReplaceUnlessNull);
        let defaults = next.read(&part.at("values"), &ValuesList { may_lack_files: false, ..list })?;
        next.defaults = merged(&self.defaults, &defaults, Merge::Replace);
        if !self.kube_context.is_true() && own.at("kubeContext").is_true() {
            next.kube_context = own.at("kubeContext");
        }
        Ok(next)
    }

    /// For a helmfile that this one includes by an entry of `helmfiles`.
    pub fn for_nested(&self, entry: &Value, folder: &Path, templates: &Templates<'_>) -> Evaluated<Self> {
        let fresh = Self::new(self.name.clone());
        let list = ValuesList { templates, folder, dot: &fresh.dot(), may_lack_files: false, hooks: &[] };
        let inherits = entry.at("inherits").items().contains(&"environments".into());
        let mut nested = if inherits { self.clone() } else { fresh };
        // `toYaml .Values` hands on only the keys that are known.
        nested.is_open |= self.is_open && entry.at("values").is_true();
        nested.secrets.clone_from(&self.secrets);
        let given = nested.read(&entry.at("values"), &list)?;
        nested.overrides = merged(&nested.overrides, &given, Merge::ReplaceUnlessNull);
        Ok(nested)
    }

    fn read(&mut self, entries: &Value, list: &ValuesList<'_>) -> Evaluated<Value> {
        let mut layers = Vec::new();
        for entry in entries.items() {
            layers.extend(list.layers(&entry)?);
        }
        self.merge(&layers, list)
    }

    fn merge(&mut self, layers: &[Layer], list: &ValuesList<'_>) -> Evaluated<Value> {
        let mut values = Value::empty_map();
        for layer in layers {
            match list.map_of(layer)? {
                Some(upper) => values = merged(&values, &upper, Merge::Replace),
                None => self.is_open = true,
            }
        }
        Ok(values)
    }
}
