//! Targets to text, each with its tool and once in a run.

mod definitions;
mod plain;
mod renderer;
pub mod substitute;

pub use renderer::{Renderer, unreadable};
