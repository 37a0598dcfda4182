//! A scope with what is known of the cluster around it. This decides how sure it is that an object is absent.

mod elsewhere;
mod hidden;
mod known;
mod makers;
mod run;

pub use hidden::Cover;
pub use known::{Absence, Cluster, made_namespace};
pub use run::Surroundings;
