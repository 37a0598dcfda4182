//! Flux's `${VAR}` substitution.
// OWNER: gitops
