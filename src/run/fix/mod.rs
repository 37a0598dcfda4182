//! From suggestions to edited text. [`offer`] gives each finding its edits, and [`repair`] tries the certain ones on
//! an overlay. Nothing here writes a file.

mod edits;
mod faults;
mod offer;
mod repair;

pub use offer::offer;
pub use repair::{EditedFile, Repair, repair};
