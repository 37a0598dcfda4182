//! Objects to faults. A check names a field, never a line, and never prints.

pub mod api;
pub mod contract;
mod cursor;
pub mod custom;
pub mod document;
pub mod placeholder;
pub mod policy;
pub mod refs;
pub mod schema;
mod scope;
mod sops;
pub mod update;
pub mod value;

pub use crate::syntax::excerpt::quoted;
pub use cursor::{Context, Cursor, Verdict, inspect};
pub use scope::{Entry, Scope};

/// Every check that needs nothing but the object.
pub fn check_object(root: Cursor<'_>) {
    if !document::check(root) || !sops::check(root) {
        return;
    }
    placeholder::check(root);
    if schema::check(root) {
        api::check(root, custom::check_default);
    }
    value::check(root);
    contract::check(root);
}
