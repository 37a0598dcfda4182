//! The texts that a thread has read again last. Objects that are looked at together mostly share a file.

use std::cell::RefCell;
use std::sync::Arc;

use crate::model::TargetId;
use crate::source::Source;

/// Enough for a finding and the objects that it points at.
const KEPT: usize = 4;

thread_local! {
    /// The one that was asked for last is at the end.
    static RECENT: RefCell<Vec<(TargetId, usize, Arc<Source>)>> = const { RefCell::new(Vec::new()) };
}

/// `number` is that of the source in its target.
pub fn get(target: TargetId, number: usize, read: impl FnOnce() -> Option<Arc<Source>>) -> Option<Arc<Source>> {
    RECENT.with_borrow_mut(|recent| {
        let source = match recent.iter().position(|kept| (kept.0, kept.1) == (target, number)) {
            Some(position) => recent.remove(position).2,
            None => read()?,
        };
        if recent.len() == KEPT {
            recent.remove(0);
        }
        recent.push((target, number, source.clone()));
        Some(source)
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::model::{Recipe, Target};
    use crate::repository::Repository;

    #[test]
    fn a_text_is_read_again_only_after_others_have_displaced_it() {
        let repository = Repository::new(Path::new("/"));
        let [one, other] = [(); 2].map(|()| Target::new("a".into(), "".into(), Recipe::Files(vec![]), &repository).id);
        let mut reads = Vec::new();
        for (target, number) in [(one, 0), (other, 0), (one, 1), (one, 0), (one, 2), (one, 3), (one, 0), (other, 0)] {
            let text = format!("{} {number}\n", target == one);
            let source = get(target, number, || {
                reads.push(number);
                Some(Source::generated(&text))
            });
            assert_eq!(source.unwrap().text(), text);
        }
        assert_eq!(reads, [0, 0, 1, 2, 3, 0]);
    }
}
