//! Look-up tables that allocate nothing for the short lists of real objects, and stay linear for long ones.

use std::hash::Hash;

use rustc_hash::FxHashMap;

const INLINE: usize = 16;

pub struct SmallMap<K, V> {
    first: [Option<(K, V)>; INLINE],
    count: usize,
    rest: FxHashMap<K, V>,
}

impl<K: Copy + Eq + Hash, V: Copy> SmallMap<K, V> {
    pub fn new() -> Self {
        Self { first: [None; INLINE], count: 0, rest: FxHashMap::default() }
    }

    pub fn get(&self, key: K) -> Option<V> {
        let inline = self.first[..self.count].iter().flatten().find(|(known, _)| *known == key);
        inline.map(|(_, value)| value).or_else(|| self.rest.get(&key)).copied()
    }

    pub fn contains(&self, key: K) -> bool {
        self.get(key).is_some()
    }

    /// Keeps the first value of a key, and returns whether this is it.
    pub fn add(&mut self, key: K, value: V) -> bool {
        if self.contains(key) {
            return false;
        }
        if self.count < INLINE {
            self.first[self.count] = Some((key, value));
            self.count += 1;
        } else {
            self.rest.insert(key, value);
        }
        true
    }
}

impl<K: Copy + Eq + Hash, V: Copy> FromIterator<(K, V)> for SmallMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut table = Self::new();
        for (key, value) in entries {
            table.add(key, value);
        }
        table
    }
}

pub type Seen<K> = SmallMap<K, ()>;

impl<K: Copy + Eq + Hash> Seen<K> {
    pub fn of(keys: impl Iterator<Item = K>) -> Self {
        keys.map(|key| (key, ())).collect()
    }

    /// Returns whether the key is new.
    pub fn insert(&mut self, key: K) -> bool {
        self.add(key, ())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remembers_keys_past_the_inline_ones() {
        let mut table: SmallMap<usize, usize> = (0..3 * INLINE).map(|key| (key, key + 1)).collect();
        assert!((0..3 * INLINE).all(|key| !table.add(key, 0) && table.get(key) == Some(key + 1)));
        assert!(!table.contains(3 * INLINE));
    }
}
