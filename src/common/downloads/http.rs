//! HTTP requests, each bounded in time, size and tries. Every host on the way must be allowed.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use rustc_hash::FxHashMap;
use ureq::RequestBuilder;
use ureq::http::HeaderMap;
use ureq::tls::{RootCerts, TlsConfig};

use super::error::{DownloadError, Fetched, failed};
use crate::common::config::Settings;
use crate::common::config::network::{Address, Network};
use crate::common::show::text::shown_url;

const MAX_BYTES: u64 = 128 << 20;
const MAX_REDIRECTS: usize = 10;
const MAX_TRIES: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
const TIME_TO_CONNECT: Duration = Duration::from_secs(15);

/// A host that has ended this many requests in a row with 429 is left alone for the rest of the run.
const MAX_RATE_LIMITED: u32 = 8;

/// How many requests may be open at once where they need no core each.
pub const PARALLEL_REQUESTS: usize = 16;

pub struct Client {
    network: Network,
    pub timeout: Duration,
    agent: OnceLock<ureq::Agent>,
    /// The hosts that gave no answer in time. Asking each again for every chart would take hours.
    silent: Mutex<FxHashMap<Address, DownloadError>>,
    rate_limited: Mutex<FxHashMap<Address, u32>>,
}

#[derive(Clone, Copy)]
pub enum Method<'a> {
    Get,
    Head,
    /// A POST of an encoded form. It may hold a credential, so it follows no redirect.
    Form(&'a str),
}

pub struct Reply {
    pub status: u16,
    /// After all redirects.
    pub url: String,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn into_body(self) -> Fetched<Vec<u8>> {
        if self.status == 200 { Ok(self.body) } else { Err(self.refusal()) }
    }

    /// Also of an answer that is no success.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn refusal(&self) -> DownloadError {
        if self.status == 429 {
            return DownloadError::RateLimited;
        }
        failed(format!("the server answered {}", self.status))
    }
}

/// What one try gave.
pub enum Try<T> {
    Final(Fetched<T>),
    /// It is worth another, after the pause that the server asks for.
    Passing(DownloadError, Option<Duration>),
}

pub fn with_retries<T>(attempt: impl Fn() -> Try<T>) -> Fetched<T> {
    let mut tries = 1;
    loop {
        match attempt() {
            Try::Final(result) => return result,
            Try::Passing(error, pause) if tries == MAX_TRIES || pause > Some(LONGEST_PAUSE) => return Err(error),
            Try::Passing(_, pause) => std::thread::sleep(pause.unwrap_or(Duration::from_millis(500) * tries)),
        }
        tries += 1;
    }
}

pub fn allowed(url: &str, network: &Network) -> Fetched<Address> {
    let address = Address::of(url).ok_or_else(|| failed("it has no plain HTTP or SSH address"))?;
    if network.allows(&address) { Ok(address) } else { Err(DownloadError::HostNotAllowed(address.host)) }
}

/// A link on the page at `base`.
pub fn resolve(base: &str, link: &str) -> String {
    let base = base.split(['?', '#']).next().unwrap_or_default();
    let (scheme, rest) = base.split_once("//").unwrap_or_default();
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    match link {
        _ if link.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?'])) => link.into(),
        _ if link.starts_with("//") => format!("{scheme}{link}"),
        _ if link.starts_with('/') => format!("{scheme}//{host}{link}"),
        _ => {
            let (mut folders, mut link): (Vec<_>, _) = (path.split('/').collect(), link);
            folders.pop();
            // A bucket takes `..` for a part of a file's name.
            while let Some((step @ ("." | ".."), rest)) = link.split_once('/') {
                folders.truncate(folders.len().saturating_sub(usize::from(step == "..")));
                link = rest;
            }
            folders.push(link);
            format!("{scheme}//{host}/{}", folders.join("/"))
        }
    }
}

impl Client {
    pub fn new(settings: &Settings) -> Self {
        Self {
            network: settings.network.clone(),
            timeout: settings.timeout,
            agent: OnceLock::new(),
            silent: Mutex::default(),
            rate_limited: Mutex::default(),
        }
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn get(&self, url: &str, headers: &[(&str, &str)]) -> Fetched<Reply> {
        self.send(Method::Get, url, headers)
    }

    /// Follows redirects. The header `Authorization` goes to the first host only.
    pub fn send(&self, method: Method<'_>, url: &str, headers: &[(&str, &str)]) -> Fetched<Reply> {
        let (first, mut url) = (allowed(url, &self.network)?, url.to_owned());
        for _ in 0..=MAX_REDIRECTS {
            let address = allowed(&url, &self.network)?;
            if address.scheme != "https" && (first.scheme == "https" || address.scheme != "http") {
                return Err(failed("it leads to an address that is not HTTPS"));
            }
            let sent: Vec<_> =
                headers.iter().filter(|(name, _)| *name != "Authorization" || address == first).collect();
            let reply = self.within_rate_limit(&address, || self.try_once(method, &url, &address, &sent))?;
            if !matches!(reply.status, 301..=303 | 307 | 308) || matches!(method, Method::Form(_)) {
                return Ok(reply);
            }
            url = resolve(&url, reply.header("Location"));
        }
        Err(failed(format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    fn within_rate_limit(&self, address: &Address, attempt: impl Fn() -> Try<Reply>) -> Fetched<Reply> {
        let counts = || self.rate_limited.lock().unwrap_or_else(PoisonError::into_inner);
        if counts().get(address).is_some_and(|count| *count >= MAX_RATE_LIMITED) {
            return Err(DownloadError::RateLimited);
        }
        let reply = with_retries(attempt);
        if matches!(reply, Err(DownloadError::RateLimited)) {
            *counts().entry(address.clone()).or_default() += 1;
        } else {
            counts().remove(address);
        }
        reply
    }

    fn try_once(&self, method: Method<'_>, url: &str, address: &Address, headers: &[&(&str, &str)]) -> Try<Reply> {
        let silent = || self.silent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = silent().get(address) {
            return Try::Final(Err(error.clone()));
        }
        log::debug!("requesting {}", shown_url(url));
        let (agent, escaped) = (self.agent(), url.replace(' ', "%20"));
        let response = match method {
            Method::Get => prepared(agent.get(escaped), address, headers).call(),
            Method::Head => prepared(agent.head(escaped), address, headers).call(),
            Method::Form(form) => prepared(agent.post(escaped), address, headers)
                .content_type("application/x-www-form-urlencoded")
                .send(form),
        };
        let (head, mut body) = match response {
            Ok(response) => response.into_parts(),
            Err(ureq::Error::Timeout(_)) => {
                let error = failed(format!("{} did not answer in time", address.host));
                return Try::Final(Err(silent().entry(address.clone()).or_insert(error).clone()));
            }
            Err(ureq::Error::Io(error)) if is_cut_off(&error) => return Try::Passing(failed(error), None),
            Err(error) => return Try::Final(Err(failed(format!("{} cannot be reached: {error}", address.host)))),
        };
        let mut reply =
            Reply { status: head.status.as_u16(), url: url.into(), headers: head.headers, body: Vec::new() };
        if matches!(reply.status, 429 | 500 | 502..=504) {
            let pause = reply.header("Retry-After").parse().ok().map(Duration::from_secs);
            return Try::Passing(reply.refusal(), pause);
        }
        let read = match body.content_length() {
            Some(length) if length > MAX_BYTES => Err(ureq::Error::BodyExceedsLimit(length)),
            _ => body.with_config().limit(MAX_BYTES).read_to_vec(),
        };
        reply.body = match read {
            Ok(body) => body,
            Err(ureq::Error::BodyExceedsLimit(_)) => {
                return Try::Final(Err(failed(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20))));
            }
            Err(ureq::Error::Timeout(_)) => return Try::Final(Err(failed("it did not arrive in time"))),
            Err(_) => return Try::Passing(failed("the answer was cut off"), None),
        };
        Try::Final(Ok(reply))
    }

    fn agent(&self) -> &ureq::Agent {
        self.agent.get_or_init(|| {
            let config = ureq::Agent::config_builder()
                .timeout_global(Some(self.timeout))
                .timeout_connect(Some(TIME_TO_CONNECT))
                .max_redirects(0)
                .max_idle_connections(4 * PARALLEL_REQUESTS)
                .max_idle_connections_per_host(PARALLEL_REQUESTS)
                .http_status_as_error(false)
                .user_agent(concat!("kubevet/", env!("CARGO_PKG_VERSION")))
                .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
            config.build().into()
        })
    }
}

fn prepared<B>(mut request: RequestBuilder<B>, address: &Address, headers: &[&(&str, &str)]) -> RequestBuilder<B> {
    if address.is_loopback() {
        request = request.config().proxy(None).build();
    }
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    request
}

fn is_cut_off(error: &std::io::Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}

#[test]
fn links_are_resolved_against_their_page() {
    for (link, expected) in [
        ("web-1.tgz", "https://example.com/charts/web-1.tgz"),
        ("./../web-1.tgz", "https://example.com/web-1.tgz"),
        ("/web?from=http://a", "https://example.com/web?from=http://a"),
        ("//example.org/web", "https://example.org/web"),
        ("oci://example.org/web:1", "oci://example.org/web:1"),
    ] {
        assert_eq!(resolve("https://example.com/charts/index.yaml?a=/b", link), expected);
    }
}
