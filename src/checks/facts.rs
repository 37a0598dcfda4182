//! What a run keeps of an object for the checks across objects: hashes, which tell whom to read again.
//! A collision can hide a finding but never make one, since each is confirmed on the objects themselves.

use std::hash::BuildHasher;

use super::links::{self, Kind, Part, Selection};
use crate::kubernetes::workload::written_text;
use crate::model::Object;
use crate::yaml::Node;

/// The label of a Namespace that sets its Pod Security level.
pub const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

pub type Hash = std::num::NonZeroU32;

pub fn hash(value: impl std::hash::Hash) -> Hash {
    let bits = rustc_hash::FxBuildHasher.hash_one(value);
    Hash::new((bits >> 32) as u32 ^ bits as u32).unwrap_or(Hash::MIN)
}

/// A namespace of `None` is the object's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    /// Selectors of this kind can select it.
    Selectable(Kind),
    Label(Hash, Hash),
    Offers(Hash),
    Creates(Kind, Hash),
    Wants {
        kind: Kind,
        namespace: Option<Hash>,
        name: Hash,
        part: Option<Hash>,
    },
    Selector {
        kind: Kind,
        namespace: Option<Hash>,
    },
    Selects(Hash, Hash),
    NeedsPort(Hash),
    /// It may use a variable that only an `envFrom` source can define.
    MayUseSources,
    EnforcesPodSecurity,
}

/// Sorted.
#[derive(Debug, Default)]
pub struct Facts(Box<[Fact]>);

impl Facts {
    pub fn of(object: &Object) -> Self {
        let mut facts = Vec::with_capacity(32);
        if let Some((kind, labels)) = links::labels(object) {
            facts.push(Fact::Selectable(kind));
            let pairs = labels.into_iter().flat_map(Node::entries);
            facts.extend(pairs.map(|(key, value)| Fact::Label(hash(key), hash(value.as_str().unwrap_or_default()))));
        }
        links::parts(object, |part| facts.push(Fact::Offers(hash(part))));
        links::creations(object, |kind, name| facts.push(Fact::Creates(kind, hash(name))));
        links::references(object, &mut |reference| {
            let (kind, name) = (reference.kind, hash(reference.name.as_str().unwrap_or_default()));
            let part = reference.part.and_then(Part::of).map(hash);
            facts.push(Fact::Wants { kind, namespace: reference.namespace.map(hash), name, part });
        });
        if let Some(selection) = Selection::of(object) {
            facts.push(Fact::Selector { kind: selection.kind, namespace: selection.namespace.map(hash) });
            facts.extend(selection.pairs().map(|(key, value)| Fact::Selects(hash(key), hash(value))));
            facts.extend(selection.named_ports().filter_map(Part::of).map(|port| Fact::NeedsPort(hash(port))));
        }
        if object.root().get("spec").is_some()
            && written_text(object).is_none_or(|text| text.contains("$(") && text.contains("envFrom"))
        {
            facts.push(Fact::MayUseSources);
        }
        if object.kind() == "Namespace" && object.root().dig(&["metadata", "labels", ENFORCE]).is_some() {
            facts.push(Fact::EnforcesPodSecurity);
        }
        facts.sort_unstable();
        facts.dedup();
        Self(facts[..].into())
    }

    pub fn iter(&self) -> impl Iterator<Item = Fact> + Clone {
        self.0.iter().copied()
    }

    pub fn has(&self, fact: Fact) -> bool {
        self.0.binary_search(&fact).is_ok()
    }

    /// Whether it has the key or port, or may be given it: an object with none is there to be filled.
    pub fn may_offer(&self, part: Hash) -> bool {
        let first = self.0.partition_point(|fact| *fact < Fact::Offers(Hash::MIN));
        self.has(Fact::Offers(part)) || !matches!(self.0.get(first), Some(Fact::Offers(_)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fact_stays_small() {
        assert_eq!(size_of::<super::Fact>(), 16);
    }
}
