//! What every stage needs: files, programs, downloads, settings, threads, and the types that stages hand on.
//!
//! May use: `text`.

pub mod cache_folder;
pub mod config;
pub mod downloads;
pub mod files;
pub mod git;
pub mod guard;
pub mod model;
pub mod process;
pub mod show;
pub mod workers;
