//! What the folders above a target say that it is for.

use std::path::{Path, PathBuf};

use crate::common::files::{self, Repository, Skip, has_extension};
use crate::common::model::Purpose;
use crate::text::memo::Memo;

const TEST_DATA: [&str; 12] = [
    "__fixtures__",
    "__snapshot__",
    "__snapshots__",
    "fixtures",
    "golden",
    "test-data",
    "test-fixtures",
    "test_data",
    "test_files",
    "testdata",
    "testfiles",
    "testfixtures",
];

/// These are names of environments too.
const TESTS: [&str; 4] = ["e2e", "test", "tests", "conformance"];

const ARCHIVES: [&str; 7] = ["archive", "archived", "attic", "deprecated", "disabled", "graveyard", "retired"];

const ENVIRONMENTS: [&str; 7] = ["base", "dev", "development", "prod", "production", "stage", "staging"];

/// `source-crs` holds what OpenShift's policy generators complete.
const SCAFFOLDS: [&str; 9] =
    ["boilerplate", "hack", "scaffold", "scaffolding", "skeleton", "source-crs", "starters", "template", "templates"];

#[derive(Default)]
pub struct Purposes {
    holds_tests: Memo<PathBuf, bool>,
}

impl Purposes {
    /// Only the folders below the one that was searched count: the user has named that one.
    pub fn of(&self, place: &Path, searched: &Path, repository: &Repository) -> Purpose {
        let (mut purpose, mut is_archived) = (Purpose::Unknown, false);
        for folder in place.ancestors().take_while(|above| above.starts_with(searched) && *above != searched) {
            let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let is_of_tests = || self.holds_tests.get(folder.to_owned(), || holds_tests(folder, repository));
            if is_test_data(&name, folder, repository) || (TESTS.contains(&&*name) && is_of_tests()) {
                return Purpose::TestData;
            }
            if ARCHIVES.contains(&name.trim_start_matches('_')) {
                is_archived = true;
            }
            if folder.ends_with("docs/snippets") {
                return Purpose::ToolFile;
            }
            let is_marked = [".tmpl.", ".tpl.", ".template.", ".j2.", "{{"].iter().any(|mark| name.contains(mark));
            if is_marked || SCAFFOLDS.contains(&name.trim_start_matches('_')) {
                purpose = Purpose::Scaffold;
            }
        }
        if is_archived && purpose == Purpose::Unknown { Purpose::Archive } else { purpose }
    }
}

fn is_test_data(name: &str, folder: &Path, repository: &Repository) -> bool {
    let is_meant_to_fail = name.split(['-', '_']).any(|word| word == "invalid");
    TEST_DATA.contains(&name)
        || name.ends_with("-tests")
        || (is_meant_to_fail && files::holds_examples(folder, repository.root()))
}

/// It has the source of tests, and no environment beside it.
fn holds_tests(folder: &Path, repository: &Repository) -> bool {
    const SOURCES: [&str; 10] = ["bats", "go", "java", "js", "py", "rb", "rego", "rs", "sh", "ts"];
    const SUITES: [&str; 3] = ["chainsaw-test.yaml", "kyverno-test.yaml", "00-assert.yaml"];
    if ENVIRONMENTS.iter().any(|name| repository.files.is_dir(&folder.with_file_name(name))) {
        return false;
    }
    let mut has_source = false;
    repository.walk(folder, Skip::Ignored, |path, _| {
        has_source |= has_extension(path, &SOURCES) || SUITES.iter().any(|name| path.ends_with(name));
        !has_source
    });
    has_source
}
