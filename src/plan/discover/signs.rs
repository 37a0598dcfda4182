//! The few names that say what a folder is for. None of them counts for what is deployed, or above the searched folder.

use std::path::{Path, PathBuf};

use crate::common::files::{Repository, Skip};
use crate::text::memo::Memo;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// It is not rendered.
    TestData,
    /// It is not applied as it stands, for this reason. Faults that no later step could fix are still reported.
    Aside(&'static str),
}

/// Each is the last word of a name, with or without a final `s`.
const WORDS: [(&str, Sign); 8] = [
    ("testdata", Sign::TestData),
    ("fixture", Sign::TestData),
    ("archive", Sign::Aside("it is in an archive")),
    ("archived", Sign::Aside("it is in an archive")),
    ("doc", Sign::Aside("it is an example")),
    ("example", Sign::Aside("it is an example")),
    ("sample", Sign::Aside("it is an example")),
    ("patch", Sign::Aside("it is a patch")),
];

/// These are names of environments too, so such a folder must also hold the files of a test framework.
const TESTS: [&str; 3] = ["test", "tests", "e2e"];

#[derive(Default)]
pub struct Signs {
    holds_tests: Memo<PathBuf, bool>,
}

impl Signs {
    pub fn of(&self, place: &Path, searched: &Path, repository: &Repository) -> Option<Sign> {
        let mut found = None;
        for path in place.ancestors().take_while(|above| above.starts_with(searched) && *above != searched) {
            let name =
                path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().replace("test-data", "testdata");
            let words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
            let last = words.last().copied().unwrap_or_default();
            let is_word = |word: &str| last.strip_prefix(word).is_some_and(|end| matches!(end, "" | "s" | "es"));
            let sign = WORDS.iter().find(|(word, _)| is_word(word)).map(|(_, sign)| *sign);
            let is_invalid_example = words.contains(&"invalid") && sign.or(found).is_some();
            let is_of_tests = || self.holds_tests.get(path.to_owned(), || holds_tests(path, repository));
            if sign == Some(Sign::TestData) || is_invalid_example || (TESTS.contains(&last) && is_of_tests()) {
                return Some(Sign::TestData);
            }
            found = found.or(sign);
        }
        found
    }
}

/// Whether a test framework would find one of its own files in the folder.
fn holds_tests(folder: &Path, repository: &Repository) -> bool {
    const ENDS: [&str; 9] = [
        "_test.go",
        "_test.py",
        "_test.rego",
        "_spec.rb",
        ".bats",
        "Test.java",
        "chainsaw-test.yaml",
        "kyverno-test.yaml",
        "-assert.yaml",
    ];
    let mut has_test = false;
    repository.walk(folder, Skip::Ignored, |path, _| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        has_test |= ENDS.iter().any(|end| name.ends_with(end)) || (name.starts_with("test_") && name.ends_with(".py"));
        !has_test
    });
    has_test
}
