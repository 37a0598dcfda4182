//! Paths as text.

use std::path::{Component, Path, PathBuf};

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
    // Nearly every path is below the base, and has no step to drop.
    if cfg!(unix)
        && let (Some(path), Some(base)) = (path.to_str(), base.to_str())
        && let Some(below) = path.strip_prefix(base).and_then(|rest| rest.strip_prefix('/'))
        && !base.is_empty()
        && below.split('/').all(|step| !matches!(step, "" | "."))
    {
        return below.into();
    }
    let shared = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    let up = base.components().skip(shared).map(|_| "..".into());
    let down = path.components().skip(shared).map(|step| step.as_os_str().to_string_lossy());
    let steps: Vec<_> = up.chain(down).collect();
    if steps.is_empty() { ".".into() } else { steps.join("/") }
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
