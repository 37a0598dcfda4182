//! What a registry says of a container image: whether it has it, its platforms and its user. No layer is downloaded.
//!
//! The cache keeps the last answer for each tag, and each manifest and configuration under its digest.

use std::path::PathBuf;
use std::sync::{Arc, Once};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::{DownloadError, Fetched, failed};
use super::http::{Method, PARALLEL_REQUESTS};
use super::registry::{self, Registry, Servers, Tags};
use super::remote::is_digest;
use crate::common::cache_folder;
use crate::common::config::Settings;
use crate::text::memo::Memo;
use crate::text::syntax::image::Reference;
use crate::text::syntax::{digest, go_json, suggest};

const MAX_BYTES: u64 = 256 << 20;

/// An image that is absent makes an error, and may be pushed any minute.
const ABSENCE_HOLDS: Duration = Duration::from_secs(24 * 60 * 60);

/// The tags are only for the help, so a long list is not read to its end.
const MAX_PAGES_OF_TAGS: usize = 20;

const TAGS_SUGGESTED: usize = 3;

/// This is also the format of a record in the cache.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    /// Not every registry tells the digest without sending the manifest.
    Present {
        digest: Option<String>,
    },
    Absent {
        nearest_tags: Vec<String>,
    },
    NoRepository,
}

#[derive(Clone)]
pub struct Answer {
    pub presence: Presence,
    /// Why the registry gave no answer today, so that this is an older one.
    pub failure: Option<DownloadError>,
}

#[derive(Clone)]
pub struct Platform {
    /// Each is empty where the image does not say.
    pub os: String,
    pub architecture: String,
    /// The digest of its manifest.
    manifest: String,
}

pub struct Images {
    folder: Option<PathBuf>,
    servers: Arc<Servers>,
    answers: Memo<Reference, Fetched<Answer>>,
    /// By the repository.
    tags: Memo<String, Fetched<Arc<Tags>>>,
    /// By the repository and the digest.
    documents: Memo<(String, String), Fetched<Arc<Value>>>,
    trimmed: Once,
}

impl Images {
    pub const PARALLEL_REQUESTS: usize = PARALLEL_REQUESTS;

    pub(super) fn new(settings: &Settings, servers: Arc<Servers>) -> Self {
        Self {
            folder: settings.cache_folder.as_ref().map(|cache| cache.join("images")),
            servers,
            answers: Memo::default(),
            tags: Memo::default(),
            documents: Memo::default(),
            trimmed: Once::new(),
        }
    }

    /// Whether a question about some image could get an answer.
    pub fn may_answer(&self) -> bool {
        self.is_online() || self.folder.as_ref().is_some_and(|folder| cache_folder::age(folder).is_some())
    }

    /// All that the run has asked about, in order, and whether the registry has answered.
    pub fn outcomes(&self) -> Vec<(Reference, Fetched<Presence>)> {
        let outcome = |answer: Answer| answer.failure.map_or(Ok(answer.presence), Err);
        let mut all: Vec<_> = self.answers.all().into_iter().map(|(image, it)| (image, it.and_then(outcome))).collect();
        all.sort_by(|one, other| one.0.cmp(&other.0));
        all
    }

    /// A tag may move or go, so with the network it is asked about in every run. A digest that was there is not.
    pub fn find(&self, image: &Reference) -> Fetched<Answer> {
        self.answers.get(image.clone(), || {
            let recorded = self.recorded(image);
            let is_settled = is_digest(&image.version)
                && matches!(recorded, Some(Presence::Present { .. }))
                && !self.servers.client.network().refreshes;
            if is_settled || !self.is_online() {
                return recorded.map(|presence| Answer { presence, failure: None }).ok_or(DownloadError::NotCached);
            }
            match (self.ask(image), recorded) {
                (Ok(presence), _) => {
                    self.record(image, &presence);
                    Ok(Answer { presence, failure: None })
                }
                (Err(error), Some(presence @ Presence::Present { .. })) => {
                    Ok(Answer { presence, failure: Some(error) })
                }
                (Err(error), _) => Err(error),
            }
        })
    }

    /// `digest` is what [`Self::find`] gave.
    pub fn platforms(&self, image: &Reference, digest: Option<&str>) -> Fetched<Vec<Platform>> {
        let digest = match digest {
            Some(digest) => digest.to_owned(),
            None => self.digest_of_tag(image)?,
        };
        let platform = |described: &Value, manifest: &str| Platform {
            os: go_json::text(&described["os"]).into(),
            architecture: go_json::text(&described["architecture"]).into(),
            manifest: manifest.into(),
        };
        let top = self.document(image, "manifests", &digest)?;
        let Some(entries) = top["manifests"].as_array() else {
            return Ok(vec![platform(&*self.configuration(image, &digest)?, &digest)]);
        };
        let listed = entries.iter().map(|entry| platform(&entry["platform"], go_json::text(&entry["digest"])));
        // Attestations are listed with this platform.
        Ok(listed.filter(|platform| platform.architecture != "unknown").collect())
    }

    /// Its `USER`, which is empty for root.
    pub fn user(&self, image: &Reference, platform: &Platform) -> Fetched<String> {
        Ok(go_json::text(&self.configuration(image, &platform.manifest)?["config"]["User"]).into())
    }

    fn is_online(&self) -> bool {
        self.servers.client.network().is_allowed
    }

    fn registry(&self, image: &Reference) -> Fetched<Registry<'_>> {
        if self.is_online() { Registry::new(&image.repository, &self.servers) } else { Err(DownloadError::NotCached) }
    }

    /// Docker Hub counts a GET of a manifest as a pull, and a HEAD not.
    fn ask(&self, image: &Reference) -> Fetched<Presence> {
        let registry = self.registry(image)?;
        let reply = registry.manifest(Method::Head, &image.version)?;
        let stated = Some(reply.header("Docker-Content-Digest")).filter(|digest| is_digest(digest));
        match reply.status {
            200 if is_digest(&image.version) && stated.is_some() => {
                Ok(Presence::Present { digest: Some(image.version.clone()) })
            }
            200 if stated.is_some() || reply.header("Content-Type").starts_with("application/vnd.") => {
                Ok(Presence::Present { digest: stated.map(String::from) })
            }
            404 => match self
                .tags
                .get(image.repository.clone(), || registry.tags(MAX_PAGES_OF_TAGS).map(Arc::new))
                .as_deref()
            {
                Ok(Tags::NoRepository) => Ok(Presence::NoRepository),
                Ok(Tags::Listed { tags, .. }) if !tags.contains(&image.version) => {
                    let nearest = suggest::most_alike(&image.version, tags.iter().map(String::as_str), TAGS_SUGGESTED);
                    let nearest_tags = if is_digest(&image.version) { Vec::new() } else { nearest };
                    Ok(Presence::Absent { nearest_tags })
                }
                // A login that may pull need not be allowed to list.
                _ => self.ask_for_manifest(&registry, image),
            },
            // It does not know HEAD, or a sign-in page has answered.
            200 | 405 | 501 => self.ask_for_manifest(&registry, image),
            _ => Err(reply.refusal()),
        }
    }

    fn ask_for_manifest(&self, registry: &Registry<'_>, image: &Reference) -> Fetched<Presence> {
        let reply = registry.manifest(Method::Get, &image.version)?;
        if reply.status == 404 && registry::says(&reply, "MANIFEST_UNKNOWN") {
            return Ok(Presence::Absent { nearest_tags: Vec::new() });
        }
        let bytes = reply.into_body()?;
        registry::json(&bytes)?.get("schemaVersion").ok_or_else(|| failed("the registry's answer is no manifest"))?;
        let digest = format!("sha256:{}", digest::sha256(&bytes));
        self.store(&digest, &bytes);
        Ok(Presence::Present { digest: Some(digest) })
    }

    fn digest_of_tag(&self, image: &Reference) -> Fetched<String> {
        let presence = self.ask_for_manifest(&self.registry(image)?, image)?;
        self.record(image, &presence);
        if let Presence::Present { digest: Some(digest) } = presence { Ok(digest) } else { Err(DownloadError::Absent) }
    }

    fn configuration(&self, image: &Reference, manifest: &str) -> Fetched<Arc<Value>> {
        let manifest = self.document(image, "manifests", manifest)?;
        let digest = manifest["config"]["digest"].as_str();
        self.document(image, "blobs", digest.ok_or_else(|| failed("its manifest names no configuration"))?)
    }

    fn document(&self, image: &Reference, collection: &str, digest: &str) -> Fetched<Arc<Value>> {
        self.documents.get((image.repository.clone(), digest.into()), || {
            if let Some(document) = self.load(digest).and_then(|bytes| registry::json(&bytes).ok()) {
                return Ok(Arc::new(document));
            }
            let bytes = self.registry(image)?.by_digest(collection, digest)?;
            let document = registry::json(&bytes)?;
            self.store(digest, &bytes);
            Ok(Arc::new(document))
        })
    }

    fn recorded(&self, image: &Reference) -> Option<Presence> {
        let file = self.file(&image.to_string())?;
        let presence = serde_json::from_slice(&cache_folder::read(&file)?).ok()?;
        let holds = matches!(presence, Presence::Present { .. }) || cache_folder::age(&file)? < ABSENCE_HOLDS;
        holds.then_some(presence)
    }

    fn record(&self, image: &Reference, presence: &Presence) {
        self.store(&image.to_string(), &serde_json::to_vec(presence).expect("it holds only text"));
    }

    fn file(&self, key: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(&blake3::hash(key.as_bytes()).to_hex()[..32]))
    }

    fn load(&self, key: &str) -> Option<Vec<u8>> {
        let file = self.file(key)?;
        cache_folder::mark_used(&file);
        cache_folder::read(&file)
    }

    /// A cache that cannot be written does not fail a run.
    fn store(&self, key: &str, bytes: &[u8]) {
        if let Some((folder, file)) = self.folder.as_ref().zip(self.file(key)) {
            self.trimmed.call_once(|| cache_folder::trim(folder, MAX_BYTES));
            cache_folder::write(&file, &[bytes]).ok();
        }
    }
}
