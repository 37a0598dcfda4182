//! Charts in chart repositories and OCI registries: mapped to a folder, in the cache, or pulled there.

use std::path::PathBuf;

use super::checkout::{Checkout, without_variables};
use super::draft::{DeployedFrom, Followed, NotFollowed, TargetDraft};
use super::field::Field;
use super::rules::PATH;
use crate::common::downloads::{DownloadError, Remote, TagLookup};

pub struct RemoteChart<'a> {
    /// A chart repository, or the `oci://` path that holds the chart.
    repository: String,
    name: &'a str,
    /// A version, a range of versions, a digest, or empty for the newest.
    version: &'a str,
    lookup: TagLookup,
}

impl<'a> RemoteChart<'a> {
    pub fn new(repository: &str, name: &'a str, version: &'a str) -> Self {
        let repository = repository.trim_end_matches('/').into();
        Self { repository, name, version: version.trim(), lookup: TagLookup::default() }
    }

    pub fn by(self, lookup: TagLookup) -> Self {
        Self { lookup, ..self }
    }

    /// From an `oci://` URL that ends in the chart's name.
    pub fn at(url: &'a str, version: &'a str) -> Self {
        let (repository, name) = url.trim_end_matches('/').rsplit_once('/').unwrap_or((url, ""));
        Self::new(repository, name, version)
    }

    fn url(&self) -> String {
        format!("{}/{}", self.repository, self.name)
    }

    /// The chart's folder, in the repository or in the cache. `named` is the field that asks for it.
    pub fn open(&self, checkout: &Checkout<'_>, named: &Field<'_>, out: &mut TargetDraft) -> Followed<PathBuf> {
        let remote = Remote::chart_by(self.lookup.clone(), &self.repository, self.name, self.version);
        let mut mapped = [self.url(), self.repository.clone()].into_iter().filter_map(|url| checkout.mapped(&url));
        if let Some(folder) = mapped.find(|folder| checkout.repository.files.is_file(&folder.join("Chart.yaml"))) {
            out.remarks.notes.push(format!("`sources` maps the chart {} to this folder", remote.shown()));
            out.origin = DeployedFrom::Folder(folder.clone());
            return Ok(folder);
        }
        out.origin = DeployedFrom::Remote(remote.shown());
        without_variables(&self.url()).and(without_variables(self.version))?;
        let is_fetchable = ["https://", "http://", "oci://"].iter().any(|scheme| self.repository.starts_with(scheme));
        let is_name = |name: &str| name.starts_with(char::is_alphanumeric) && !name.contains([':', '\\']);
        if !is_fetchable || !self.name.split('/').all(is_name) {
            let remedy = "map it to a folder under `sources` in kubevet.yaml";
            return Err(NotFollowed::gap("a chart is not named by an HTTP or OCI address", remedy));
        }
        if !remote.is_pinned() {
            out.remarks.notes.push("its version is not pinned: this is the chart that was last fetched for it".into());
        }
        checkout.renderer.toolbox.downloads.get(&remote).map_err(|error| match error {
            DownloadError::Absent => {
                let fault = named.fault(&PATH, format!("the chart {} does not exist", remote.shown()));
                fault.help("check its name and version against its repository").into()
            }
            DownloadError::NotCached => NotFollowed::Gap(error.gap("a remote chart")),
            _ => NotFollowed::Gap(error.gap(&format!("the chart {}", remote.shown()))),
        })
    }
}
