//! Admission policies that the repository itself deploys.
//!
//! `engine` is the interface; `native`, `kyverno` and `gatekeeper` implement it; `admission` runs them on a scope.

pub mod admission;
pub mod compile;
mod engine;
mod gatekeeper;
mod kyverno;
mod levels;
mod native;
pub mod pod_security;
mod unevaluated;

pub use unevaluated::count_unevaluated;
