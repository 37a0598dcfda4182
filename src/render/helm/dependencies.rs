//! Loads charts, and finds what stands in for the dependencies that their `charts` folders lack.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::chart::{Chart, Subchart, Supply};
use super::readers::{Reader, Vocabulary};
use super::{CHART_FILE, ChartFiles, Metadata, apis, is_package};
use crate::common::config::sources;
use crate::common::downloads::Remote;
use crate::common::files::FileKey;
use crate::common::files::{Repository, normalize};
use crate::common::model::group_of;
use crate::render::tool::Toolbox;
use crate::text::memo::Memo;

/// The most stand-ins for one chart. Charts that all depend on each other would need no end of them.
const MAX_STAND_INS: usize = 500;

/// Reads each chart of a run once.
pub struct Charts {
    pub toolbox: Arc<Toolbox>,
    files: Memo<FileKey, Arc<ChartFiles>>,
    charts: Memo<FileKey, Arc<Chart>>,
    api_groups: Memo<FileKey, Arc<BTreeSet<String>>>,
    readers: Memo<FileKey, Arc<Reader>>,
    pub(super) vocabularies: Memo<FileKey, Arc<Vocabulary>>,
}

impl Charts {
    pub fn new(toolbox: Arc<Toolbox>) -> Self {
        Self {
            toolbox,
            files: Default::default(),
            charts: Default::default(),
            api_groups: Default::default(),
            readers: Default::default(),
            vocabularies: Default::default(),
        }
    }

    /// Which values a chart's own files read. Many charts may share a subchart.
    pub(super) fn reader(&self, chart: &Chart) -> Arc<Reader> {
        self.readers.get(chart.key(), || Arc::new(Reader::of_chart(chart)))
    }

    pub fn files(&self, folder: &Path, repository: &Repository) -> Arc<ChartFiles> {
        self.files.get(repository.files.key(folder), || {
            Arc::new(ChartFiles::list(folder, &self.toolbox.boundary(folder, repository)))
        })
    }

    pub fn get(&self, folder: &Path, repository: &Repository) -> Arc<Chart> {
        self.charts.get(repository.files.key(folder), || {
            let repository = &self.toolbox.boundary(folder, repository);
            let folder = repository.resolve(folder).unwrap_or_else(|_| folder.to_owned());
            if is_package(&folder, &repository.files) {
                // helm installs a package as it is, and refuses one that lacks a dependency.
                return Chart::vendored(&folder, self.files(&folder, repository)).into();
            }
            StandIns { charts: self, repository, above: Vec::new(), count: 0 }.complete(&folder)
        })
    }

    /// The name in its `Chart.yaml`, or why there is none.
    pub fn name(&self, folder: &Path, repository: &Repository) -> Result<String, String> {
        match (
            Metadata::of(folder, &self.toolbox.boundary(folder, repository)).name(),
            &self.files(folder, repository).faults[..],
        ) {
            ("", [(_, error), ..]) => Err(error.to_string()),
            ("", []) => Err(format!("it has no {CHART_FILE} with a name")),
            (name, _) => Ok(name.into()),
        }
    }

    /// The range of Kubernetes versions that it supports.
    pub fn kube_version(&self, folder: &Path, repository: &Repository) -> String {
        self.get(folder, repository).metadata.text("kubeVersion").into()
    }

    /// The APIs of the CRDs in its `crds` folder.
    pub fn installed_apis(&self, folder: &Path, repository: &Repository) -> Vec<String> {
        apis::installed(&self.get(folder, repository))
    }

    pub fn tells_upgrades_apart(&self, folder: &Path, repository: &Repository) -> bool {
        let chart = self.get(folder, repository);
        let mut templates =
            chart.files.below(&chart.folder.join("templates")).iter().filter_map(|file| chart.files.read(file));
        templates.any(|template| ["IsUpgrade", "IsInstall"].iter().any(|word| template.text().contains(word)))
    }

    /// The groups of custom resources on whose presence the chart's output may depend.
    pub fn api_groups(&self, folder: &Path, repository: &Repository) -> Arc<BTreeSet<String>> {
        self.api_groups.get(repository.files.key(folder), || {
            Arc::new(apis::mentioned(&self.get(folder, repository)).iter().map(|api| group_of(api).into()).collect())
        })
    }
}

struct StandIns<'a> {
    charts: &'a Charts,
    repository: &'a Repository,
    /// The charts that lead to the present one, which therefore cannot stand in.
    above: Vec<PathBuf>,
    count: usize,
}

impl StandIns<'_> {
    fn complete(&mut self, folder: &Path) -> Arc<Chart> {
        let mut chart = Chart::new(folder, self.charts.files(folder, self.repository));
        self.above.push(folder.to_owned());
        for subchart in chart.subcharts.iter_mut().filter(|subchart| subchart.is_stand_in()) {
            subchart.supply = self.find(folder, subchart, &mut chart.probed);
        }
        self.above.pop();
        Arc::new(chart)
    }

    /// Fills in the subchart from the most faithful source that there is.
    fn find(&mut self, folder: &Path, subchart: &mut Subchart, probed: &mut Vec<PathBuf>) -> Supply {
        let (Subchart { dependency, chart, pull_failure, .. }, downloads) = (subchart, &self.charts.toolbox.downloads);
        let (name, url) = (&dependency.name, dependency.repository.as_deref().unwrap_or_default());
        let alias = url.strip_prefix('@').or(url.strip_prefix("alias:"));
        let url = alias.and_then(|name| downloads.chart_repository_named(name)).unwrap_or(url);
        let local = url.strip_prefix("file://").map(|path| normalize(&folder.join(path)));
        if let Some(path) = &local
            && let Err(error) = self.repository.resolve(&path.join(CHART_FILE))
        {
            probed.push(path.clone());
            return Supply::Broken(error);
        }
        let address = format!("{}/{name}", url.trim_end_matches('/'));
        let mapped = [&address, url].map(|url| sources::mapped(&self.charts.toolbox.settings.sources, url));
        *chart = local.into_iter().chain(mapped.into_iter().flatten()).find_map(|path| self.local(&path, name, probed));
        if chart.is_none() && ["http://", "https://", "oci://"].iter().any(|scheme| url.starts_with(scheme)) {
            let version = dependency.locked_version(&|file| self.repository.read(&folder.join(file)).ok());
            match downloads.get(&Remote::chart(url, name, &version)) {
                Ok(pulled) => {
                    *chart = Some(Chart::vendored(&pulled, self.charts.files(&pulled, self.repository)).into())
                }
                Err(error) => *pull_failure = Some(error),
            }
        }
        if chart.is_some() {
            return Supply::Linked;
        }
        *chart = self.local(&normalize(&folder.join("..").join(name)), name, probed);
        if chart.is_some() { Supply::Sibling } else { Supply::Stub }
    }

    fn local(&mut self, candidate: &Path, name: &str, probed: &mut Vec<PathBuf>) -> Option<Arc<Chart>> {
        probed.push(candidate.join(CHART_FILE));
        let real = self.repository.resolve(candidate).ok()?;
        let metadata = Metadata::of(&real, self.repository);
        if metadata.name() != name || self.above.contains(&real) || self.count == MAX_STAND_INS {
            return None;
        }
        self.count += 1;
        Some(self.complete(&real))
    }
}
