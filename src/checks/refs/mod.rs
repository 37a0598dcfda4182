//! Objects that disagree with each other.
// OWNER: contracts

use super::Scope;
use crate::model::{Object, Rule};

pub static RULES: &[&Rule] = &[];

/// What checks across objects need to know of one. A run holds one for every object, so it must
/// stay small (about 150 bytes on average, heap included; hashes rather than strings).
#[derive(Debug, Default)]
pub struct Facts {}

impl Facts {
    pub fn of(_object: &Object) -> Self {
        Self {}
    }
}

/// Also the place to call other checks that need the scope's facts: `envFrom` placeholders.
pub fn check(_scope: &dyn Scope) {}
