//! What the user meets: the command line in `cli`, and one file for each report format in `report`.
//!
//! May use: `text`, `common`, `kubernetes`, `render`, `plan`, `run`.

pub mod cli;
pub mod lsp;
mod report;
