//! The shape of built-in kinds, and of every object's metadata.

mod apply;
mod kind;
mod misplaced;
mod rules;
mod scalars;
mod types;
mod walk;

pub use apply::refused_by;
pub use misplaced::unknown_field;
pub use rules::*;
pub use types::{Expected, wrong_type};

use super::Cursor;
use crate::kubernetes::schema::builtin;

/// Returns false if the type is unknown or removed, so that validating its fields would be noise.
/// An error here hides what later families say of the same field; see `settle`.
pub fn check(root: Cursor<'_>) -> bool {
    if builtin::is_builtin_group(root.object().group()) {
        let Some(kind) = kind::served(root) else { return false };
        walk::check(root, kind.root);
    } else {
        check_metadata(root.at("metadata"));
    }
    apply::check(root);
    true
}

/// The shape of an `ObjectMeta`.
pub fn check_metadata(metadata: Cursor<'_>) {
    walk::check(metadata, builtin::OBJECT_META);
}
