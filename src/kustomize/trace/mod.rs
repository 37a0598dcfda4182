//! Replays `kustomize build`.

mod failure;
mod fields;
mod generate;
mod mismatch;
mod objects;
mod patch;
mod replace;
mod replayer;
mod resource;
mod tracer;
mod transform;

pub use objects::ReplayedObjects;
pub use tracer::BuildReplay;
