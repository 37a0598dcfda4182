//! What is checked of a chart as a whole, after the checks of its objects.

mod amend;
mod failures;
mod flaws;
mod located;
pub mod mounts;
mod places;

pub use amend::amend;
pub use located::{locate, settle_in};
pub use places::move_to;
