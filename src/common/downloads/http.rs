//! HTTP requests, each bounded in time, size and tries. Every host on the way must be allowed.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use rustc_hash::FxHashMap;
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

pub struct Client {
    network: Network,
    pub timeout: Duration,
    agent: OnceLock<ureq::Agent>,
    /// The hosts that gave no answer in time. Asking each again for every chart would take hours.
    silent: Mutex<FxHashMap<Address, DownloadError>>,
}

pub struct Reply {
    pub status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn into_body(self) -> Fetched<Vec<u8>> {
        if self.status == 200 { Ok(self.body) } else { Err(failed(format!("the server answered {}", self.status))) }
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
        _ => format!("{scheme}//{host}/{}{link}", &path[..path.rfind('/').map_or(0, |slash| slash + 1)]),
    }
}

impl Client {
    pub fn new(settings: &Settings) -> Self {
        Self {
            network: settings.network.clone(),
            timeout: settings.timeout,
            agent: Default::default(),
            silent: Default::default(),
        }
    }

    /// Follows redirects. The header `Authorization` goes to the first host only.
    pub fn get(&self, url: &str, headers: &[(&str, &str)]) -> Fetched<Reply> {
        let (first, mut url) = (allowed(url, &self.network)?, url.to_owned());
        for _ in 0..=MAX_REDIRECTS {
            let address = allowed(&url, &self.network)?;
            if address.scheme != "https" && (first.scheme == "https" || address.scheme != "http") {
                return Err(failed("it leads to an address that is not HTTPS"));
            }
            let sent: Vec<_> =
                headers.iter().filter(|(name, _)| *name != "Authorization" || address == first).collect();
            let reply = with_retries(|| self.try_once(&url, &address, &sent))?;
            if !matches!(reply.status, 301..=303 | 307 | 308) {
                return Ok(reply);
            }
            url = resolve(&url, reply.header("Location"));
        }
        Err(failed(format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    fn try_once(&self, url: &str, address: &Address, headers: &[&(&str, &str)]) -> Try<Reply> {
        let silent = || self.silent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = silent().get(address) {
            return Try::Final(Err(error.clone()));
        }
        log::debug!("requesting {}", shown_url(url));
        let mut request = self.agent().get(url.replace(' ', "%20"));
        if address.is_loopback() {
            request = request.config().proxy(None).build();
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let (head, mut body) = match request.call() {
            Ok(response) => response.into_parts(),
            Err(ureq::Error::Timeout(_)) => {
                let error = failed(format!("{} did not answer in time", address.host));
                return Try::Final(Err(silent().entry(address.clone()).or_insert(error).clone()));
            }
            Err(ureq::Error::Io(error)) if is_cut_off(&error) => return Try::Passing(failed(error), None),
            Err(error) => return Try::Final(Err(failed(format!("{} cannot be reached: {error}", address.host)))),
        };
        let mut reply = Reply { status: head.status.as_u16(), headers: head.headers, body: Vec::new() };
        if matches!(reply.status, 429 | 500 | 502..=504) {
            let pause = reply.header("Retry-After").parse().ok().map(Duration::from_secs);
            return Try::Passing(failed(format!("the server answered {}", reply.status)), pause);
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
                .http_status_as_error(false)
                .user_agent(concat!("kubevet/", env!("CARGO_PKG_VERSION")))
                .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
            config.build().into()
        })
    }
}

fn is_cut_off(error: &std::io::Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}

#[test]
fn links_are_resolved_against_their_page() {
    for (link, expected) in [
        ("web-1.tgz", "https://example.com/charts/web-1.tgz"),
        ("/web?from=http://a", "https://example.com/web?from=http://a"),
        ("//example.org/web", "https://example.org/web"),
        ("oci://example.org/web:1", "oci://example.org/web:1"),
    ] {
        assert_eq!(resolve("https://example.com/charts/index.yaml?a=/b", link), expected);
    }
}
