//! The names in a list that are like a given one, without a comparison with each.

use super::facts::{Hash, hash};
use super::lookup::Lookup;
use crate::text::syntax::likeness::{without_hash, words};

/// A list this short is read faster than it is indexed.
const FEW: usize = 64;
const MAX_EDITS: usize = 2;

#[derive(Default)]
pub struct SimilarNames {
    count: usize,
    /// Sorted, in lower case and without a generator's hash, each with its position.
    sorted: Vec<(Box<[u8]>, usize)>,
    /// By the set of their words, by that set less any one word, and by how their words start.
    by_words: Lookup,
}

impl SimilarNames {
    pub fn new<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let count = names.len();
        let names: Vec<_> =
            if count > FEW { names.map(|name| without_hash(name).unwrap_or(name)).collect() } else { Vec::new() };
        let mut sorted: Vec<_> = names.iter().map(|name| name.to_lowercase().into_bytes().into()).zip(0..).collect();
        sorted.sort_unstable();
        let keys = |name: &&str| {
            let (all, fewer) = word_sets(name);
            fewer.into_iter().map(|set| hash((set, "fewer"))).chain([all, starts_of_words(name)])
        };
        Self { count, sorted, by_words: Lookup::new(names.iter().map(keys)) }
    }

    /// In the order of the list: at least the names that are two edits, one word or one shortening from `name`, and
    /// those in `others`.
    pub fn like(&self, name: &str, others: impl IntoIterator<Item = String>) -> Vec<usize> {
        if self.count <= FEW {
            return (0..self.count).collect();
        }
        let (all, fewer) = word_sets(name);
        let others = others.into_iter().map(|other| hash(word_set(&other)));
        let mut found = self
            .by_words
            .any_of(fewer.into_iter().chain([all, hash((all, "fewer")), starts_of_words(name)]).chain(others));
        found.extend(self.few_edits_from(name.to_lowercase().as_bytes()));
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Walks the sorted names as a tree of their letters, and leaves a branch once it is too many edits away.
    fn few_edits_from(&self, name: &[u8]) -> Vec<usize> {
        const TOO_MANY: usize = MAX_EDITS + 1;
        let width = name.len() + 1;
        // Row `n` has the edits between the first `n` letters of `branch` and each start of `name`.
        let mut edits = Vec::from_iter(0..width);
        let (mut found, mut rest, mut branch) = (Vec::new(), &self.sorted[..], &[][..]);
        'names: while let Some((other, position)) = rest.first() {
            let shared = branch.iter().zip(other).take_while(|(one, other)| one == other).count();
            edits.truncate((shared + 1) * width);
            for row in shared + 1..=other.len() {
                let start = row * width;
                edits.resize(start + width, TOO_MANY);
                edits[start] = row;
                let mut least = row;
                for column in row.saturating_sub(MAX_EDITS).max(1)..width.min(row + TOO_MANY) {
                    let here = start + column;
                    let replaced = edits[here - width - 1] + usize::from(other[row - 1] != name[column - 1]);
                    edits[here] = replaced.min(edits[here - width] + 1).min(edits[here - 1] + 1);
                    if row > 1 && column > 1 && other[row - 1] == name[column - 2] && other[row - 2] == name[column - 1]
                    {
                        edits[here] = edits[here].min(edits[here - 2 * width - 2] + 1);
                    }
                    least = least.min(edits[here]);
                }
                if least > MAX_EDITS {
                    branch = &other[..row];
                    rest = &rest[rest.partition_point(|(it, _)| it.starts_with(branch))..];
                    continue 'names;
                }
            }
            found.extend((edits[edits.len() - 1] <= MAX_EDITS).then_some(*position));
            (branch, rest) = (other, &rest[1..]);
        }
        found
    }
}

/// Names that shorten a word have the same. Numbers stay whole, since many names differ only in one.
fn starts_of_words(name: &str) -> Hash {
    let name = without_hash(name).unwrap_or(name);
    let starts =
        words(name).map(|word| if word.contains(char::is_numeric) { word } else { word.get(..3).unwrap_or(word) });
    hash(starts.collect::<Vec<_>>())
}

fn word_set(name: &str) -> Vec<&str> {
    let mut all = Vec::from_iter(words(name));
    all.sort_unstable();
    all.dedup();
    all
}

/// The set of a name's words, and that set without each of them.
fn word_sets(name: &str) -> (Hash, Vec<Hash>) {
    let all = word_set(name);
    let fewer = (0..all.len()).map(|gone| hash([&all[..gone], &all[gone + 1..]].concat()));
    (hash(&all), fewer.collect())
}

#[cfg(test)]
mod tests {
    use super::SimilarNames;
    use crate::text::syntax::likeness::{differ_by_kind, differ_by_shortening, likeness};

    #[test]
    fn every_name_that_is_alike_is_found() {
        let words = ["shop", "shpo", "Shops", "sop", "db", "db1", "secret", "sec", "main"];
        let mut names = Vec::from(words.map(String::from));
        for first in words {
            for second in words.into_iter().filter(|it| *it != first) {
                let ends = ["", "-svc", ".x", "-8hk84bbbcg"];
                names.extend(ends.map(|end| format!("{first}-{second}{end}")));
            }
        }
        let similar = SimilarNames::new(names.iter().map(String::as_str));
        for name in &names {
            let found = similar.like(name, []);
            assert!(found.len() < names.len() / 2, "{name}");
            for (position, other) in names.iter().enumerate() {
                let is_alike =
                    likeness(name, other).is_some() || differ_by_kind(name, other) || differ_by_shortening(name, other);
                assert!(!is_alike || found.contains(&position), "{name} {other}");
            }
        }
    }
}
