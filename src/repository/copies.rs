//! The repository at an earlier commit. Its folder holds only what has changed since, and the working tree has the rest.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::FxHashSet;

static COPIES: RwLock<Vec<Arc<Copy>>> = RwLock::new(Vec::new());

pub struct Copy {
    /// Canonical, as `original` is.
    pub root: PathBuf,
    pub original: PathBuf,
    /// What the folder holds itself, from its root: the earlier form of each changed path, and the folders above.
    pub own: FxHashSet<PathBuf>,
    /// What the working tree does not have as it was, from its root.
    pub changed: FxHashSet<PathBuf>,
}

impl Copy {
    /// From now on, paths below its root are read through it, and shown as those of the original.
    pub fn register(self) {
        COPIES.write().unwrap_or_else(PoisonError::into_inner).push(self.into());
    }

    pub fn exists() -> bool {
        !COPIES.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    /// The copy that a path lies in, and the path from its root.
    pub fn holding(path: &Path) -> Option<(Arc<Self>, &Path)> {
        let copies = COPIES.read().unwrap_or_else(PoisonError::into_inner);
        copies.iter().find_map(|copy| Some((copy.clone(), path.strip_prefix(&copy.root).ok()?)))
    }

    pub fn is_changed(&self, inner: &Path) -> bool {
        inner.ancestors().any(|above| self.changed.contains(above))
    }
}

/// Where the system has a path whose folder is canonical. `None` if it did not exist at the earlier commit.
pub fn stored(path: &Path) -> Option<Cow<'_, Path>> {
    match Copy::holding(path) {
        Some((copy, inner)) if !copy.own.contains(inner) => {
            (!copy.is_changed(inner)).then(|| copy.original.join(inner).into())
        }
        _ => Some(path.into()),
    }
}

/// For a path in a copy, the one in the working tree. Any other stays as it is.
pub fn original(path: &Path) -> Cow<'_, Path> {
    Copy::holding(path).map_or(path.into(), |(copy, inner)| copy.original.join(inner).into())
}
