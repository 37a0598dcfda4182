//! Go templates, with the functions of Go, Sprig and helm. There are two ways to run one:
//!
//! - [`replay`] follows a Helm template to learn where each piece of its output was written. It goes on past what it
//!   cannot compute, because helm's real output stays the judge: a place is exact only where the values agree.
//! - [`evaluate`] is for output that is used as it is. It gives what Go gives, or fails.
//!
//! Both are pure functions of text, and stop at the bounds of a [`Budget`](crate::text::budget::Budget).

mod functions;
mod machine;
mod names;
mod observe;
mod print;
mod syntax;
#[cfg(test)]
mod tests;

pub use functions::{exists as is_of_sprig, slug};
pub use machine::{Defines, Failure, Host, MissingKey, Replay, evaluate, observe, replay};
pub use names::{Undefined, check};
pub use observe::{Branch, How, Mistake, Site, Use, branches, prints};
pub use print::to_yaml;
pub use syntax::Delimiters;
