//! What paths depend on through symbolic links.

use std::path::{Path, PathBuf};

use super::gate::Repository;
use super::lookup::MAX_LINKS;
use super::paths::normalize;

impl Repository {
    /// The paths, each link on their way, and where it leads, sorted. A link to nowhere counts too.
    pub fn with_links(&self, paths: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut all = Vec::with_capacity(paths.len());
        for mut path in paths {
            for _ in 0..MAX_LINKS {
                let Some((link, target)) = self.outermost_link(&path) else { break };
                let rest = path.components().skip(link.components().count());
                let next = normalize(&link.with_file_name("").join(target).join(rest.collect::<PathBuf>()));
                all.extend([link, std::mem::replace(&mut path, next)]);
            }
            all.push(path);
        }
        all.sort();
        all.dedup();
        all
    }

    /// The first link on the way to a path, and where that link leads.
    fn outermost_link(&self, path: &Path) -> Option<(PathBuf, PathBuf)> {
        if !path.starts_with(self.root()) {
            return None;
        }
        let keeper = if self.files.is_overlaid(path) { &self.files } else { self.files.on_disk() };
        keeper.0.links.get((path.into(), self.root().as_os_str().len()), || {
            let above = path.parent().and_then(|parent| self.outermost_link(parent));
            above.or_else(|| Some((path.to_owned(), self.files.read_link(path)?)))
        })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    #[test]
    fn a_chain_of_links_is_followed_to_its_missing_end() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        std::fs::create_dir(root.join("real")).unwrap();
        symlink("real", root.join("link")).unwrap();
        symlink("../gone", root.join("real/file")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        let expected = ["gone", "link", "link/file", "loop", "real/file"].map(|name| root.join(name));
        let repository = crate::common::files::Files::default().repository(root);
        assert_eq!(repository.with_links(vec![root.join("link/file"), root.join("loop")]), expected);
    }
}
