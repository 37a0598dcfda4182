//! The texts that each worker has read again last. Objects that are looked at together mostly share a file.

use std::sync::{Arc, Mutex, PoisonError};

use crate::common::model::TargetId;
use crate::text::source::Source;

/// Enough for a finding and the objects that it points at.
const KEPT: usize = 4;

/// A target, and the number of one of its sources.
type Key = (TargetId, usize);

/// The one that was asked for last is at the end.
type Texts = Vec<(Key, Arc<Source>)>;

pub struct RecentTexts(Vec<Mutex<Texts>>);

impl Default for RecentTexts {
    fn default() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| Mutex::default()).collect())
    }
}

impl RecentTexts {
    pub fn get(&self, key: Key, read: impl FnOnce() -> Option<Arc<Source>>) -> Option<Arc<Source>> {
        let own = &self.0[rayon::current_thread_index().unwrap_or(0) % self.0.len()];
        let mut recent = own.lock().unwrap_or_else(PoisonError::into_inner);
        let source = match recent.iter().position(|(kept, _)| *kept == key) {
            Some(position) => recent.remove(position).1,
            None => read()?,
        };
        if recent.len() == KEPT {
            recent.remove(0);
        }
        recent.push((key, source.clone()));
        Some(source)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::common::files::Files;
    use crate::common::model::{Recipe, Target};

    #[test]
    fn a_text_is_read_again_only_after_others_have_displaced_it() {
        let (repository, recent) = (Files::default().repository(Path::new("/")), RecentTexts::default());
        let [one, other] = [(); 2].map(|()| Target::new("a".into(), "".into(), Recipe::Files(vec![]), &repository).id);
        let mut reads = Vec::new();
        for (target, number) in [(one, 0), (other, 0), (one, 1), (one, 0), (one, 2), (one, 3), (one, 0), (other, 0)] {
            let text = format!("{} {number}\n", target == one);
            let source = recent.get((target, number), || {
                reads.push(number);
                Some(Source::generated(&text))
            });
            assert_eq!(source.unwrap().text(), text);
        }
        assert_eq!(reads, [0, 0, 1, 2, 3, 0]);
    }
}
