//! The files in which deployers look for deploy steps.

use std::path::PathBuf;

use super::excludes::Excludes;
use super::search::holds_libraries;
use super::signs::{Sign, Signs};
use crate::common::files::{Repository, Skip};

/// Sorted. A script among test data deploys to a cluster of the test, and may expect to fail.
pub fn survey_files(repository: &Repository, excludes: &Excludes) -> Vec<PathBuf> {
    let (mut files, signs) = (Vec::new(), Signs::default());
    repository.walk(repository.root(), Skip::Ignored, |path, kind| {
        if excludes.covers(path, kind.is_dir()) {
            return false;
        }
        if kind.is_file() {
            files.push(path.to_owned());
        }
        let is_test_data = || signs.of(path, path.parent().unwrap_or(path), repository) == Some(Sign::TestData);
        kind.is_dir() && !holds_libraries(path, repository) && !is_test_data()
    });
    files
}
