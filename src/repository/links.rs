//! What paths depend on through symbolic links.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::lookup::{MAX_LINKS, read_link};
use super::normalize;
use crate::memo::Memo;

/// The paths, each link on their way, and where it leads, sorted. A link to nowhere counts too.
pub fn follow(paths: Vec<PathBuf>, root: &Path) -> Vec<PathBuf> {
    let mut all = Vec::with_capacity(paths.len());
    for mut path in paths {
        for _ in 0..MAX_LINKS {
            let Some((link, target)) = outermost_link(&path, root) else { break };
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

/// With where it leads. Many targets read the same files, so the system is asked once for each.
fn outermost_link(path: &Path, root: &Path) -> Option<(PathBuf, PathBuf)> {
    type Link = Option<(PathBuf, PathBuf)>;
    static LINKS: LazyLock<Memo<(OsString, usize), Link>> = LazyLock::new(Memo::default);
    if !path.starts_with(root) {
        return None;
    }
    LINKS.get((path.into(), root.as_os_str().len()), || {
        let above = path.parent().and_then(|parent| outermost_link(parent, root));
        above.or_else(|| Some((path.to_owned(), read_link(path).ok()?)))
    })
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
        assert_eq!(super::follow(vec![root.join("link/file"), root.join("loop")], root), expected);
    }
}
