//! Go's regular expressions.
// OWNER: crd
