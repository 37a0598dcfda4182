//! A run from its request to its report. [`Session::check`] is the entry: it loads the settings, selects targets, takes
//! them through the `pipeline`, and leaves out what the user has set aside.
//!
//! May use: `text`, `common`, `kubernetes`, `render`, `checks`, `plan`.

mod change;
mod chart_checks;
mod charts;
pub mod diff;
mod doubts;
mod explore;
mod findings;
pub mod fix;
mod images;
mod merge;
mod neighbours;
mod old;
mod pipeline;
mod placer;
pub mod questions;
mod release;
pub mod request;
pub mod rules;
mod select;
mod session;
mod settings;
mod stale;
#[cfg(test)]
mod tests;
mod triage;

pub use pipeline::{Pipeline, Progress};
pub use select::Selection;
pub use session::{Conclusion, Session};
