//! The one gate for what is shown: no value of a Secret passes it, and no text that its reader would obey.

mod documents;
mod findings;
mod keys;
mod mask;
mod secrets;
mod structure;
pub mod text;

pub use documents::written_out;
pub use keys::{is_boolean, is_placeholder};
pub use mask::{HIDDEN, MIN_BYTES, Mask};
pub use secrets::{Secrets, may_hold_secrets};
pub use structure::{is_secret_field, without_passwords};
