//! Pulls from an OCI registry, by the distribution specification.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::archive::verified;
use super::error::{DownloadError, Fetched, failed};
use super::http::{self, Client, Reply};
use super::logins;
use super::remote::is_digest;
use crate::common::config::network::Address;
use crate::text::syntax::{go_json, url, versions};

const MANIFESTS: &str =
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
const CHART_LAYERS: [&str; 2] = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];
const MAX_PAGES_OF_TAGS: usize = 100;

/// One repository of a registry.
pub struct Registry<'a> {
    client: &'a Client,
    /// As it is written, with its port.
    host: String,
    /// `https://HOST/v2/NAME`.
    base: String,
    authorization: Option<String>,
}

impl<'a> Registry<'a> {
    /// `url` is `oci://HOST/NAME`. Only a registry on this machine is reached without TLS.
    pub fn new(url: &str, client: &'a Client) -> Fetched<Self> {
        let (host, name) = url.trim_start_matches("oci://").split_once('/').unwrap_or_default();
        let address = if name.split('/').all(is_name) { Address::of(&format!("https://{host}/")) } else { None };
        let address = address.ok_or_else(|| failed("it is not the address of an OCI repository"))?;
        let scheme = if address.is_loopback() { "http" } else { "https" };
        let server = if logins::is_docker_hub(host) { "registry-1.docker.io" } else { host };
        Ok(Self { client, host: host.into(), base: format!("{scheme}://{server}/v2/{name}"), authorization: None })
    }

    pub fn chart(&mut self, version: &str) -> Fetched<Vec<u8>> {
        self.layer(version, &CHART_LAYERS)
    }

    /// The first layer of one of these media types; an empty one stands for any.
    pub fn layer(&mut self, version: &str, media_types: &[&str]) -> Fetched<Vec<u8>> {
        let manifest = json(&self.manifest(version)?)?;
        let is_wanted = |layer: &&Value| media_types.iter().any(|&it| it.is_empty() || layer["mediaType"] == it);
        let layer = go_json::items(&manifest["layers"]).iter().find(is_wanted);
        let digest = layer.map(|layer| go_json::text(&layer["digest"])).filter(|digest| is_name(digest));
        let digest = digest.ok_or_else(|| failed("the artifact has no layer of the right media type"))?;
        verified(self.get(&format!("{}/blobs/{digest}", self.base))?.into_body()?, digest)
    }

    fn manifest(&mut self, version: &str) -> Fetched<Vec<u8>> {
        let tag = version.replace('+', "_");
        if is_name(&tag) {
            let reply = self.get(&format!("{}/manifests/{tag}", self.base))?;
            if is_digest(version) {
                return verified(reply.into_body()?, version);
            }
            if reply.status != 404 {
                return reply.into_body();
            }
        }
        // A registry may say "not found" of what it keeps private, so only its list of tags proves absence.
        let tags: Vec<_> = self.tags()?.iter().map(|tag| tag.replace('_', "+")).collect();
        let tag = versions::choose(version, tags.iter().map(String::as_str)).ok_or(DownloadError::Absent)?;
        self.get(&format!("{}/manifests/{}", self.base, tag.replace('+', "_")))?.into_body()
    }

    fn tags(&mut self) -> Fetched<Vec<String>> {
        let (mut page, mut tags) = (format!("{}/tags/list", self.base), Vec::new());
        for _ in 0..MAX_PAGES_OF_TAGS {
            let reply = self.get(&page)?;
            let next = reply.header("Link").split(['<', '>']).nth(1).map(|next| http::resolve(&page, next));
            let list = json(&reply.into_body()?)?;
            tags.extend(go_json::items(&list["tags"]).iter().map(|tag| go_json::text(tag).to_owned()));
            match next {
                Some(next) if Address::of(&next) == Address::of(&self.base) => page = next,
                _ => return Ok(tags),
            }
        }
        Err(failed(format!("its tags fill more than {MAX_PAGES_OF_TAGS} pages")))
    }

    /// Logs in if the registry asks for that, as most do for public charts too.
    fn get(&mut self, url: &str) -> Fetched<Reply> {
        let mut headers = vec![("Accept", MANIFESTS), ("Accept", "*/*")];
        headers.extend(self.authorization.as_deref().map(|value| ("Authorization", value)));
        let reply = self.client.get(url, &headers)?;
        if reply.status != 401 || self.authorization.is_some() {
            return Ok(reply);
        }
        self.authorization = Some(self.log_in(reply.header("WWW-Authenticate"))?);
        self.get(url)
    }

    fn log_in(&self, challenge: &str) -> Fetched<String> {
        static PARAMETER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(\w+)="([^"]*)""#).expect("it is valid"));
        let login = logins::basic(&self.host, self.client.timeout);
        if !challenge.to_lowercase().starts_with("bearer") {
            return login.ok_or_else(|| failed("the registry wants a login; run `helm registry login`"));
        }
        let (mut realm, mut query) = ("", Vec::new());
        for (_, [name, value]) in PARAMETER.captures_iter(challenge).map(|found| found.extract()) {
            match name {
                "realm" => realm = value,
                "service" | "scope" => query.push(format!("{name}={}", url::escape(value, b"-._~"))),
                _ => {}
            }
        }
        if self.base.starts_with("https:") && !realm.starts_with("https:") {
            return Err(failed("the registry asks for a login without TLS"));
        }
        let url = format!("{realm}{}{}", if realm.contains('?') { '&' } else { '?' }, query.join("&"));
        let headers = Vec::from_iter(login.as_deref().map(|login| ("Authorization", login)));
        let answer = json(&self.client.get(&url, &headers)?.into_body()?)?;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        Ok(format!("Bearer {}", token.ok_or_else(|| failed("the registry gave no token"))?))
    }
}

/// Whether it can stand as one step of a URL's path.
fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte))
}

fn json(bytes: &[u8]) -> Fetched<Value> {
    serde_json::from_slice(bytes).map_err(|_| failed("the registry's answer is not JSON"))
}
