//! Charts in chart repositories and OCI registries: mapped to a folder, in the cache, or pulled there.

use std::path::PathBuf;

use super::checkout::{Checkout, without_variables};
use super::draft::{DeployedFrom, Followed, NotFollowed, TargetDraft};
use super::field::Field;
use super::rules::PATH;
use crate::config::sources;

pub struct RemoteChart<'a> {
    /// A chart repository, or the `oci://` path that holds the chart.
    repository: String,
    name: &'a str,
    /// A version, a range of versions, a digest, or empty for the newest.
    version: &'a str,
}

impl<'a> RemoteChart<'a> {
    pub fn new(repository: &str, name: &'a str, version: &'a str) -> Self {
        Self { repository: repository.trim_end_matches('/').into(), name, version: version.trim() }
    }

    /// From an `oci://` URL that ends in the chart's name.
    pub fn at(url: &'a str, version: &'a str) -> Self {
        let (repository, name) = url.trim_end_matches('/').rsplit_once('/').unwrap_or((url, ""));
        Self::new(repository, name, version)
    }

    fn url(&self) -> String {
        format!("{}/{}", self.repository, self.name)
    }

    /// Without credentials.
    fn shown(&self) -> String {
        format!("{} {}", sources::segments(&self.url()).join("/"), self.version).trim_end().into()
    }

    /// The chart's folder, in the repository or in the cache. `named` is the field that asks for it.
    pub fn open(&self, checkout: &Checkout<'_>, named: &Field<'_>, out: &mut TargetDraft) -> Followed<PathBuf> {
        let mut mapped = [self.url(), self.repository.clone()].into_iter().filter_map(|url| checkout.mapped(&url));
        if let Some(folder) = mapped.find(|folder| folder.join("Chart.yaml").is_file()) {
            out.remarks.notes.push(format!("`sources` maps the chart {} to this folder", self.shown()));
            out.origin = DeployedFrom::Folder(folder.clone());
            return Ok(folder);
        }
        out.origin = DeployedFrom::Remote(self.shown());
        without_variables(&self.url()).and(without_variables(self.version))?;
        let stop = |reason: &str, first: &str| {
            NotFollowed::gap(reason, format!("{first}map it to a folder under `sources` in kubevet.yaml"))
        };
        let is_fetchable = ["https://", "http://", "oci://"].iter().any(|scheme| self.repository.starts_with(scheme));
        let is_name = |name: &str| name.starts_with(char::is_alphanumeric) && !name.contains([':', '\\']);
        if !is_fetchable || !self.name.split('/').all(is_name) {
            return Err(stop("a chart is not named by an HTTP or OCI address", ""));
        }

        let is_digest = self.version.starts_with("sha256:");
        // A registry's tags have `_` in place of a version's `+`.
        let version = self.version.replace('_', "+");
        let pulled = match is_digest {
            true => checkout.renderer.charts.pull(&self.repository, &format!("{}@{version}", self.name), ""),
            false => checkout.renderer.charts.pull(&self.repository, self.name, &version),
        };
        if !is_digest && semver::Version::parse(version.trim_start_matches('v')).is_err() {
            let note = "its version is not pinned: this is the chart that was pulled into the cache";
            out.remarks.notes.push(note.into());
        }
        match pulled {
            Some(Ok(folder)) => Ok(folder),
            None => Err(stop("the chart is remote and not in the cache", "run once with --allow-network, or ")),
            // Only an index proves absence: a registry may say "not found" of what it keeps private.
            Some(Err(cause)) if cause.contains(" not found in ") && self.repository.starts_with("http") => {
                let fault = named.fault(&PATH, format!("the chart {} does not exist", self.shown()));
                Err(fault.help("check its name and version against its repository").into())
            }
            Some(Err(cause)) => Err(stop(
                &format!("the chart {} could not be pulled: {cause}", self.shown()),
                "give helm access to it, or ",
            )),
        }
    }
}
