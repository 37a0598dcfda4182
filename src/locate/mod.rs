//! Field paths to the lines that they were written on.
//!
//! Neither renderer says where a value came from. So the render is replayed on values that
//! remember their origin, and a place is exact only where the replay agrees with the real output.

mod locator;
mod release;

pub use locator::{Locator, Trace, main_file};
