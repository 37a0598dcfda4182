//! The one gate for what is shown: no value of a Secret passes it, and no text that its reader would obey.

mod documents;
mod findings;
mod mask;
mod secrets;
pub mod text;

pub use mask::{HIDDEN, MIN_BYTES, Mask};
pub use secrets::{Secrets, may_hold_secrets};
