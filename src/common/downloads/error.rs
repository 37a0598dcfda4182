//! Why something remote is not at hand.

use std::io;

use crate::common::model::{Gap, Lack};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DownloadError {
    #[error("it is not in the cache, and the network is not allowed")]
    NotCached,
    #[error("the host {0} is not allowed")]
    HostNotAllowed(String),
    /// The server has said what it holds, and this is not among it.
    #[error("the server does not have it")]
    Absent,
    #[error("the server limits the rate of requests (429)")]
    RateLimited,
    #[error("{0}")]
    Failed(String),
}

pub type Fetched<T> = Result<T, DownloadError>;

pub fn failed(cause: impl ToString) -> DownloadError {
    DownloadError::Failed(cause.to_string())
}

impl From<io::Error> for DownloadError {
    fn from(error: io::Error) -> Self {
        failed(format!("cannot write to the cache folder: {error}"))
    }
}

impl DownloadError {
    /// `what` starts a sentence, as "the chart web 1.0.0" does.
    pub fn gap(&self, what: &str) -> Gap {
        match self {
            Self::NotCached => Gap::new(format!("{what} is not in the cache"), self.remedy()).of(Lack::Download),
            Self::HostNotAllowed(_) => Gap::new(format!("a download is left out, since {self}"), self.remedy()),
            _ => Gap::new(format!("{what} could not be fetched: {self}"), self.remedy()).of(self.lack()),
        }
    }

    pub fn lack(&self) -> Lack {
        match self {
            Self::NotCached => Lack::Download,
            Self::HostNotAllowed(_) => Lack::Other,
            _ => Lack::FailedDownload,
        }
    }

    pub fn remedy(&self) -> &'static str {
        match self {
            Self::NotCached => "run `kubevet fetch`, or pass --allow-network",
            Self::HostNotAllowed(_) => "if you trust the host, add it with --allow-host",
            Self::RateLimited => "try again later, or log in; a cache that is kept between runs saves requests",
            _ => "check the address and your credentials, or map it to a folder under `sources` in kubevet.yaml",
        }
    }
}
