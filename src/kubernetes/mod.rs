//! What Kubernetes knows and does: the schemas of kinds, CEL, defaults, a workload's pods, limits and quotas.
//!
//! May use: `text`, `common`.

pub mod autoscaler;
pub mod defaults;
pub mod limit_range;
pub mod pod;
pub mod quota;
pub mod resources;
pub mod schema;
pub mod selector;
pub mod workload;
