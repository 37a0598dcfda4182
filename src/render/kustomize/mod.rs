//! All that kubevet knows of Kustomize: kustomizations, `kustomize build`, and its replay.

mod build;
mod failure;
mod file;
mod inputs;
mod left_out;
mod origin;
mod overlay;
pub mod post_render;
mod remote;
mod secrets;
mod staging;
mod trace;

pub use build::Build;
pub use file::{FILE_NAMES, Role, kustomization_in};
pub use inputs::{Destination, Kustomizations};
pub use trace::{KustomizeTracer, ReplayedObjects};
