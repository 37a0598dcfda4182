//! What make knows while it runs.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::plan::deployers::scripts::machine::Machine;
use crate::plan::deployers::scripts::unknown::Line;

/// One run of make.
pub struct Make<'m, 'a> {
    pub machine: &'m mut Machine<'a>,
    pub variables: BTreeMap<String, Variable>,
    pub exported: BTreeSet<String>,
    pub exports_all: bool,
    pub rules: Vec<Rc<Rule>>,
    /// The assignments that hold while a target is made, as in `deploy-prod: ENV = prod`.
    pub assignments: Vec<(String, String)>,
    pub made: BTreeSet<String>,
    pub is_one_shell: bool,
}

#[derive(Clone, Default)]
pub struct Variable {
    pub text: String,
    /// It is expanded each time that it is used.
    pub is_recursive: bool,
    /// It is expanded when it is first used. make does that at once, but most variables have nothing to do with deploying.
    pub is_deferred: bool,
    /// It was given on the command line, so no assignment changes it.
    pub is_fixed: bool,
}

#[derive(Clone)]
pub struct Rule {
    pub line: Line,
    pub targets: Vec<String>,
    /// As they are written.
    pub prerequisites: String,
    pub recipe: Vec<(Line, String)>,
}
