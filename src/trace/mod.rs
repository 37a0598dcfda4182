//! Text and values that remember where they were written. A replay of helm or kustomize works on these.

pub mod follow;
pub mod inputs;
pub mod query;
mod suspect;
pub mod text;
pub mod tracer;
pub mod value;
pub mod variables;
