//! Finds the few items of a list that a check must look at, so that N objects are not compared with N others.

use rustc_hash::FxHashMap;

use super::facts::{Hash, hash};
use super::index::run_of;
use crate::kubernetes::selector;
use crate::text::yaml::Node;

/// The positions in a list, by hashed keys. Since hashes collide, the caller still tests each item that it gets.
#[derive(Default)]
pub struct Lookup(Vec<(Hash, u32)>);

impl Lookup {
    /// `keys` has the keys of each item.
    pub fn new<K: IntoIterator<Item = Hash>>(keys: impl IntoIterator<Item = K>) -> Self {
        let mut entries = Vec::new();
        for (position, keys) in (0..).zip(keys) {
            entries.extend(keys.into_iter().map(|key| (key, position)));
        }
        entries.sort_unstable();
        entries.dedup();
        Self(entries)
    }

    /// In the order of the list.
    pub fn get(&self, key: Hash) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator + Clone + use<'_> {
        run_of(&self.0, |entry| entry.0, key).iter().map(|entry| entry.1 as usize)
    }

    /// The items with any of the keys, in the order of the list.
    pub fn any_of(&self, keys: impl IntoIterator<Item = Hash>) -> Vec<usize> {
        let mut found: Vec<_> = keys.into_iter().flat_map(|key| self.get(key)).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// A list of policies or exceptions, by the namespaces that they are for.
pub struct ByNamespace {
    count: usize,
    lookup: Lookup,
}

impl ByNamespace {
    /// `namespaces` has the names or patterns of each item. An item without any is for all.
    pub fn new<'a>(namespaces: impl ExactSizeIterator<Item = Vec<&'a str>>) -> Self {
        let keys = |names: Vec<&str>| {
            let is_open = names.is_empty() || names.iter().any(|name| name.contains(['*', '?']));
            if is_open { vec![hash("")] } else { names.into_iter().map(hash).collect() }
        };
        Self { count: namespaces.len(), lookup: Lookup::new(namespaces.map(keys)) }
    }

    /// In the order of the list. Without a namespace, that is all of them.
    pub fn get(&self, namespace: &str) -> Vec<usize> {
        if namespace.is_empty() { (0..self.count).collect() } else { self.lookup.any_of([namespace, ""].map(hash)) }
    }
}

/// A list of label selectors, by the labels that they need.
pub struct Selectors {
    /// The positions of selectors that are the same.
    groups: Vec<Vec<usize>>,
    /// The groups, each under its rarest demand.
    by_label: Lookup,
}

impl Selectors {
    /// `None` selects everything.
    pub fn new<'a>(selectors: impl IntoIterator<Item = Option<Node<'a>>>) -> Self {
        let (mut groups, mut demands, mut known) = (Vec::<Vec<_>>::new(), Vec::new(), FxHashMap::default());
        for (position, selector) in selectors.into_iter().enumerate() {
            let group = *known.entry(selector.map(|it| it.to_json().to_string())).or_insert(groups.len());
            if group == groups.len() {
                groups.push(Vec::new());
                let hashed = |(key, values): (&str, Vec<&str>)| Vec::from_iter(values.iter().map(|it| hash((key, it))));
                demands.push(Vec::from_iter(selector.into_iter().flat_map(selector::demands).map(hashed)));
            }
            groups[group].push(position);
        }
        let all = Lookup::new(demands.iter().map(|demands| demands.concat()));
        let rarest = demands.into_iter().map(|demands| {
            let count = |labels: &Vec<Hash>| labels.iter().map(|&label| all.get(label).len()).sum::<usize>();
            demands.into_iter().min_by_key(count).unwrap_or_else(|| vec![hash(())])
        });
        Self { groups, by_label: Lookup::new(rarest) }
    }

    /// The selectors that may select these labels, in groups of equal ones.
    pub fn for_labels<'a>(&self, labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<&[usize]> {
        let groups = self.by_label.any_of(labels.into_iter().map(hash).chain([hash(())]));
        groups.into_iter().map(|group| &self.groups[group][..]).collect()
    }
}

/// A list of texts, by their words.
pub struct Texts {
    all: Vec<String>,
    by_word: Lookup,
}

impl Texts {
    pub fn new(all: Vec<String>) -> Self {
        Self { by_word: Lookup::new(all.iter().map(|text| words(text).map(hash))), all }
    }

    /// In the order of the list: those that have the name, with no letter or digit right before or after it.
    pub fn with(&self, name: &str) -> impl Iterator<Item = usize> {
        let rarest = words(name).map(|word| self.by_word.get(hash(word))).min_by_key(ExactSizeIterator::len);
        let has_it = move |text: &str| {
            let is_whole =
                |at: usize| !text[..at].ends_with(is_letter) && !text[at + name.len()..].starts_with(is_letter);
            text.match_indices(name).any(|(at, _)| is_whole(at))
        };
        rarest.into_iter().flatten().filter(move |&position| has_it(&self.all[position]))
    }
}

fn is_letter(character: char) -> bool {
    character.is_ascii_alphanumeric()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_letter(it)).filter(|word| !word.is_empty())
}
