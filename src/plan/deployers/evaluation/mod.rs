//! What the readers of helmfile and Skaffold share. Both tools take settings with Go templates, and a choice of an
//! environment or a profile. An [`Evaluation`] is one such run, in which nothing is executed.

mod charts;
mod choices;
mod context;
mod documents;
mod paths;
pub mod rules;
mod runs;
mod samples;
mod stop;
mod templates;

pub use charts::assignment;
pub use choices::DEFAULT as DEFAULT_ENVIRONMENT;
pub use context::{Evaluation, MAX_NESTING, Tool};
pub use documents::{Merge, flag, merged, text_of, with_strings};
pub use paths::is_encrypted;
pub use runs::read_all;
pub use stop::{Evaluated, Stop};
