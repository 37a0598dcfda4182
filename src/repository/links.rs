//! What paths depend on through symbolic links.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::normalize;

/// As many links as Linux follows for one path.
const MAX_LINKS: usize = 40;

/// The paths, each link on their way, and where it leads, sorted. A link to nowhere counts too.
pub fn follow(paths: Vec<PathBuf>, root: &Path) -> Vec<PathBuf> {
    let mut all = BTreeSet::new();
    for mut path in paths {
        for _ in 0..MAX_LINKS {
            all.insert(path.clone());
            let inside = path.ancestors().take_while(|above| above.starts_with(root));
            let Some((link, target)) = inside.filter_map(|above| Some((above, above.read_link().ok()?))).last() else {
                break;
            };
            all.insert(link.to_owned());
            let rest = path.components().skip(link.components().count());
            path = normalize(&link.with_file_name("").join(target).join(rest.collect::<PathBuf>()));
        }
    }
    all.into_iter().collect()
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
