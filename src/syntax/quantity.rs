//! Kubernetes quantities.
// OWNER: pods
