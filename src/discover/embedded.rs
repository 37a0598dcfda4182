//! What a Go program holds with `go:embed`. An operator completes such manifests before it applies them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet};

use crate::memo::Memo;
use crate::repository::{Repository, has_extension};

/// The patterns of each folder's Go files.
#[derive(Default)]
pub struct Embedded(Memo<PathBuf, Arc<GlobSet>>);

impl Embedded {
    pub fn has(&self, place: &Path, repository: &Repository) -> bool {
        let mut packages = place.ancestors().skip(1).take_while(|above| above.starts_with(repository.root()));
        packages.any(|package| {
            let patterns = self.0.get(package.to_owned(), || patterns_in(package, repository).into());
            // A pattern that names a folder takes all below it.
            place.strip_prefix(package).is_ok_and(|inner| inner.ancestors().any(|it| patterns.is_match(it)))
        })
    }
}

fn patterns_in(package: &Path, repository: &Repository) -> GlobSet {
    let mut patterns = GlobSet::builder();
    for (file, _) in repository.entries(package).unwrap_or_default() {
        // A test that reads a manifest does not change what it is for.
        if !has_extension(&file, &["go"]) || file.to_string_lossy().ends_with("_test.go") {
            continue;
        }
        let Ok(source) = repository.read(&file) else { continue };
        let lists = source.text().lines().filter_map(|line| line.trim_start().strip_prefix("//go:embed "));
        for written in lists.flat_map(str::split_whitespace) {
            let pattern = written.trim_matches(['"', '`']).trim_start_matches("all:");
            if let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).build() {
                patterns.add(glob);
            }
        }
    }
    patterns.build().unwrap_or_default()
}
