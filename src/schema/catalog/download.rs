//! Files behind URLs, fetched with curl and kept in the cache.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::config::Settings;
use crate::process::{self, Command};
use crate::source::{self, Source};
use crate::syntax::url::Url;

/// A copy of this age is fetched again, where the network is allowed.
const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const FOUND: &[u8] = b"200";
const NOT_FOUND: &[u8] = b"404";

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("it is not in the cache, and the network is not allowed")]
    NotAllowed,
    #[error("the server has no such file")]
    NotFound,
    #[error("{0}")]
    Failed(String),
}

/// A URL without the parts that may hold a credential.
pub(super) fn shown(url: &str) -> String {
    Url::parse(url).map_or("the URL".into(), |url| format!("{}://{}{}", url.scheme, url.host, url.path))
}

pub(super) struct Downloader {
    folder: Option<PathBuf>,
    is_allowed: bool,
    timeout: Duration,
}

impl Downloader {
    pub fn new(settings: &Settings) -> Self {
        let folder = settings.cache_folder.as_ref().map(|cache| cache.join("schemas"));
        Self { folder, is_allowed: settings.allow_network, timeout: settings.timeout }
    }

    /// A reply, in the cache as from curl, is the body followed by the three digits of the status.
    pub fn get(&self, url: &str) -> Result<Arc<Source>, Error> {
        let file = self.folder.as_ref().map(|folder| folder.join(blake3::hash(url.as_bytes()).to_string()));
        let kept = file.as_ref().and_then(|file| std::fs::read(file).ok()).filter(|reply| is_answer(reply));
        let mut reply = match kept {
            Some(kept) if !self.is_allowed || file.as_deref().is_some_and(is_fresh) => kept,
            None if !self.is_allowed => return Err(Error::NotAllowed),
            stale => {
                // A cache that cannot be written only costs another download.
                let fetched = self.fetch(url).inspect(|reply| _ = file.as_deref().map(|file| keep(file, reply)));
                fetched.or_else(|reason| stale.ok_or(Error::Failed(reason)))?
            }
        };
        if reply.ends_with(NOT_FOUND) {
            return Err(Error::NotFound);
        }
        reply.truncate(reply.len() - FOUND.len());
        Ok(Source::generated(source::decode(reply)))
    }

    fn fetch(&self, url: &str) -> Result<Vec<u8>, String> {
        let curl = process::find("curl").ok_or("curl is not in PATH")?;
        let output = Command::new(curl)
            .args(["--disable", "--silent", "--show-error", "--location", "--globoff", "--proto", "=http,https"])
            .args(["--write-out", "%{http_code}", "--url", url])
            .run(self.timeout)
            .map_err(|error| format!("curl {error}"))?;
        if !output.succeeded() {
            return Err(output.stderr.trim().into());
        }
        let status = output.stdout.last_chunk::<3>().map(|digits| String::from_utf8_lossy(digits).into_owned());
        let refusal = format!("the server answered {}", status.unwrap_or_default());
        Some(output.stdout).filter(|reply| is_answer(reply)).ok_or(refusal)
    }
}

fn is_answer(reply: &[u8]) -> bool {
    reply.ends_with(FOUND) || reply.ends_with(NOT_FOUND)
}

fn is_fresh(file: &Path) -> bool {
    let modified = file.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < FRESH_FOR))
}

fn keep(file: &Path, reply: &[u8]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(reply)?;
    draft.persist(file).map(drop).map_err(|failure| failure.error)
}
