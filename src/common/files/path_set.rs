//! A set of files and folders.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};

#[derive(Clone, Default)]
pub struct PathSet(BTreeSet<PathBuf>);

impl PathSet {
    /// Whether a member is the path, lies below it or holds it.
    pub fn touches(&self, path: &Path) -> bool {
        let next = self.0.range::<Path, _>((Bound::Included(path), Bound::Unbounded)).next();
        next.is_some_and(|member| member.starts_with(path)) || path.ancestors().any(|above| self.0.contains(above))
    }
}

impl FromIterator<PathBuf> for PathSet {
    fn from_iter<I: IntoIterator<Item = PathBuf>>(paths: I) -> Self {
        Self(paths.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_touches_what_is_above_and_below_it() {
        let set: PathSet = ["/r/a/b", "/r/a-b"].map(PathBuf::from).into_iter().collect();
        let touched = ["/r/a", "/r/a/b", "/r/a/b/c", "/r/a/bc", "/r/b"].map(|path| set.touches(Path::new(path)));
        assert_eq!(touched, [true, true, true, false, false]);
    }
}
