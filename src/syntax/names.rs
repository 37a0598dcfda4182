//! Kubernetes names.
// OWNER: pods
