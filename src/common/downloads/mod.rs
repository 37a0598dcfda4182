//! All that kubevet takes from the network: charts, git repositories, OCI artifacts, single files, and facts about images.
//!
//! A [`Remote`] names one, and [`Downloads`] gives its folder: from the cache, or fetched there if that is allowed.

mod archive;
mod charts;
mod content;
mod error;
mod git;
mod http;
mod images;
mod logins;
mod registry;
mod remote;
mod store;
mod tokens;

pub use content::Content;
pub use error::DownloadError;
pub use images::{Images, Platform, Presence};
pub use remote::{GitLookup, Remote, TagLookup};
pub use store::{Downloads, Outcome};
