//! What running helm and running kustomize have in common.

mod cache;
pub mod failure;
mod program;
pub mod rules;
pub mod stage;
pub mod stop;
mod toolbox;

pub use cache::{CacheKey, Cached, Derived};
pub use program::{Program, ToolOutput};
pub use stop::NotRendered;
pub use toolbox::{RenderJob, Toolbox};
