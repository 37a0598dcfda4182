//! The schemas of custom resources.
// OWNER: crd
