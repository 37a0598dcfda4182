//! Gatekeeper: constraints, and their templates in Rego or CEL.

mod constraint;
mod matching;
mod rego;
mod review;
mod template;

pub use constraint::compile;
pub use template::flaw_in_rego;
