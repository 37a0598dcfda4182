//! ValidatingAdmissionPolicies and their bindings.
// OWNER: crd

use crate::checks::Scope;
use crate::config::Settings;
use crate::model::{Fatal, Rule};
use crate::schema::catalog::Catalog;

pub static RULES: &[&Rule] = &[];

/// The objects of `--policies`, which hold in every scope.
pub struct Policies {}

impl Policies {
    pub fn new(_settings: &Settings) -> Result<Self, Fatal> {
        Ok(Self {})
    }
}

pub fn check(_scope: &dyn Scope, _extra: &Policies, _catalog: &Catalog) {}
