//! Replays `helm template`, one template at a time.

mod doubts;
mod failure;
mod release;
mod unknown;
mod unread;
mod values;
mod view;

pub use release::{Circumstances, ReleaseReplay};
