//! What Kubernetes makes of an object.

pub mod workload;
