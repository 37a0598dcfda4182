//! Follows the commands of a shell script, on values of which some are unknown.

mod builtins;
mod condition;
mod control;
mod expand;
mod fork;

pub use condition::{Certainty, Status};
pub use fork::Ways;
