//! What one evaluation knows, and what it has met so far.

use std::cell::RefCell;
use std::path::PathBuf;

use super::choices::{Choices, Chosen};
use crate::common::files::Repository;
use crate::common::model::Doubt;
use crate::render::tool::Toolbox;
use crate::text::budget::Budget;

/// How deep files may include files, and templates may inherit.
pub const MAX_NESTING: usize = 16;

pub struct Tool {
    pub name: &'static str,
    /// What deploys, with its article.
    pub step: &'static str,
}

#[derive(Clone)]
pub struct Sample {
    pub word: String,
    pub doubt: Doubt,
    /// The variable of the tool's process that it stands for.
    pub variable: Option<String>,
    /// The template can do without a value.
    pub is_optional: bool,
}

pub struct Evaluation<'a> {
    pub repository: &'a Repository,
    /// For all the evaluations of one file.
    pub budget: &'a Budget,
    pub(super) toolbox: &'a Toolbox,
    pub(super) tool: &'a Tool,
    /// The file or folder that the tool is run on.
    pub root: PathBuf,
    pub(super) chosen: Chosen,
    pub(super) choices: RefCell<Choices>,
    /// The paths that were read or looked for, and the samples that were made, in their order.
    pub(super) inputs: RefCell<Vec<PathBuf>>,
    pub(super) samples: RefCell<Vec<Sample>>,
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

    pub fn is_over_limit(&self) -> bool {
        self.budget.check().is_err()
    }
}
