//! Go's integers, floats, booleans and durations.
// OWNER: contracts
