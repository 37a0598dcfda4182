//! CEL, as the API server evaluates it.
// OWNER: crd
