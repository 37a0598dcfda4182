//! The one bounded way to run a program.
// OWNER: render
