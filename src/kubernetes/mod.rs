//! What Kubernetes makes of an object: its defaults, its pods, and what those ask of a node.

pub mod autoscaler;
pub mod defaults;
pub mod limit_range;
pub mod pod;
pub mod quota;
pub mod resources;
pub mod selector;
pub mod workload;
