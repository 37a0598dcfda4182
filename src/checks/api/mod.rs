//! The API server's own validation, beyond shapes: what it refuses when an object is created.
//!
//! Rules see the object as written, so each one allows for the default that the server would fill
//! in first. The server drops a field whose feature is off by default; its rules stand behind a
//! `since(..)` of the release that turns the feature on.

pub mod apiextensions;
mod apps;
mod batch;
mod core;
mod events;
mod expect;
mod formats;
mod groups;
mod metadata;
mod pod;
mod resources;
mod rules;
mod seen;
mod selector;
mod storage;

pub use groups::KEY_USAGES;
use rules::{CONFLICT, DUPLICATE};
pub use rules::{INVALID, LABEL, NAME, NODE_PORT, REFERENCE, REQUIRED, RULES, SELECTOR};

use super::Cursor;

/// Runs for custom resources too, whose metadata it checks.
pub fn check(root: Cursor<'_>, check_default: apiextensions::DefaultCheck) {
    metadata::check(root);
    match root.object().group() {
        "" => core::check(root),
        "apps" => apps::check(root),
        "batch" => batch::check(root),
        "apiextensions.k8s.io" => apiextensions::check(root, check_default),
        _ => groups::check(root),
    }
}

#[cfg(test)]
mod field_names;
