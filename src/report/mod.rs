//! A report to text, a module per format.
// OWNER: gate
