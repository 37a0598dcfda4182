//! What the replays of helm and kustomize share. A replay is kubevet's own run of a chart or a kustomization, on
//! values that remember where they were written.

mod follow;
mod inputs;
mod query;
pub mod variables;

pub use follow::{agrees, follow};
pub use inputs::ReplayInputs;
pub use query::{Dependence, Query, Schemas, Tracer, source_comment_above};
