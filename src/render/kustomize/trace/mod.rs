//! Replays `kustomize build`.

mod failure;
mod fields;
mod generate;
mod lost;
mod objects;
mod patch;
mod replace;
mod replayer;
mod resource;
mod transform;

pub use objects::KustomizeTracer;
pub use objects::ReplayedObjects;
