//! The types that the stages of a run hand to each other.

mod difference;
mod doubt;
mod fault;
mod finding;
mod fix;
mod help;
mod object;
mod place;
mod plan;
mod render;
mod report;
mod review;
mod rewrite;
mod rule;
mod standing;
mod step;
mod target;
mod values;

pub use difference::*;
pub use doubt::*;
pub use fault::*;
pub use finding::*;
pub use fix::*;
pub use help::*;
pub use object::*;
pub use place::*;
pub use plan::*;
pub use render::*;
pub use report::*;
pub use review::*;
pub use rewrite::*;
pub use rule::*;
pub use standing::*;
pub use step::*;
pub use target::*;
pub use values::*;

/// Why the run could not be made at all: exit status 2.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fatal(pub String);
