//! The objects of one collection that a reference may have been meant for.

use std::sync::OnceLock;

use super::usage::Usage;
use super::wanted::Wanted;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::index::{Collection, Row};
use crate::checks::links::{self, Part};
use crate::checks::lookup::Lookup;
use crate::checks::similar::SimilarNames;
use crate::common::model::SAMPLE_PREFIX;
use crate::text::syntax::likeness::{shares_word, without_hash, words};

pub struct Candidate {
    pub row: Row,
    pub name: String,
    /// The keys that a controller gives it, where its resource states them.
    pub keys: Vec<Hash>,
}

#[derive(Default)]
pub struct Candidates {
    pub all: Vec<Candidate>,
    pub has_unfilled_name: bool,
    names: SimilarNames,
    /// Those that no reference names, by their words and their parts.
    unnamed: OnceLock<Lookup>,
}

/// Whether a later step fills in a part of the name.
pub fn is_unfilled(name: &str) -> bool {
    name.contains(['$', '{']) || name.contains(SAMPLE_PREFIX)
}

impl Candidates {
    pub fn read(cluster: &Cluster<'_>, collection: Collection, kind: &str) -> Self {
        let mut all = Vec::new();
        for &row in cluster.index.rows_in(collection) {
            if !row.is_derived {
                all.push(Candidate { row, name: cluster.index.identity(row.object).name().into(), keys: Vec::new() });
            } else if matches!(kind, "Secret" | "ConfigMap")
                && let Some(maker) = cluster.store.load(row.object)
            {
                links::creations(&maker, cluster.settings, |made, name, _| {
                    if made.name() == kind && hash(name) == row.name {
                        let keys = links::produced_keys(&maker, made, name, cluster.settings).unwrap_or_default();
                        let keys = keys.into_iter().map(|key| hash(Part::Name(key))).collect();
                        all.push(Candidate { row, name: name.into(), keys });
                    }
                });
            }
        }
        all.dedup_by(|one, other| one.name == other.name);
        let names = SimilarNames::new(all.iter().map(|it| &*it.name));
        Self { has_unfilled_name: all.iter().any(|it| is_unfilled(&it.name)), all, names, unnamed: OnceLock::new() }
    }

    /// At least those whose name is like `name`, or is `name` with a prefix and a suffix of `own_name`.
    pub fn like(&self, name: &str, own_name: &str) -> impl Iterator<Item = &Candidate> {
        let own_name = &format!("{}-", without_hash(own_name).unwrap_or(own_name));
        let dashes = || own_name.match_indices('-').map(|(at, _)| at);
        let prefixes = dashes().map(|at| &own_name[..=at]).chain([""]);
        let renamed = prefixes
            .flat_map(|prefix| dashes().map(move |at| format!("{prefix}{name}{}", &own_name[at..own_name.len() - 1])));
        self.names.like(name, renamed).into_iter().map(|position| &self.all[position])
    }

    /// At least the unused ones that share a word with the name, or have the part. One may come up twice.
    pub fn unused_like(
        &self,
        wanted: &Wanted<'_>,
        cluster: &Cluster<'_>,
        usage: &Usage<'_>,
    ) -> impl Iterator<Item = &Candidate> {
        let keys = |Candidate { row, name, .. }: &Candidate| {
            let mut keys = Vec::new();
            if !usage.is_named(row, false) || cluster.index.identity(row.object).kind() == "ServiceAccount" {
                keys.extend(words(name).map(hash));
                for fact in cluster.index.facts(row.object).iter() {
                    if let Fact::Offers(part) = fact {
                        keys.push(part);
                    }
                }
            }
            keys
        };
        let unnamed = self.unnamed.get_or_init(|| Lookup::new(self.all.iter().map(keys)));
        let telling = words(wanted.name).filter(|word| shares_word(word, word)).map(hash);
        let keys = Vec::from_iter(telling.chain(wanted.part));
        keys.into_iter().flat_map(|key| unnamed.get(key)).map(|position| &self.all[position])
    }
}
