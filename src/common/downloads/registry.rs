//! Pulls from an OCI registry, by the distribution specification.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use regex::Regex;
use serde_json::Value;

use super::archive::verified;
use super::error::{DownloadError, Fetched, failed};
use super::http::{self, Client, Method, Reply};
use super::logins::{self, Logins};
use super::remote::{Found, TagLookup, is_digest};
use super::tokens::Challenge;
use crate::common::config::Settings;
use crate::common::config::network::Address;
use crate::text::memo::Memo;
use crate::text::syntax::{go_json, versions};

const MANIFESTS: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json, */*";
const CHART_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const CHART_LAYERS: [&str; 2] = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];

/// quay.io and ghcr.io give 100 tags a page.
const MAX_PAGES_OF_TAGS: usize = 100;

/// How many entries of an index are searched for a chart or an artifact.
const MAX_INDEX_ENTRIES: usize = 8;

/// What all the requests of a run share.
pub struct Servers {
    pub client: Client,
    pub logins: Logins,
    /// By the registry's address.
    demands: Memo<String, Arc<Mutex<Demand>>>,
    /// The `Authorization` header, by the repository's address.
    authorizations: Memo<String, Arc<Mutex<Option<String>>>>,
}

/// What a registry is known to demand. With it, a request is not refused once before it is answered.
#[derive(Default)]
struct Demand {
    has_answered: bool,
    challenge: Option<Challenge>,
}

impl Servers {
    pub fn new(settings: &Settings) -> Self {
        Self {
            client: Client::new(settings),
            logins: Logins::new(settings.timeout),
            demands: Memo::default(),
            authorizations: Memo::default(),
        }
    }
}

/// One repository of a registry.
pub struct Registry<'a> {
    servers: &'a Servers,
    /// As it is written, with its port.
    host: String,
    name: String,
    /// `https://HOST/v2/NAME`.
    base: String,
}

pub enum Tags {
    Listed {
        tags: Vec<String>,
        are_all: bool,
    },
    /// The registry says that it has no such repository. Some say so of a private one.
    NoRepository,
}

impl<'a> Registry<'a> {
    /// `url` is `oci://HOST/NAME`. Only a registry on this machine is reached without TLS.
    pub fn new(url: &str, servers: &'a Servers) -> Fetched<Self> {
        let (host, name) = url.trim_start_matches("oci://").trim_end_matches('/').split_once('/').unwrap_or_default();
        let address = if name.split('/').all(is_name) { Address::of(&format!("https://{host}/")) } else { None };
        let address = address.ok_or_else(|| failed("it is not the address of an OCI repository"))?;
        let scheme = if address.is_loopback() { "http" } else { "https" };
        let is_hub = logins::is_docker_hub(host);
        let server = if is_hub { "registry-1.docker.io" } else { host };
        let name = if is_hub && !name.contains('/') { format!("library/{name}") } else { name.into() };
        let base = format!("{scheme}://{server}/v2/{name}");
        http::allowed(&base, servers.client.network())?;
        Ok(Self { servers, host: host.into(), name, base })
    }

    pub fn chart(&self, version: &str, lookup: &TagLookup) -> Fetched<Vec<u8>> {
        self.layer(version, lookup, &CHART_LAYERS).map(|(packed, _)| packed)
    }

    /// The first layer of one of these media types; an empty one stands for any. An index is searched for it.
    pub fn layer(&self, version: &str, lookup: &TagLookup, media_types: &[&str]) -> Fetched<(Vec<u8>, Found)> {
        let top = json(&self.find_manifest(version, lookup)?)?;
        let entries = go_json::items(&top["manifests"]).iter().take(MAX_INDEX_ENTRIES);
        let listed = entries.map(|entry| json(&self.by_digest("manifests", go_json::text(&entry["digest"]))?));
        for manifest in [Ok(top.clone())].into_iter().chain(listed) {
            let manifest = manifest?;
            let is_chart = manifest["config"]["mediaType"] == CHART_CONFIG;
            // A chart's provenance file may come before the chart.
            let wanted = if is_chart && media_types == [""] { &CHART_LAYERS } else { media_types };
            let is_wanted = |layer: &&Value| wanted.iter().any(|&it| it.is_empty() || layer["mediaType"] == it);
            if let Some(layer) = go_json::items(&manifest["layers"]).iter().find(is_wanted) {
                let packed = self.by_digest("blobs", go_json::text(&layer["digest"]))?;
                return Ok((packed, if is_chart { Found::Chart } else { Found::Other }));
            }
        }
        Err(failed("the artifact has no layer of the right media type"))
    }

    /// `collection` is `manifests` or `blobs`.
    pub fn by_digest(&self, collection: &str, digest: &str) -> Fetched<Vec<u8>> {
        if !is_name(digest) {
            return Err(failed("the registry names something by a digest that is not valid"));
        }
        verified(self.send(Method::Get, &format!("{}/{collection}/{digest}", self.base))?.into_body()?, digest)
    }

    /// `reference` is a tag or a digest.
    pub fn manifest(&self, method: Method<'_>, reference: &str) -> Fetched<Reply> {
        self.send(method, &format!("{}/manifests/{reference}", self.base))
    }

    fn find_manifest(&self, version: &str, lookup: &TagLookup) -> Fetched<Vec<u8>> {
        let tag = version.replace('+', "_");
        let is_range = matches!(lookup, TagLookup::Range { .. });
        let is_only_name =
            is_digest(version) || *lookup == TagLookup::Name || (!is_range && versions::is_exact(version));
        if !is_range && is_name(&tag) {
            let reply = self.manifest(Method::Get, &tag)?;
            if reply.status != 404 {
                return if is_digest(version) { verified(reply.into_body()?, version) } else { reply.into_body() };
            }
        }
        // A registry may say "not found" of what it keeps private, so only its list of tags proves absence.
        let tags = match self.tags(if is_only_name { 1 } else { MAX_PAGES_OF_TAGS })? {
            Tags::NoRepository => return Err(failed("the registry has no such repository, or keeps it private")),
            Tags::Listed { .. } if is_only_name => return Err(DownloadError::Absent),
            Tags::Listed { tags, are_all: true } => tags,
            Tags::Listed { .. } => return Err(failed(format!("its tags fill more than {MAX_PAGES_OF_TAGS} pages"))),
        };
        let filter = Regex::new(lookup.filter()).map_err(|_| failed("its semverFilter is no regular expression"))?;
        let tags: Vec<_> = tags.iter().filter(|tag| filter.is_match(tag)).map(|tag| tag.replace('_', "+")).collect();
        let tag = versions::choose(version, tags.iter().map(String::as_str)).ok_or(DownloadError::Absent)?;
        self.manifest(Method::Get, &tag.replace('+', "_"))?.into_body()
    }

    pub fn tags(&self, max_pages: usize) -> Fetched<Tags> {
        let (mut page, mut tags) = (format!("{}/tags/list", self.base), Vec::new());
        for _ in 0..max_pages {
            let reply = self.send(Method::Get, &page)?;
            if reply.status == 404 && says(&reply, "NAME_UNKNOWN") {
                return Ok(Tags::NoRepository);
            }
            let next = reply.header("Link").split(['<', '>']).nth(1).map(|next| http::resolve(&reply.url, next));
            let answered_by = Address::of(&reply.url);
            let list = json(&reply.into_body()?)?;
            let listed = list.get("tags").ok_or_else(|| failed("the registry's answer is no list of tags"))?;
            tags.extend(go_json::items(listed).iter().map(|tag| go_json::text(tag).to_owned()));
            match next {
                Some(next) if Address::of(&next) == answered_by => page = next,
                next => return Ok(Tags::Listed { tags, are_all: next.is_none() }),
            }
        }
        Ok(Tags::Listed { tags, are_all: false })
    }

    /// Logs in if the registry asks for that, and once more if it then refuses, since a token lasts only minutes.
    fn send(&self, method: Method<'_>, url: &str) -> Fetched<Reply> {
        let demand = self.servers.demands.get(self.host.clone(), Arc::default);
        let known = locked(&demand);
        let challenge = known.challenge.clone();
        // The other requests to a registry wait for its first answer.
        let first = (!known.has_answered).then_some(known);
        let used = challenge.and_then(|challenge| self.authorization(&challenge, None).ok()?);
        let reply = self.send_with(method, url, used.as_deref());
        let refusal = reply.as_ref().ok().filter(|it| it.status == 401 && self.is_own(&it.url));
        let challenge = refusal.map(|refusal| Challenge::parse(refusal.header("WWW-Authenticate")));
        {
            let mut known = first.unwrap_or_else(|| locked(&demand));
            known.has_answered = true;
            known.challenge = challenge.clone().map(Challenge::without_scope).or(known.challenge.take());
        }
        let Some(challenge) = challenge else { return reply };
        match self.authorization(&challenge, used.as_deref())? {
            None => Err(failed("the registry wants a login; run `docker login` or `helm registry login`")),
            renewed if renewed == used => reply,
            renewed => self.send_with(method, url, renewed.as_deref()),
        }
    }

    fn send_with(&self, method: Method<'_>, url: &str, authorization: Option<&str>) -> Fetched<Reply> {
        let mut headers = vec![("Accept", MANIFESTS)];
        if self.is_own(url) {
            headers.extend(authorization.map(|value| ("Authorization", value)));
        }
        self.servers.client.send(method, url, &headers)
    }

    /// The login is for this registry, and not for a host that it redirects to, as registry.k8s.io does.
    fn is_own(&self, url: &str) -> bool {
        Address::of(url) == Address::of(&self.base)
    }

    /// The one that the repository's requests share, unless that is the `refused` one.
    fn authorization(&self, challenge: &Challenge, refused: Option<&str>) -> Fetched<Option<String>> {
        if matches!(challenge, Challenge::Bearer { realm, .. } if self.base.starts_with("https:") && !realm.starts_with("https:"))
        {
            return Err(failed("the registry asks for a login without TLS"));
        }
        let shared = self.servers.authorizations.get(self.base.clone(), Arc::default);
        let mut shared = locked(&shared);
        if shared.is_none() || shared.as_deref() == refused {
            let login = self.servers.logins.of_registry(&self.host);
            *shared = challenge.answer(&self.name, login.as_ref(), &self.servers.client)?;
        }
        Ok(shared.clone())
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Only a registry sends such a code, so it tells a registry's 404 from a web server's. Harbor has one code for all.
pub fn says(reply: &Reply, code: &str) -> bool {
    [code, "NOT_FOUND"].contains(&go_json::text(&reply.json()["errors"][0]["code"]))
}

/// Whether it can stand as one step of a URL's path.
fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte))
}

pub fn json(bytes: &[u8]) -> Fetched<Value> {
    serde_json::from_slice(bytes).map_err(|_| failed("the registry's answer is not JSON"))
}
