//! Replays `helm template`, one template at a time.

mod dead;
mod doubts;
mod effects;
mod failure;
mod flaws;
mod idle;
mod release;
mod unknown;
mod unparsed;
mod unread;
mod values;
mod view;

pub use effects::Effects;
pub use flaws::{AMOUNTS, Flaw, PlacedFlaw};
pub use idle::IdleValue;
pub use release::{Circumstances, ReleaseReplay};
