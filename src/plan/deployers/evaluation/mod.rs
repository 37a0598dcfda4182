//! What the readers of helmfile and Skaffold share. Both tools take settings with Go templates, and a choice of an
//! environment or a profile. An [`Evaluation`] is one such run, in which nothing is executed.

mod charts;
mod choices;
mod documents;
mod paths;
pub mod rules;
mod runs;
mod samples;
mod stop;
mod templates;

use std::cell::RefCell;
use std::path::PathBuf;

pub use charts::assignment;
pub use choices::DEFAULT as DEFAULT_ENVIRONMENT;
use choices::{Choices, Chosen};
pub use documents::{Merge, flag, merged, text_of, with_strings};
pub use paths::is_encrypted;
pub use runs::{Tool, read_all};
use samples::Sample;
pub use stop::{Evaluated, Stop};

use crate::common::files::Repository;
use crate::render::tool::Toolbox;
use crate::text::budget::Budget;
use crate::text::trace::Value;

/// How deep files may include files, and templates may inherit.
pub const MAX_NESTING: usize = 16;

pub struct Evaluation<'a> {
    pub repository: &'a Repository,
    /// For all the evaluations of one file.
    pub budget: &'a Budget,
    toolbox: &'a Toolbox,
    tool: &'a Tool,
    /// The file or folder that the tool is run on.
    pub root: PathBuf,
    chosen: Chosen,
    choices: RefCell<Choices>,
    /// The paths that were read or looked for, and the samples that were made, in their order.
    inputs: RefCell<Vec<PathBuf>>,
    samples: RefCell<Vec<Sample>>,
}

impl Evaluation<'_> {
    /// Asks for one evaluation with each value of a variable, in place of this one.
    pub fn choose(&self, variable: &str, values: Vec<String>) {
        self.choices.borrow_mut().declare(variable, values);
    }

    /// The value that was chosen for a variable, or that the user has given.
    pub fn known(&self, variable: &str) -> Option<&str> {
        let chosen = self.chosen.variables.iter().find(|(name, _)| name == variable).map(|(_, value)| value);
        chosen.or_else(|| self.toolbox.settings.vars.get(variable)).map(String::as_str)
    }

    pub fn is_guessed(&self) -> bool {
        self.chosen.is_guessed
    }

    pub fn spend(&self, steps: usize) -> Evaluated<()> {
        self.budget.spend(steps).map_err(|bound| self.over_limit(bound))
    }

    /// Pays for a walk over a value.
    pub fn pay_for(&self, value: &Value) -> Evaluated<()> {
        value.pay_for_walk(self.budget).map_err(|bound| self.over_limit(bound))
    }

    pub fn is_over_limit(&self) -> bool {
        self.budget.check().is_err()
    }
}
