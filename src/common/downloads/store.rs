//! Keeps each download in a folder of the cache, so that later runs need no network.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, OnceLock, PoisonError};
use std::time::Duration;

use super::charts::Indexes;
use super::content::Content;
use super::error::{DownloadError, Fetched, failed};
use super::images::Images;
use super::registry::{Registry, Servers};
use super::remote::{Found, Remote, Renewal};
use super::{archive, git};
use crate::common::cache_folder;
use crate::common::config::Settings;
use crate::common::config::network::Network;
use crate::common::files::{Files, Repository};
use crate::common::process::Scratch;
use crate::text::memo::Memo;
use crate::text::source::Source;

/// Past this size, the downloads that have gone unused for longest are removed.
const MAX_BYTES: u64 = 2 << 30;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// The extensions of two files beside a download. Their times say when it was fetched, or found to be absent.
/// The first holds what the download has turned out to be.
const FETCHED: &str = "fetched";
const ABSENT: &str = "absent";

/// How a run came by something remote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Cached,
    Fetched,
    /// An older copy is used.
    Stale(DownloadError),
    Lacking(DownloadError),
}

type Listener = Box<dyn Fn(&Remote) + Send + Sync>;

pub struct Downloads {
    files: Files,
    /// Canonical. `None` if there is none, and can be none.
    folder: Option<PathBuf>,
    network: Network,
    servers: Arc<Servers>,
    pub images: Images,
    indexes: Indexes,
    folders: Memo<Remote, Fetched<PathBuf>>,
    outcomes: Mutex<Vec<(Remote, Outcome)>>,
    listener: OnceLock<Listener>,
    trimmed: Once,
}

/// Asks anew each time, since other runs add and remove downloads.
#[expect(clippy::disallowed_methods, reason = "the cache is no part of a commit")]
fn is_there(place: &Path) -> bool {
    place.is_dir()
}

fn found_in(place: &Path) -> Option<Found> {
    let text = cache_folder::read(&place.with_extension(FETCHED))?;
    Found::ALL.into_iter().find(|found| found.name().as_bytes() == text)
}

impl Downloads {
    pub fn new(settings: &Settings) -> Self {
        let folder = settings.cache_folder.as_ref().map(|cache| cache.join("downloads"));
        if let Some(folder) = &folder
            && settings.network.is_allowed
        {
            cache_folder::create_private_folder(folder).ok();
        }
        let folder = folder.and_then(|folder| dunce::canonicalize(folder).ok());
        let servers = Arc::new(Servers::new(settings));
        Self {
            images: Images::new(settings, servers.clone()),
            servers,
            files: settings.files.on_disk().clone(),
            folder,
            network: settings.network.clone(),
            indexes: Indexes::default(),
            folders: Memo::default(),
            outcomes: Mutex::default(),
            listener: OnceLock::new(),
            trimmed: Once::new(),
        }
    }

    /// Whether the run can get nothing remote: it has no network, and nothing was ever fetched.
    pub fn are_none(&self) -> bool {
        !self.network.is_allowed && self.folder.is_none()
    }

    /// `listener` is told of each download as it starts.
    pub fn listen(&self, listener: impl Fn(&Remote) + Send + Sync + 'static) {
        self.listener.get_or_init(|| Box::new(listener));
    }

    /// All that the run has asked for, by name.
    pub fn outcomes(&self) -> Vec<(Remote, Outcome)> {
        let mut outcomes = self.outcomes.lock().unwrap_or_else(PoisonError::into_inner).clone();
        outcomes.sort_by_cached_key(|(remote, _)| remote.shown());
        outcomes
    }

    /// Takes back what the run has said of an address that was only tried, and turned out to name something else.
    pub fn forget(&self, remote: &Remote) {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner).retain(|(asked, _)| asked != remote);
    }

    /// The URL that `helm repo add` has stored under a name.
    pub fn chart_repository_named(&self, name: &str) -> Option<&str> {
        self.servers.logins.chart_repository_named(name).map(|repository| repository.url.as_str())
    }

    /// The folder of the chart, if the artifact in this download is one.
    pub fn chart_in(&self, download: &Path) -> Option<PathBuf> {
        if found_in(download) == Some(Found::Other) {
            return None;
        }
        let entries = self.holding(download)?.entries(download).ok()?;
        let [(folder, _)] = &entries[..] else { return None };
        self.files.is_file(&folder.join("Chart.yaml")).then(|| folder.clone())
    }

    /// The download that holds a path. Nothing in it may lead out of it.
    pub fn holding(&self, path: &Path) -> Option<Repository> {
        let folder = self.folder.as_ref()?;
        Some(self.files.repository(&folder.join(path.strip_prefix(folder).ok()?.iter().next()?)))
    }

    pub fn get(&self, remote: &Remote) -> Fetched<PathBuf> {
        self.folders.get(remote.clone(), || {
            let place = self.place(remote).unwrap_or_default();
            let outcome = self.provide(remote, &place);
            self.outcomes.lock().unwrap_or_else(PoisonError::into_inner).push((remote.clone(), outcome.clone()));
            if let Outcome::Lacking(error) = outcome {
                return Err(error);
            }
            cache_folder::mark_used(&place);
            let name = remote.shown();
            let is_file = matches!(remote, Remote::File { .. });
            self.files
                .name_download(&place, name.rsplit_once('/').filter(|_| is_file).map_or(&name, |(folder, _)| folder));
            Ok(place)
        })
    }

    pub fn file(&self, url: &str, content: Content) -> Fetched<Arc<Source>> {
        let folder = self.get(&Remote::File { url: url.into(), content })?;
        self.files.repository(&folder).read(&folder.join(Remote::file_name(url))).map_err(failed)
    }

    /// Where it is in the cache, or would be.
    pub fn place(&self, remote: &Remote) -> Option<PathBuf> {
        let parts: Vec<_> = remote.key().into_iter().map(|part| serde_json::json!(part).to_string()).collect();
        let hash = blake3::hash(format!("[{}]", parts.join(", ")).as_bytes());
        Some(self.folder.as_ref()?.join(&hash.to_hex()[..32]))
    }

    fn is_due(&self, remote: &Remote, place: &Path, mark: &str) -> bool {
        let is_old = || cache_folder::age(&place.with_extension(mark)).is_none_or(|age| age > DAY);
        self.network.is_allowed
            && match remote.renewal(found_in(place)) {
                Renewal::Never => false,
                Renewal::OnRequest => self.network.refreshes,
                Renewal::Daily => self.network.refreshes || is_old(),
                Renewal::EachRun => true,
            }
    }

    /// A catalogue lacks most kinds for good. A version that is absent makes an error, and may be published any minute.
    fn is_known_absent(&self, remote: &Remote, place: &Path) -> bool {
        cache_folder::age(&place.with_extension(ABSENT)).is_some_and(|age| match remote {
            Remote::File { content: Content::Schema, .. } if !remote.is_pinned() => !self.is_due(remote, place, ABSENT),
            _ => !self.network.is_allowed && age < DAY,
        })
    }

    fn provide(&self, remote: &Remote, place: &Path) -> Outcome {
        if is_there(place) && !self.is_due(remote, place, FETCHED) {
            return Outcome::Cached;
        }
        if !is_there(place) && self.is_known_absent(remote, place) {
            return Outcome::Lacking(DownloadError::Absent);
        }
        if !self.network.is_allowed {
            return Outcome::Lacking(DownloadError::NotCached);
        }
        match self.add(remote, place) {
            Ok(()) => Outcome::Fetched,
            Err(error) if is_there(place) => Outcome::Stale(error),
            Err(error) => Outcome::Lacking(error),
        }
    }

    /// A download gets its name only when it is whole.
    fn add(&self, remote: &Remote, place: &Path) -> Fetched<()> {
        let folder = self.folder.as_ref().ok_or_else(|| failed("there is no cache folder to write to"))?;
        self.trimmed.call_once(|| cache_folder::trim(folder, MAX_BYTES));
        self.listener.get().inspect(|listener| listener(remote));
        let scratch = Scratch::new_in(folder)?;
        let new = scratch.path().join("new");
        fs::create_dir(&new)?;
        let fetched = self.fetch(remote, &new, scratch.path());
        let (mark, text) = match &fetched {
            Ok(found) => (FETCHED, found.name()),
            Err(DownloadError::Absent) => (ABSENT, ""),
            Err(error) => return Err(error.clone()),
        };
        fs::rename(place, scratch.path().join("old")).ok();
        cache_folder::write(&place.with_extension(mark), &[text.as_bytes()])?;
        fetched?;
        fs::remove_file(place.with_extension(ABSENT)).ok();
        match fs::rename(new, place) {
            // Another run may have been quicker.
            Err(error) if !is_there(place) => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn fetch(&self, remote: &Remote, to: &Path, scratch: &Path) -> Fetched<Found> {
        let servers = &*self.servers;
        match remote {
            Remote::File { url, content } => {
                let reply = servers.client.get(url, &[])?;
                if reply.status == 404 {
                    return Err(DownloadError::Absent);
                }
                let (name, bytes) = (Remote::file_name(url), reply.into_body()?);
                content.verify(name, &bytes)?;
                fs::write(to.join(name), bytes)?;
                Ok(Found::Other)
            }
            Remote::Git { url, revision, lookup } => {
                git::check_out(url, revision, lookup, &servers.client, scratch, to)
            }
            Remote::Chart { repository, name, version, lookup } => {
                let packed = if repository.starts_with("oci://") {
                    Registry::new(&format!("{repository}/{name}"), servers)?.chart(version, lookup)?
                } else {
                    self.indexes.chart(repository, name, version, servers)?
                };
                archive::unpack_chart(&packed, to).map(|()| Found::Chart)
            }
            Remote::Artifact { url, version, media_type, lookup } => {
                let (packed, found) = Registry::new(url, servers)?.layer(version, lookup, &[media_type])?;
                archive::unpack(&packed, to, 0).map(|()| found)
            }
        }
    }
}
