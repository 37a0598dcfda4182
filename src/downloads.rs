//! Remote charts, bases and schemas, kept in the cache folder so that later runs need no network.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::config::Settings;
use crate::memo::Memo;
use crate::process::{self, Command, Scratch};
use crate::repository::Repository;
use crate::source::{self, Source};

/// A file of this age is fetched again, where the network is allowed.
const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const FOUND: &[u8] = b"200";
const NOT_FOUND: &[u8] = b"404";

/// The folder of a download, or why it could not be fetched.
pub type Fetched = Result<PathBuf, String>;

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("it is not in the cache, and the network is not allowed")]
    NotAllowed,
    #[error("the server has no such file")]
    NotFound,
    #[error("{0}")]
    Failed(String),
}

pub struct Downloads {
    /// Canonical. `None` if there is none, and can be none.
    folder: Option<PathBuf>,
    is_allowed: bool,
    timeout: Duration,
    fetched: Memo<Vec<String>, Fetched>,
}

impl Downloads {
    pub fn new(settings: &Settings) -> Self {
        let folder = settings.cache_folder.as_ref().map(|cache| cache.join("downloads"));
        if let Some(folder) = &folder
            && settings.allow_network
        {
            create_private_folder(folder).ok();
        }
        let folder = folder.and_then(|folder| dunce::canonicalize(folder).ok());
        Self { folder, is_allowed: settings.allow_network, timeout: settings.timeout, fetched: Memo::default() }
    }

    fn place(&self, key: &[&str]) -> Option<PathBuf> {
        // Released versions have stored downloads under this spelling of the key.
        Some(self.folder.as_ref()?.join(&blake3::hash(format!("{key:?}").as_bytes()).to_hex()[..32]))
    }

    /// The download that holds a path. Nothing in it may lead out of it.
    pub fn holding(&self, path: &Path) -> Option<Repository> {
        let folder = self.folder.as_ref()?;
        Some(Repository::new(&folder.join(path.strip_prefix(folder).ok()?.iter().next()?)))
    }

    pub fn cached(&self, key: &[&str]) -> Option<PathBuf> {
        self.place(key).filter(|place| place.is_dir())
    }

    /// `None` if it is not in the cache and may not be fetched. `fetch` is given an empty folder,
    /// and returns the folder in it that is to be kept.
    pub fn folder(&self, key: &[&str], fetch: impl FnOnce(&Path) -> Fetched) -> Option<Fetched> {
        let add = || {
            let (folder, place) =
                self.folder.as_ref().zip(self.place(key)).ok_or("there is no cache folder to write to")?;
            let unwritable = |error: io::Error| format!("cannot write to the cache folder: {error}");
            let scratch = Scratch::new_in(folder).map_err(unwritable)?;
            match std::fs::rename(fetch(scratch.path())?, &place) {
                // Another run may have been quicker.
                Err(error) if !place.is_dir() => Err(unwritable(error)),
                _ => Ok(place),
            }
        };
        let once = || self.fetched.get(key.iter().map(ToString::to_string).collect(), add);
        self.cached(key).map(Ok).or_else(|| self.is_allowed.then(once))
    }

    /// The file behind a URL. A reply, in the cache as from curl, is the body and then the digits of the status.
    pub fn file(&self, url: &str) -> Result<Arc<Source>, DownloadError> {
        let file = self.place(&["url", url]);
        let kept = file.as_deref().and_then(read_cached).filter(|reply| is_answer(reply));
        let mut reply = match kept {
            Some(kept) if !self.is_allowed || file.as_deref().and_then(age).is_some_and(|age| age < FRESH_FOR) => kept,
            None if !self.is_allowed => return Err(DownloadError::NotAllowed),
            stale => match (self.fetch(url), file) {
                (Ok(reply), Some(file)) => {
                    // A cache that cannot be written only costs another download.
                    write_cached(&file, &[&reply]).ok();
                    reply
                }
                (fetched, _) => fetched.or_else(|reason| stale.ok_or(DownloadError::Failed(reason)))?,
            },
        };
        if reply.ends_with(NOT_FOUND) {
            return Err(DownloadError::NotFound);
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

fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut folders = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder)
}

pub fn read_cached(file: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    Repository::named(file.parent()?).open(file).ok()?.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Writes a file of the cache whole or not at all, and for its owner only.
pub fn write_cached(file: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    create_private_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    parts.iter().try_for_each(|part| draft.write_all(part))?;
    draft.persist(file)?;
    Ok(())
}

pub fn age(file: &Path) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}
