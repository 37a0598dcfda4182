//! The chart of a release, and its single values.

use std::path::{Path, PathBuf};

use super::{Evaluated, Evaluation};
use crate::common::config::sources;
use crate::common::downloads::{Content, DownloadError, Remote};
use crate::common::files::normalize;
use crate::common::model::{Fault, Gap, Values};
use crate::plan::deployers::deployment::Deployment;
use crate::render::tool::rules::MISSING_FILE;
use crate::text::template::to_yaml;
use crate::text::trace::{Text, TracedText, Value};

impl Evaluation<'_> {
    /// A folder or a package in the repository.
    pub fn local_path(&self, folder: &Path, written: &Text) -> Evaluated<PathBuf> {
        let path = normalize(&folder.join(written.as_str()));
        if self.is_unknown_path(folder, written.as_str()) || self.is_supplied_later(&path) {
            let reason = format!("{} deploys a folder that is not known, or not in the repository", self.tool.name);
            return Err(Gap::new(reason, "give the variables in its path with --var, or make the folder first").into());
        }
        self.repository.resolve(&path).map_err(|error| {
            self.depends_on(&path);
            self.unreadable(&path, &error, &written.origin())
        })
    }

    /// A chart by its address: in an OCI registry, a package's URL, or a folder of a git repository.
    pub fn chart_at(&self, address: &Text, version: &str, out: &mut Deployment) -> Evaluated<PathBuf> {
        let url = address.as_str();
        if let Some(git) = url.strip_prefix("git::") {
            let (location, query) = git.split_once('?').unwrap_or((git, ""));
            let revision = query.split('&').find_map(|it| it.strip_prefix("ref=")).unwrap_or_default();
            let (repository, folder) = location
                .rsplit_once('@')
                .filter(|(start, _)| sources::segments(start).len() > 1)
                .unwrap_or((location, ""));
            let root = self.download(&Remote::git(repository, revision), address, out)?;
            let chart =
                self.toolbox.boundary(&root, self.repository).resolve(&root.join(folder.trim_start_matches('/')));
            return chart.map_err(|error| self.unreadable(&root.join(folder), &error, &address.origin()));
        }
        match url.rsplit_once('/') {
            Some((registry, name)) if url.starts_with("oci://") => {
                let (name, tag) = name.split_once('@').or_else(|| name.split_once(':')).unwrap_or((name, version));
                self.chart_in(registry, name.split(':').next().unwrap_or(name), tag, address, out)
            }
            _ => Ok(self
                .download(&Remote::File { url: url.into(), content: Content::Any }, address, out)?
                .join(Remote::file_name(url))),
        }
    }

    /// A chart of a chart repository or an OCI registry.
    pub fn chart_in(
        &self,
        url: &str,
        name: &str,
        version: &str,
        named: &Text,
        out: &mut Deployment,
    ) -> Evaluated<PathBuf> {
        for address in [format!("{}/{name}", url.trim_end_matches('/')), url.into()] {
            let folder = sources::mapped(&self.toolbox.settings.sources, &address);
            if let Some(folder) = folder.filter(|folder| self.repository.files.is_file(&folder.join("Chart.yaml"))) {
                out.remarks.notes.push("`sources` maps the chart to this folder".into());
                return Ok(folder);
            }
        }
        let is_name = |name: &str| name.starts_with(char::is_alphanumeric) && !name.contains([':', '\\']);
        if !name.split('/').all(is_name) {
            return Err(not_fetchable().into());
        }
        self.download(&Remote::chart(url, name, version), named, out)
    }

    /// The URL that `helm repo add` has stored under a name on this machine.
    pub fn added_repository(&self, name: &str) -> Option<String> {
        self.toolbox.downloads.chart_repository_named(name).map(String::from)
    }

    /// What `--set-file` does.
    pub fn set_from_file(&self, name: &Text, folder: &Path, file: &Text) -> Evaluated<Values> {
        let content = self.content(folder, file, &file.origin())?;
        if name.as_str().contains(['\\', '[']) {
            let escaped = content.as_str().replace('\\', "\\\\").replace(',', "\\,").replace('{', "\\{");
            return Ok(Values::set(format!("{}={escaped}", name.as_str()), true));
        }
        Ok(document(name, &content))
    }

    fn download(&self, remote: &Remote, named: &Text, out: &mut Deployment) -> Evaluated<PathBuf> {
        let (url, version) = remote.url_and_version();
        if self.holds_sample(&url) || self.holds_sample(version) {
            let reason = "the address or the version of a chart is not known";
            return Err(Gap::new(reason, "give the variables that it is made from with --var").into());
        }
        let is_git = matches!(remote, Remote::Git { .. });
        if !is_git && !["https://", "http://", "oci://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err(not_fetchable().into());
        }
        out.remarks.notes.push(format!("the chart is {}", remote.shown()));
        if !remote.is_pinned() {
            out.remarks.notes.push("its version is not pinned: this is the chart that was last fetched for it".into());
        }
        self.toolbox.downloads.get(remote).map_err(|error| match error {
            DownloadError::Absent => {
                let fault = Fault::new(&MISSING_FILE, format!("the chart {} does not exist", remote.shown()));
                self.stop(fault.help("check its name and version against its repository"), &named.origin())
            }
            DownloadError::NotCached => error.gap("a remote chart").into(),
            _ => error.gap(&format!("the chart {}", remote.shown())).into(),
        })
    }
}

fn not_fetchable() -> Gap {
    Gap::new("a chart is not named by an HTTP or OCI address", "map it to a folder under `sources` in kubevet.yaml")
}

/// What `--set` does, or `--set-string`. Where a document does the same, it is one, so that the value keeps its line.
pub fn assignment(name: &Text, value: &Text, as_string: bool) -> Values {
    let is_plain = |text: &Text| !text.as_str().contains(['\\', ',', '[', '{', '}']);
    let word = value.as_str().to_lowercase();
    let is_typed = !as_string && (word.parse::<i64>().is_ok() || ["true", "false", "null"].contains(&word.as_str()));
    if is_typed || !is_plain(name) || !is_plain(value) || name.as_str().contains('=') {
        return Values::set(format!("{}={}", name.as_str(), value.as_str()), as_string);
    }
    document(name, value)
}

/// Values that have one text, under keys such as `image.tag`.
fn document(name: &Text, value: &Text) -> Values {
    let nested = |inner: Value, key| Value::map([(key, inner.under(name.part_at(key).origin()))]);
    Values::Traced(TracedText::new(&to_yaml(&name.as_str().rsplit('.').take(100).fold(value.clone().into(), nested))))
}
