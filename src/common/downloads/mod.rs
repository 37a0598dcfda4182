//! All that kubevet takes from the network: charts, git repositories, OCI artifacts and single files.
//!
//! A [`Remote`] names one, and [`Downloads`] gives its folder: from the cache, or fetched there if that is allowed.

mod archive;
mod charts;
mod error;
mod git;
mod http;
mod logins;
mod registry;
mod remote;
mod store;

pub use error::DownloadError;
pub use remote::Remote;
pub use store::{Downloads, Outcome};
