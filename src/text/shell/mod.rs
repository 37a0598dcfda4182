//! Shell scripts as text: their commands, the pieces of a word, patterns, and the scripts of `sed`.

pub mod pattern;
pub mod posix;
pub mod references;
pub mod sed;
mod syntax;
pub mod word;

pub use syntax::{Arm, Command, Redirect, Simple, parse};
