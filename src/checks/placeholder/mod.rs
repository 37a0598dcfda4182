//! Variables and templates that survived rendering.

mod container;
mod judge;
mod owners;
mod rules;
mod scan;
mod spot;
mod walk;

pub use rules::RULES;

use super::Cursor;
use crate::kubernetes::workload::written_text;
use judge::MayDefine;

/// Reports every placeholder but those that an `envFrom` source may define, and mutes their fields.
pub fn check(root: Cursor<'_>) {
    let object = root.object();
    let has_patterns = !root.context().settings.placeholders.patterns.is_empty();
    if has_patterns || object.kind() == "Secret" || written_text(object).is_none_or(scan::may_hold_any) {
        walk::walk(&judge::Judge::new(root, None));
    }
}

/// Reports what [`check`] left open, now that the sources are known.
pub fn check_with_sources(root: Cursor<'_>, may_define: MayDefine<'_>) {
    walk::walk(&judge::Judge::new(root, Some(may_define)));
}
