//! Paths as text, and as reports name them.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{LazyLock, PoisonError, RwLock};

use super::copies::original;

pub static WORKING_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| dunce::canonicalize(".").unwrap_or_default());

/// The folder of each download that the run uses, and its name in reports.
static DOWNLOADS: RwLock<BTreeMap<PathBuf, String>> = RwLock::new(BTreeMap::new());

pub fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|found| extensions.iter().any(|extension| found == *extension))
}

/// Removes `.` and `..` without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// The way from the absolute folder `base` to the absolute `path`, with forward slashes.
pub fn relative(path: &Path, base: &Path) -> String {
    let shared = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    let up = base.components().skip(shared).map(|_| "..".into());
    let down = path.components().skip(shared).map(|step| step.as_os_str().to_string_lossy());
    let steps: Vec<_> = up.chain(down).collect();
    if steps.is_empty() { ".".into() } else { steps.join("/") }
}

/// An absolute path as reports name it: relative to the working directory, or to the download that holds it.
pub fn display(path: &Path) -> String {
    let path = normalize(path);
    let downloads = DOWNLOADS.read().unwrap_or_else(PoisonError::into_inner);
    if let Some((folder, name)) = path.ancestors().find_map(|above| downloads.get_key_value(above)) {
        return if *folder == path { name.clone() } else { format!("{name}/{}", relative(&path, folder)) };
    }
    relative(&original(&path), &WORKING_DIRECTORY)
}

pub fn name_download(folder: &Path, name: &str) {
    DOWNLOADS.write().unwrap_or_else(PoisonError::into_inner).insert(folder.into(), name.into());
}

/// Whether a folder, or one above it up to the repository's own, is named for examples.
pub fn holds_examples(folder: &Path, root: &Path) -> bool {
    const WORDS: [&str; 7] = ["demo", "doc", "example", "recipe", "sample", "template", "tutorial"];
    let steps = folder.strip_prefix(root.parent().unwrap_or(root)).into_iter().flatten();
    let names: Vec<_> = steps.map(|step| step.to_string_lossy().to_lowercase()).collect();
    names.iter().flat_map(|name| name.split(['-', '_'])).any(|word| WORDS.contains(&word.trim_end_matches('s')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_paths_climb_and_descend() {
        assert_eq!(relative(Path::new("/a/b/c"), Path::new("/a/d")), "../b/c");
        assert_eq!(relative(Path::new("/a"), Path::new("/a")), ".");
        assert_eq!(normalize(Path::new("/a/./b/../c")), Path::new("/a/c"));
        assert_eq!(normalize(Path::new("a/../../c")), Path::new("../c"));
    }
}
