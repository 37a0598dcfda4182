//! What the tables are made of.

use super::site::{ANYWHERE, Metadata, ReadAt};
use super::types::ValueRule;
use crate::common::model::{Rule, Target};

/// What one controller reads.
pub struct Controller {
    pub rule: &'static Rule,
    /// What its keys have before the slash.
    pub domains: &'static [&'static str],
    pub terms: &'static [Term],
    /// For rules across keys. It runs once at each site that has a key of the controller.
    pub across: Option<fn(Metadata<'_>)>,
}

/// One row of a contract.
pub struct Term {
    /// What follows the slash, with spaces between the names. In `name|alias`, the alias is read only without the name.
    pub names: &'static str,
    pub place: &'static ReadAt,
    pub value: ValueRule,
    /// What the controller does with a bad value.
    pub consequence: &'static str,
    /// Whether the controller may be set up to take a bad value, which is then a warning.
    pub may_be_lenient: fn(&Target) -> bool,
}

pub const fn term(names: &'static str, place: &'static ReadAt, value: ValueRule, consequence: &'static str) -> Term {
    Term { names, place, value, consequence, may_be_lenient: |_| false }
}

impl Term {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.names.split([' ', '|'])
    }

    pub fn aliases(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        self.names.split(' ').filter_map(|names| names.split_once('|'))
    }
}

/// Keys that exist, so are no slips for others, but are not judged.
pub const fn known(names: &'static str) -> Term {
    term(names, &ANYWHERE, ValueRule::Any, "")
}
