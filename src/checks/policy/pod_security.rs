//! Pods against the Pod Security level of their Namespace.
// OWNER: contracts

use crate::checks::Scope;
use crate::model::Rule;

pub static RULES: &[&Rule] = &[];

pub fn check(_scope: &dyn Scope) {}
