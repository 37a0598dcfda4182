//! JMESPath as Kyverno has it. The crate `jmespath` parses, and has the standard functions. Evaluation is kubevet's
//! own, since Kyverno tells an absent key from null, and since the work must be counted.

mod arithmetic;
mod eval;
mod functions;
mod value;

pub use eval::{Scope, flaws};
pub use functions::image_parts;
pub use value::{Stop, at, items_at, known, number, pay_for_walk, text_at, to_text, unknown, value_of};
