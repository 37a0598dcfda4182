//! Replays `helm template`, one template at a time.

mod failure;
mod near_miss;
mod release;
mod values;
mod view;

pub use release::{Circumstances, ReleaseReplay};
