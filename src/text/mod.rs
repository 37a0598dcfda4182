//! Text and the languages in it: YAML, Go templates, field paths, and the small syntaxes inside values.
//! Nothing here reads a file.
//!
//! May use: nothing.

pub mod budget;
pub mod memo;
pub mod path;
#[cfg(any(test, fuzzing))]
pub mod properties;
pub mod scan;
pub mod shell;
pub mod source;
pub mod syntax;
pub mod template;
pub mod trace;
pub mod yaml;
