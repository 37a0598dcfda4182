//! Charts in chart repositories and OCI registries: mapped to a folder, in the cache, or pulled there.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::checkout::{self, Checkout, complete};
use super::deployment::{Deployment, Origin, Stop};
use super::field::Field;
use super::rules::PATH;
use crate::config::{Settings, sources};
use crate::render::Renderer;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RemoteChart {
    /// A chart repository, or the `oci://` path that holds the chart.
    pub repository: String,
    pub name: String,
    /// A version, a range of versions, a digest, or empty for the newest.
    pub version: String,
    /// The registry is reached without TLS.
    pub is_plain_http: bool,
}

#[derive(Clone)]
enum Failure {
    /// The repository answered, and does not have it.
    Absent,
    Other(String),
}

type Pull = OnceLock<Result<(), Failure>>;

/// Pulls each chart at most once in a run.
pub struct Charts<'a> {
    renderer: &'a Renderer<'a>,
    settings: &'a Settings,
    pulls: Mutex<FxHashMap<RemoteChart, Arc<Pull>>>,
}

impl RemoteChart {
    pub fn new(repository: &str, name: &str, version: &str) -> Self {
        let is_plain_http = matches!(sources::segments(repository).first(), Some(&("localhost" | "127.0.0.1")));
        let repository = repository.trim_end_matches('/').into();
        Self { repository, name: name.into(), version: version.trim().into(), is_plain_http }
    }

    /// From an `oci://` URL that ends in the chart's name.
    pub fn at(url: &str, version: &str) -> Self {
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

    fn is_digest(&self) -> bool {
        self.version.starts_with("sha256:")
    }

    fn is_pinned(&self) -> bool {
        self.is_digest() || semver::Version::parse(self.version.trim_start_matches('v')).is_ok()
    }

    /// The chart's folder, in the repository or in the cache. `named` is the field that asks for it.
    pub fn open(&self, checkout: &Checkout<'_>, named: &Field<'_>, out: &mut Deployment) -> Result<PathBuf, Stop> {
        out.origin = Origin::Remote(self.shown());
        let mapped = [self.url(), self.repository.clone()].into_iter().filter_map(|url| checkout.mapped(&url));
        if let Some(folder) = mapped.into_iter().find(|folder| folder.join("Chart.yaml").is_file()) {
            out.planned.notes.push(format!("`sources` maps the chart {} to this folder", self.shown()));
            out.origin = Origin::Folder(folder.clone());
            return Ok(folder);
        }
        complete(&self.url()).and(complete(&self.version))?;
        let is_scheme = |scheme| self.repository.starts_with(scheme);
        let is_name = |name: &str| name.starts_with(char::is_alphanumeric) && !name.contains([':', '\\']);
        if !["https://", "http://", "oci://"].into_iter().any(is_scheme) || !self.name.split('/').all(is_name) {
            return Err(Stop::gap(
                "a chart is not named by an HTTP or OCI address",
                "map it to a folder under `sources` in kubevet.yaml",
            ));
        }
        let folder = checkout.charts.fetch(self, named)?;
        if !self.is_pinned() {
            out.planned.notes.push("its version is not pinned: this is the chart that was pulled last".into());
        }
        Ok(folder)
    }
}

impl<'a> Charts<'a> {
    pub fn new(renderer: &'a Renderer<'a>, settings: &'a Settings) -> Self {
        Self { renderer, settings, pulls: Mutex::default() }
    }

    fn fetch(&self, chart: &RemoteChart, named: &Field<'_>) -> Result<PathBuf, Stop> {
        let Some(cache) = &self.settings.cache_folder else {
            return Err(Stop::gap("there is no cache folder to keep remote charts in", "set KUBEVET_CACHE_DIR"));
        };
        let key = blake3::hash(format!("{}\n{}", chart.url(), chart.version).as_bytes());
        let slot = cache.join("charts").join(&key.to_hex()[..32]);
        let mut outcome = Ok(());
        if self.settings.allow_network && !(chart.is_pinned() && chart_in(&slot).is_some()) {
            let pull =
                self.pulls.lock().expect("nothing panics under the lock").entry(chart.clone()).or_default().clone();
            outcome = pull.get_or_init(|| self.pull(chart, &slot)).clone();
        }
        match (outcome, chart_in(&slot)) {
            (Err(Failure::Absent), _) => {
                let fault = named.fault(&PATH, format!("the chart {} does not exist", chart.shown()));
                Err(fault.help("check its name and version against its repository").into())
            }
            (_, Some(folder)) => Ok(folder),
            (Err(Failure::Other(cause)), None) => Err(Stop::gap(
                format!("the chart {} could not be pulled: {cause}", chart.shown()),
                "give helm access to it, or map it to a folder under `sources` in kubevet.yaml",
            )),
            (Ok(()), None) => Err(Stop::gap(
                "the chart is remote and not in the cache",
                "run once with --allow-network, or map it to a folder under `sources` in kubevet.yaml",
            )),
        }
    }

    /// Unpacks beside `slot` and then moves in, so that no other run sees half a chart.
    fn pull(&self, chart: &RemoteChart, slot: &Path) -> Result<(), Failure> {
        let other = |error: &dyn std::fmt::Display| Failure::Other(error.to_string());
        let staging = stage(slot).map_err(|error| other(&error))?;
        let helm = self.renderer.helm().map_err(|error| other(&error))?;
        let helm = helm.folder(staging.path()).args(["pull", "--untar"]).args(arguments(chart));
        let output = helm.run(self.settings.timeout).map_err(|error| Failure::Other(format!("helm {error}")))?;
        if !output.succeeded() {
            return Err(diagnose(&output.stderr, chart));
        }
        if slot.exists() && !chart.is_pinned() {
            std::fs::remove_dir_all(slot).map_err(|error| other(&error))?;
        }
        match std::fs::rename(staging.path(), slot) {
            Err(error) if chart_in(slot).is_none() => Err(other(&error)),
            _ => Ok(()),
        }
    }
}

fn stage(slot: &Path) -> io::Result<tempfile::TempDir> {
    let charts = slot.parent().unwrap_or(slot);
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(charts)?;
    tempfile::tempdir_in(charts)
}

/// No text from the repository can become a flag: each stands after `=` or `--`.
fn arguments(chart: &RemoteChart) -> Vec<String> {
    let mut arguments = Vec::new();
    if !chart.is_digest() && !chart.version.is_empty() {
        // A registry's tags have `_` in place of a version's `+`.
        arguments.push(format!("--version={}", chart.version.replace('_', "+")));
    }
    if !chart.repository.starts_with("oci://") {
        arguments.extend([format!("--repo={}", chart.repository), "--".into(), chart.name.clone()]);
        return arguments;
    }
    arguments.extend(chart.is_plain_http.then(|| "--plain-http".into()));
    let reference = if chart.is_digest() { format!("{}@{}", chart.url(), chart.version) } else { chart.url() };
    arguments.extend(["--".into(), reference]);
    arguments
}

fn diagnose(stderr: &str, chart: &RemoteChart) -> Failure {
    let line = stderr.lines().rfind(|line| line.starts_with("Error: ")).unwrap_or(stderr).trim();
    // Only an index proves absence: a registry may say "not found" of what it keeps private.
    if line.contains(" not found in ") && line.ends_with("repository") && !chart.repository.starts_with("oci://") {
        return Failure::Absent;
    }
    // The earlier parts of helm's message repeat the URL, which may hold credentials.
    let cause = line.rsplit(": ").next().unwrap_or_default();
    Failure::Other(if cause.contains('@') { "helm failed".into() } else { cause.into() })
}

fn chart_in(slot: &Path) -> Option<PathBuf> {
    let folder = checkout::entries(slot).into_iter().find(|(folder, _)| folder.join("Chart.yaml").is_file())?;
    dunce::canonicalize(folder.0).ok()
}
