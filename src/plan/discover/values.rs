//! Tells a chart's values files by what they hold.

use std::collections::BTreeSet;
use std::path::Path;

use crate::common::files::Repository;

pub fn top_keys(file: &Path, repository: &Repository) -> BTreeSet<String> {
    let Some(document) = repository.parse(file) else { return BTreeSet::new() };
    document.root().entries().map(|(key, _)| key.into()).collect()
}

/// Whether more than half of the top keys of a file are among those that the chart is known to take.
pub fn has_known_keys(file: &Path, known: &BTreeSet<String>, repository: &Repository) -> bool {
    let keys = top_keys(file, repository);
    !keys.contains("apiVersion") && keys.intersection(known).count() * 2 > keys.len()
}
