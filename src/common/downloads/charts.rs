//! Chart repositories over HTTP: an `index.yaml` that lists archives.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::error::{DownloadError, Fetched, failed};
use super::http;
use super::logins::ChartRepository;
use super::registry::{Registry, Servers};
use super::remote::TagLookup;
use crate::common::config::network::Address;
use crate::text::memo::Memo;
use crate::text::source::{self, Source};
use crate::text::syntax::versions;
use crate::text::yaml::{self, Node};

/// The versions of each chart, by its name.
type Index = FxHashMap<String, Vec<Listed>>;

struct Listed {
    version: String,
    url: String,
}

/// Reads the index of each repository once in a run.
#[derive(Default)]
pub struct Indexes(Memo<String, Fetched<Arc<Index>>>);

impl Indexes {
    /// Like helm, it does not compare the archive with the index's digest, which is often stale.
    pub fn chart(&self, repository: &str, name: &str, version: &str, servers: &Servers) -> Fetched<Vec<u8>> {
        let (folder, query) = repository.split_at(repository.find('?').unwrap_or(repository.len()));
        let page = format!("{}/index.yaml{query}", folder.trim_end_matches('/'));
        let get = |url: &str| {
            let stored = servers.logins.chart_repository_at(repository);
            let is_trusted = |it: &&ChartRepository| it.passes_login_on || Address::of(url) == Address::of(&page);
            let login = stored.filter(is_trusted).and_then(|it| it.authorization.as_deref());
            let reply = servers.client.get(url, &Vec::from_iter(login.map(|login| ("Authorization", login))))?;
            if reply.status == 401 && login.is_none() {
                return Err(failed("the server answered 401; store a login with `helm repo add --username`"));
            }
            reply.into_body()
        };
        let index = self.0.get(page.clone(), || read(get(&page)?).map(Arc::new))?;
        let listed = index.get(name).ok_or(DownloadError::Absent)?;
        let chosen = versions::choose(version, listed.iter().map(|listed| &*listed.version));
        let chosen = listed.iter().find(|listed| Some(&*listed.version) == chosen).ok_or(DownloadError::Absent)?;
        let mut url = http::resolve(&page, &chosen.url);
        if let Some((image, tag)) = url.rsplit_once(':').filter(|(image, _)| image.starts_with("oci://")) {
            return Registry::new(image, servers)?.chart(tag, &TagLookup::Name);
        }
        // The query may hold a token, which helm hands on to relative links only.
        if !chosen.url.contains("//") && !url.contains('?') {
            url += query;
        }
        get(&url)
    }
}

fn read(bytes: Vec<u8>) -> Fetched<Index> {
    let source = Source::generated(source::decode(bytes));
    let document = yaml::parse(&source).ok();
    let charts = document.as_ref().and_then(|index| index.root().get("entries")).filter(|charts| charts.is_map());
    let listed = |entry: Node<'_>| Listed {
        version: entry.get("version").map_or("", Node::spelling).into(),
        url: entry.items_at("urls").next().map_or("", Node::spelling).into(),
    };
    let charts = charts.ok_or_else(|| failed("its index.yaml is not the index of a chart repository"))?.entries();
    Ok(charts.map(|(name, versions)| (name.into(), versions.items().map(listed).collect())).collect())
}
