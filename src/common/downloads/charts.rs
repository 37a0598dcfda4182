//! Chart repositories over HTTP: an `index.yaml` that lists archives.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::archive::verified;
use super::error::{DownloadError, Fetched, failed};
use super::http::{self, Client};
use super::registry::Registry;
use crate::text::memo::Memo;
use crate::text::source::{self, Source};
use crate::text::syntax::versions;
use crate::text::yaml::{self, Node};

/// The versions of each chart, by its name.
type Index = FxHashMap<String, Vec<Listed>>;

struct Listed {
    version: String,
    url: String,
    digest: String,
}

/// Reads the index of each repository once in a run.
#[derive(Default)]
pub struct Indexes(Memo<String, Fetched<Arc<Index>>>);

impl Indexes {
    pub fn chart(&self, repository: &str, name: &str, version: &str, client: &Client) -> Fetched<Vec<u8>> {
        let page = format!("{repository}/index.yaml");
        let index = self.0.get(page.clone(), || read(&page, client).map(Arc::new))?;
        let listed = index.get(name).ok_or(DownloadError::Absent)?;
        let chosen = versions::choose(version, listed.iter().map(|listed| &*listed.version));
        let chosen = listed.iter().find(|listed| Some(&*listed.version) == chosen).ok_or(DownloadError::Absent)?;
        let url = http::resolve(&page, &chosen.url);
        if let Some((image, tag)) = url.rsplit_once(':').filter(|(image, _)| image.starts_with("oci://")) {
            return Registry::new(image, client)?.chart(tag);
        }
        let packed = client.get(&url, &[])?.into_body()?;
        if chosen.digest.is_empty() { Ok(packed) } else { verified(packed, &chosen.digest) }
    }
}

fn read(page: &str, client: &Client) -> Fetched<Index> {
    let source = Source::generated(source::decode(client.get(page, &[])?.into_body()?));
    let document = yaml::parse(&source).ok();
    let charts = document.as_ref().and_then(|index| index.root().get("entries")).filter(|charts| charts.is_map());
    let listed = |entry: Node<'_>| Listed {
        version: entry.get("version").map_or("", Node::spelling).into(),
        url: entry.items_at("urls").next().map_or("", Node::spelling).into(),
        digest: entry.get("digest").filter(|digest| !digest.is_null()).map_or("", Node::spelling).into(),
    };
    let charts = charts.ok_or_else(|| failed("its index.yaml is not the index of a chart repository"))?.entries();
    Ok(charts.map(|(name, versions)| (name.into(), versions.items().map(listed).collect())).collect())
}
