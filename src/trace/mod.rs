//! Text and values that remember where they were written. A replay of helm or kustomize works on these.

mod follow;
mod inputs;
mod query;
mod suspect;
mod text;
mod value;
pub mod variables;

pub use follow::{agrees, follow};
pub use inputs::ReplayInputs;
pub use query::{Query, Schemas, Tracer, source_comment_above};
pub use text::{Fit, Layer, Origin, Spot, Text};
pub use value::{Data, Value, ValuePath};
