//! Rego, by the crate `regorus`. It is built without its feature `std`, so it has no way to a file, the network or a
//! clock.

mod builtins;
mod meter;
mod outline;
mod prices;
mod program;
mod repairs;
mod syntax;
mod tolls;

pub use program::{Engines, Program};
pub use syntax::Refusal;
