//! Admission policies that the repository itself deploys.

pub mod admission;
pub mod pod_security;
mod unevaluated;

pub use unevaluated::count_unevaluated;
