//! What a Go program holds with `go:embed`. An operator completes such manifests before it applies them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::GlobMatcher;
use rustc_hash::FxHashMap;

use crate::common::files::{Repository, has_extension};
use crate::text::syntax::glob;

/// The Go files of each folder, and their patterns once they are read.
#[derive(Default)]
pub struct Embedded(FxHashMap<PathBuf, (Vec<PathBuf>, OnceLock<Vec<GlobMatcher>>)>);

impl Embedded {
    /// Passes over what is no source of a Go program. A test that reads a manifest does not change what that is for.
    pub fn add(&mut self, file: &Path) {
        if has_extension(file, &["go"])
            && !file.to_string_lossy().ends_with("_test.go")
            && let Some(package) = file.parent()
        {
            self.0.entry(package.to_owned()).or_default().0.push(file.to_owned());
        }
    }

    pub fn has(&self, place: &Path, repository: &Repository) -> bool {
        place.ancestors().skip(1).any(|package| {
            let Some((files, patterns)) = self.0.get(package) else { return false };
            let patterns = patterns.get_or_init(|| patterns_in(files, repository));
            // A pattern that names a folder takes all below it.
            let is_named = |path: &Path| patterns.iter().any(|pattern| pattern.is_match(path));
            place.strip_prefix(package).is_ok_and(|inner| inner.ancestors().any(is_named))
        })
    }
}

fn patterns_in(files: &[PathBuf], repository: &Repository) -> Vec<GlobMatcher> {
    let mut patterns = Vec::new();
    for source in files.iter().filter_map(|file| repository.read(file).ok()) {
        let lists = source.text().lines().filter_map(|line| line.trim_start().strip_prefix("//go:embed "));
        for written in lists.flat_map(str::split_whitespace) {
            let pattern = written.trim_matches(['"', '`']).trim_start_matches("all:");
            patterns.extend(glob::by_segment(pattern));
        }
    }
    patterns
}
