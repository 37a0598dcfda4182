//! Persistent volumes, their claims, and the storage systems that back them.

mod claim;
mod source;
mod volume;

pub use claim::{claim, claim_template_spec};
pub use source::source;
pub use volume::{inline_volume_spec, volume};

use super::CONFLICT;
use super::resources::quantity;
use crate::checks::Cursor;
use crate::syntax::quantity::Quantity;

const VOLUME_MODES: &[&str] = &["Filesystem", "Block"];

fn access_modes(modes: Cursor<'_>) {
    const MODES: &[&str] = &["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];
    modes.required().each(|mode| _ = mode.required().one_of(MODES));
    let is_exclusive = |mode: Cursor<'_>| mode.text() == "ReadWriteOncePod";
    if modes.items().any(is_exclusive) && !modes.items().all(is_exclusive) {
        modes.refuse(&CONFLICT, "ReadWriteOncePod is listed with another access mode", "list it alone");
    }
}

fn size(field: Cursor<'_>) {
    let is_positive = |field| quantity(field).is_none_or(|size| size > Quantity::ZERO);
    field.required().must(is_positive, "must be above zero", "use a size such as 1Gi");
}
