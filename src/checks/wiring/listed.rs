//! Objects that many checks read, loaded once and indexed.

use std::sync::OnceLock;

use super::hosts;
use crate::checks::facts::Hash;
use crate::checks::links;
use crate::checks::lookup::{Lookup, Selectors};
use crate::common::model::{Object, ObjectId};
use crate::kubernetes::selector;
use crate::text::yaml::Node;

pub type Neighbour = (ObjectId, Object);

/// Objects of one kind.
pub struct Listed {
    pub all: Vec<Neighbour>,
    by_key: OnceLock<Lookup>,
    by_selector: OnceLock<Selectors>,
}

impl Listed {
    pub fn new(all: Vec<Neighbour>) -> Self {
        Self { all, by_key: OnceLock::new(), by_selector: OnceLock::new() }
    }

    /// Those that may have one of the keys. `keys_of` must be the same in every call for a kind.
    pub fn with_any(
        &self,
        keys: impl IntoIterator<Item = Hash>,
        keys_of: impl Fn(&Neighbour) -> Vec<Hash>,
    ) -> Vec<&Neighbour> {
        let by_key = self.by_key.get_or_init(|| Lookup::new(self.all.iter().map(keys_of)));
        by_key.any_of(keys).into_iter().map(|position| &self.all[position]).collect()
    }

    /// At least those with a host that overlaps this one.
    pub fn for_host(&self, host: &str, keys_of: impl Fn(&Neighbour) -> Vec<Hash>) -> Vec<&Neighbour> {
        hosts::wider_keys(host).map_or_else(|| self.all.iter().collect(), |keys| self.with_any(keys, keys_of))
    }

    /// The positions of those that select the pods of a workload, in groups that have the same selector.
    pub fn selecting(&self, workload: &Object) -> Vec<&[usize]> {
        let by_selector =
            self.by_selector.get_or_init(|| Selectors::new(self.all.iter().map(|it| pod_selector(&it.1))));
        let labels = links::labels(workload).and_then(|(_, labels)| labels);
        let mut groups = by_selector.for_labels(selector::pairs(labels));
        groups.retain(|group| pod_selector(&self.all[group[0]].1).is_none_or(|it| selector::matches(it, labels)));
        groups
    }
}

/// Of a NetworkPolicy or a PodDisruptionBudget.
pub fn pod_selector(object: &Object) -> Option<Node<'_>> {
    object.root().dig(&["spec", if object.kind() == "NetworkPolicy" { "podSelector" } else { "selector" }])
}
