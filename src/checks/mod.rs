//! The rules: objects to faults. A check names a field, never a line, and never prints.
//!
//! May use: `text`, `common`, `kubernetes`.

pub mod across;
mod alike;
pub mod api;
pub mod chart;
mod cluster;
pub mod contract;
mod cursor;
pub mod custom;
pub mod deploy;
pub mod document;
pub mod embedded;
mod facts;
pub mod images;
mod index;
mod links;
pub mod lookup;
pub mod placeholder;
pub mod policy;
mod read;
mod recent;
pub mod refs;
pub mod release;
pub mod schema;
mod scope;
mod settle;
mod similar;
pub mod sops;
mod store;
pub mod unused;
pub mod update;
pub mod value;
mod vars;
pub mod versioned;
pub mod wiring;

pub use crate::text::syntax::excerpt::quoted;
pub use alike::Readings;
pub use cursor::{Context, Cursor, Verdict, inspect};
pub use links::creations;
pub use read::read_recorded;
pub use scope::Scope;
pub use settle::settle;
pub use store::{Store, TargetObjects, Verdicts};
