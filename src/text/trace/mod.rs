//! Text and values that remember where they were written. Templates and replays work on these.

pub mod json_patch;
mod suspect;
mod text;
mod traced;
mod value;

pub use text::{Fit, Layer, Origin, Spot, Text};
pub use traced::TracedText;
pub use value::{Data, Value, ValuePath};
