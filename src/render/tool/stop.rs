//! Why a render gives no objects.

use std::io;
use std::path::Path;

use super::rules::{FAILED, LIMIT, MISSING_FILE, OUTSIDE};
use crate::common::files::Files;
use crate::common::model::{Fatal, Fault, Gap, Place, Problem, Subject};
use crate::common::process;

#[derive(Clone)]
pub enum NotRendered {
    Fatal(Fatal),
    Failed(Vec<Problem>),
    Unchecked(Vec<Gap>),
}

impl From<Fatal> for NotRendered {
    fn from(fatal: Fatal) -> Self {
        Self::Fatal(fatal)
    }
}

impl From<Problem> for NotRendered {
    fn from(problem: Problem) -> Self {
        Self::Failed(vec![problem])
    }
}

/// A fault of the target as a whole.
impl From<Fault> for NotRendered {
    fn from(fault: Fault) -> Self {
        fault.about(Subject::Failure(String::new())).into()
    }
}

/// Only temporary files are written.
impl From<io::Error> for NotRendered {
    fn from(error: io::Error) -> Self {
        let folder = std::env::temp_dir();
        Fatal(format!("cannot write temporary files in {}: {error}; set TMPDIR to another folder", folder.display()))
            .into()
    }
}

impl NotRendered {
    pub fn unfinished(program: &str, error: &process::Error) -> Self {
        let (rule, help) = match error {
            process::Error::Io(_) => return Fatal(format!("{program} {error}")).into(),
            process::Error::Timeout(_) => (&LIMIT, "look for a loop without end, or raise --timeout"),
            process::Error::TooMuchOutput => (&LIMIT, "look for a loop without end"),
            process::Error::Killed(_) => (&FAILED, "if the machine ran out of memory, lower --jobs"),
        };
        Fault::new(rule, format!("{program} {error}")).help(help).into()
    }
}

pub fn outside(name: &str) -> Fault {
    Fault::new(&OUTSIDE, format!("{name} leads out of the repository"))
        .help("move what it names into the repository; outside a git checkout, --root says where that ends")
}

pub fn unreadable(name: &str, error: &io::Error) -> Fault {
    match error.kind() {
        io::ErrorKind::NotFound => {
            Fault::new(&MISSING_FILE, format!("{name} does not exist")).help("correct the path, or add the file")
        }
        // The system's refusals have a number; that of `Repository` has none.
        io::ErrorKind::PermissionDenied if error.raw_os_error().is_none() => outside(name),
        _ => Fault::new(&FAILED, format!("cannot read {name}: {error}")).help("fix the file, or exclude the target"),
    }
}

pub fn unreadable_file(path: &Path, error: &io::Error, files: &Files) -> Problem {
    let name = files.name(path);
    unreadable(&name.shown, error).about(Subject::Place(Place::file(name)))
}
