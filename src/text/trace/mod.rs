//! Text and values that remember where they were written. Templates and replays work on these.

mod suspect;
mod text;
mod value;

pub use text::{Fit, Layer, Origin, Spot, Text};
pub use value::{Data, Value, ValuePath};
