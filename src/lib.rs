//! kubevet renders a repository's Kustomize overlays and Helm charts and checks the output, offline.
//!
//! The supported interface is the command line; [`main`] runs it. Each folder is a layer, and its `mod.rs` says which
//! other layers it may use. From the bottom: `text`, `common`, `kubernetes`, `render` and `checks`, `plan`, `run`,
//! `interface`.

mod checks;
mod common;
mod interface;
mod kubernetes;
mod plan;
mod render;
mod run;
mod text;

pub use interface::cli::main;
#[cfg(fuzzing)]
pub use plan::deployers::scripts::properties::steps as fuzz_steps;
