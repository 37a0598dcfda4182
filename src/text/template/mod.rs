//! Go templates, with the functions of Go, Sprig and helm. There are two ways to run one:
//!
//! - [`replay`] follows a Helm template to learn where each piece of its output was written. It goes on past what it
//!   cannot compute, because helm's real output stays the judge: a place is exact only where the values agree.
//! - [`evaluate`] is for output that is used as it is. It gives what Go gives, or fails.
//!
//! Both are pure functions of text, and stop at the bounds of a [`Budget`](crate::text::budget::Budget).

mod faults;
mod flow;
mod functions;
mod machine;
mod names;
mod observe;
mod print;
mod syntax;
#[cfg(test)]
mod tests;

pub use faults::{ParseFault, outline};
pub use flow::{ANY, Effect, Reading, readings};
pub use functions::{all_names as sprig_names, exists as is_of_sprig, slug};
pub use machine::{Defines, Failure, Host, MissingKey, PRINTED_HERE, Replay, evaluate, evaluate_text, observe, replay};
pub use names::{Undefined, check, keys_read};
pub use observe::{Branch, How, Mistake, ROOT_FIELDS, Site, Use, branches, is_of_root, parses, prints};
pub use print::{as_json, to_yaml};
pub use syntax::Delimiters;
