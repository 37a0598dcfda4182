//! Image references.
// OWNER: contracts
