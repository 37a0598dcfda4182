//! What all policy engines share: the request, matching, the objects that policies read, and CEL validations.

pub mod matching;
mod request;
pub mod set;
mod validations;
mod verdict;

pub use matching::Match;
pub use request::{Inventory, Request, Resource};
pub use set::{Member, Sets};
pub use validations::{Parameters, Validations};
pub use verdict::{Denial, Flaw, Policy, Verdict};
