//! What an expression may carry, in any branch.

use std::collections::{BTreeMap, BTreeSet};

/// The step that stands for every key of a map and every item of a list.
pub const ANY: &str = "*";

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Carried {
    /// The parts of the template's root that it may be. The root itself is the empty path.
    pub paths: BTreeSet<Vec<String>>,
    /// What a `dict` or a `list` has put into it.
    pub entries: BTreeMap<String, Carried>,
    /// Set if it is surely this constant.
    pub constant: Option<String>,
}

impl Carried {
    pub fn path(steps: &[&str]) -> Self {
        Self { paths: [steps.iter().map(|step| step.to_string()).collect()].into(), ..Self::default() }
    }

    pub fn constant(text: &str) -> Self {
        Self { constant: Some(text.into()), ..Self::default() }
    }

    pub fn any_of(all: &[Self]) -> Self {
        let mut joined = all.first().cloned().unwrap_or_default();
        all.iter().skip(1).for_each(|other| joined.join(other));
        joined
    }

    pub fn join(&mut self, other: &Self) {
        self.paths.extend(other.paths.iter().cloned());
        for (key, entry) in &other.entries {
            self.put(key, entry);
        }
        if self.constant != other.constant {
            self.constant = None;
        }
    }

    pub fn put(&mut self, key: &str, entry: &Self) {
        self.entries.entry(key.into()).and_modify(|old| old.join(entry)).or_insert_with(|| entry.clone());
    }

    /// The step that it takes when it is used as a key.
    pub fn as_key(&self) -> &str {
        self.constant.as_deref().unwrap_or(ANY)
    }

    pub fn below(&self, key: &str) -> Self {
        if key == "AsMap" {
            return self.clone();
        }
        let entries = self.entries.iter().filter(|(own, _)| key == ANY || *own == ANY || *own == key);
        let mut found = Self::any_of(&Vec::from_iter(entries.map(|(_, entry)| entry.clone())));
        if !self.paths.is_empty() {
            found.constant = None;
        }
        found.paths.extend(self.paths.iter().map(|path| [&path[..], &[key.into()]].concat()));
        // A root also travels in ways that are not followed here, such as a `set` in a helper.
        if key == "Values" && !self.entries.contains_key(key) && !self.paths.iter().any(|path| is_root(path)) {
            found.paths.insert(vec![key.into()]);
        }
        found
    }

    /// With those of its entries.
    pub fn all_paths(&self) -> Vec<&Vec<String>> {
        self.paths.iter().chain(self.entries.values().flat_map(Self::all_paths)).collect()
    }

    /// Without the roots, and without a `Values` that is handed on under that name.
    pub fn without_roots(&self) -> Self {
        let mut rest = Self::default();
        rest.paths.extend(self.paths.iter().filter(|path| !is_root(path)).cloned());
        for (key, entry) in &self.entries {
            let mut entry = entry.without_roots();
            entry.paths.retain(|path| key != "Values" || path[..] != ["Values"]);
            rest.entries.insert(key.clone(), entry);
        }
        rest
    }

    /// The parts of the cluster's version in it. Only these are followed through text.
    pub fn version(&self) -> Self {
        let paths = self.paths.iter().filter(|path| path.first().is_some_and(|first| first == "Capabilities"));
        Self { paths: paths.cloned().collect(), ..Self::default() }
    }

    pub fn weight(&self) -> usize {
        1 + self.paths.iter().map(|path| 1 + path.len() / 8).sum::<usize>()
            + self.entries.values().map(Self::weight).sum::<usize>()
    }
}

/// That of the chart or of a subchart.
fn is_root(path: &[String]) -> bool {
    path.chunks(2).all(|pair| pair.len() == 2 && pair[0] == "Subcharts")
}
