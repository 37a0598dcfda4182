//! Targets to text, with the real helm and kustomize. `locate` leads from a rendered field back to its line.
//!
//! May use: `text`, `common`, `kubernetes`.

mod definitions;
pub mod helm;
pub mod hologit;
pub mod kustomize;
pub mod locate;
pub mod namespaces;
mod plain;
mod renderer;
pub mod replay;
pub mod rewrite;
pub mod substitute;
pub mod tool;

pub use renderer::{Renderer, unreadable};
