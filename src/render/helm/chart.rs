//! A chart with its subcharts. Both the render and its replay read this one model.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use super::files::ChartFiles;
use super::metadata::{CHART_FILE, Dependency, Metadata};
use crate::common::downloads::DownloadError;
use crate::common::files::{self, FileKey, has_extension, ignore_rules};
use crate::render::tool::NotRendered;
use crate::render::tool::stage::{self, Stage};
use crate::text::source::Source;
use crate::text::yaml::{self, Node};

/// Given the text of a file, the text to render in its place.
pub type Alter<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug)]
pub struct Chart {
    pub folder: PathBuf,
    pub metadata: Metadata,
    /// For a vendored chart, those of the outermost one.
    pub files: Arc<ChartFiles>,
    pub subcharts: Vec<Subchart>,
    /// Where a stand-in was looked for.
    pub probed: Vec<PathBuf>,
    defaults: OnceLock<Option<yaml::Document>>,
    /// Its copy, for as long as a render uses that.
    staged: Mutex<Weak<Stage>>,
}

#[derive(Debug)]
pub struct Subchart {
    /// For a subchart that `Chart.yaml` does not list, only the name is set.
    pub dependency: Dependency,
    pub supply: Supply,
    /// `None` for an archive and a stub.
    pub chart: Option<Arc<Chart>>,
    /// Why the dependency itself could not be downloaded.
    pub pull_failure: Option<DownloadError>,
}

#[derive(Debug)]
pub enum Supply {
    /// A folder in `charts/`.
    Vendored,
    /// An archive in `charts/`.
    Packed(PathBuf),
    /// A `file://` repository, a source that `kubevet.yaml` maps, or a download.
    Linked,
    /// A chart of that name beside the one that needs it.
    Sibling,
    /// An empty chart.
    Stub,
    /// A `file://` repository that cannot be read.
    Broken(io::Error),
}

impl Chart {
    /// The chart with what its `charts` folder holds. Each other dependency is a stub.
    pub fn new(folder: &Path, files: Arc<ChartFiles>) -> Self {
        let metadata = Metadata::read(&|name| files.read(&folder.join(name)));
        let vendor = folder.join("charts");
        let (mut folders, mut archives) = (Vec::new(), Vec::new());
        for (file, parent) in files.below(&vendor).iter().filter_map(|file| Some((file, file.parent()?))) {
            if file.ends_with(CHART_FILE) && parent.parent() == Some(&vendor) {
                folders.push(Arc::new(Self::vendored(parent, files.clone())));
            } else if parent == vendor && has_extension(file, &["tgz"]) {
                archives.push((file.file_stem().unwrap_or_default().to_string_lossy(), file));
            }
        }

        let mut dependencies = metadata.dependencies();
        let is_listed = |is_it: &dyn Fn(&str) -> bool| dependencies.iter().any(|listed| is_it(&listed.name));
        let folder_names =
            folders.iter().map(|chart| chart.metadata.name()).filter(|name| !is_listed(&|it| it == *name));
        let stems = archives.iter().map(|(stem, _)| &**stem).filter(|stem| !is_listed(&|it| is_archive_of(stem, it)));
        let unlisted: Vec<_> = folder_names.chain(stems).map(String::from).collect();
        dependencies.extend(unlisted.into_iter().map(|name| Dependency { name, ..Dependency::default() }));

        let mut subcharts = Vec::new();
        for dependency in dependencies {
            // Under aliases, a chart may hold several versions of one dependency.
            let version = dependency.version.as_deref().unwrap_or_default();
            let namesakes = folders.iter().filter(|chart| chart.metadata.name() == dependency.name);
            let chart = namesakes.min_by_key(|chart| chart.metadata.version() != version).cloned();
            let namesakes = archives.iter().filter(|(stem, _)| is_archive_of(stem, &dependency.name));
            let supply = match (&chart, namesakes.min_by_key(|(stem, _)| !stem.ends_with(version))) {
                (Some(_), _) => Supply::Vendored,
                (None, Some((_, archive))) => Supply::Packed(archive.to_path_buf()),
                (None, None) => Supply::Stub,
            };
            subcharts.push(Subchart { dependency, supply, chart, pull_failure: None });
        }
        Self {
            folder: folder.to_owned(),
            metadata,
            subcharts,
            probed: Vec::new(),
            files,
            defaults: OnceLock::new(),
            staged: Mutex::default(),
        }
    }

    /// helm asks only the outermost chart for all its dependencies, so one inside it is taken as it is.
    pub fn vendored(folder: &Path, files: Arc<ChartFiles>) -> Self {
        let mut chart = Self::new(folder, files);
        chart.subcharts.retain(|subchart| !subchart.is_stand_in());
        chart
    }

    pub fn read(&self, name: &str) -> Option<Arc<Source>> {
        self.files.read(&self.folder.join(name))
    }

    /// Its own `values.yaml`, if that can be read.
    pub fn defaults(&self) -> Option<Node<'_>> {
        Some(self.defaults.get_or_init(|| yaml::parse(&self.read("values.yaml")?).ok()).as_ref()?.root())
    }

    /// The names, from the chart's root, of the files below one of its folders.
    pub fn list(&self, folder: &str) -> impl Iterator<Item = String> + use<'_> {
        self.files.below(&self.folder.join(folder)).iter().map(|file| files::relative(file, &self.folder))
    }

    /// The same, without those that `.helmignore` keeps from helm.
    pub fn shipped(&self, folder: &str) -> Vec<String> {
        let ignored = ignore_rules(&self.folder, self.read(".helmignore").as_ref().map_or("", |file| file.text()));
        self.list(folder).filter(|name| !ignored.matched_path_or_any_parents(name, false).is_ignore()).collect()
    }

    /// The chart of one of its subcharts. An archive is unpacked for that.
    pub fn open(&self, subchart: &Subchart) -> Option<Arc<Self>> {
        match &subchart.supply {
            Supply::Packed(archive) => Some(Self::vendored(archive, self.files.unpack(archive).ok()?.into()).into()),
            _ => subchart.chart.clone(),
        }
    }

    /// Its own `version` and `appVersion`, and those of the subcharts that are folders.
    pub fn versions(&self) -> Vec<String> {
        let below = self.subcharts.iter().filter_map(|subchart| subchart.chart.as_deref()).flat_map(Self::versions);
        ["version", "appVersion"].map(|key| self.metadata.text(key).into()).into_iter().chain(below).collect()
    }

    /// This chart and, to any depth, those that stand in for dependencies.
    pub fn parts(&self) -> Vec<&Self> {
        let stand_ins = self.stand_ins().filter_map(|subchart| subchart.chart.as_deref());
        std::iter::once(self).chain(stand_ins.flat_map(Self::parts)).collect()
    }

    pub fn stand_ins(&self) -> impl Iterator<Item = &Subchart> {
        self.subcharts.iter().filter(|subchart| subchart.is_stand_in())
    }

    pub fn key(&self) -> FileKey {
        self.files.boundary.files.key(&self.folder)
    }

    /// A copy with its stand-ins. The releases of a chart are rendered one after the other, and hand it on.
    pub fn shared_copy(&self) -> Result<Arc<Stage>, NotRendered> {
        let mut staged = self.staged.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(stage) = staged.upgrade() {
            return Ok(stage);
        }
        let stage = Arc::new(Stage::new()?);
        self.copy(stage.path(), None, None)?;
        *staged = Arc::downgrade(&stage);
        Ok(stage)
    }

    /// Copies the chart with its stand-ins. `alter` is offered each template and values file.
    /// `version_metadata` is added to its version.
    pub fn copy(&self, to: &Path, alter: Option<Alter<'_>>, version_metadata: Option<&str>) -> Result<(), NotRendered> {
        for file in self.files.below(&self.folder) {
            let Ok(inner) = file.strip_prefix(&self.folder) else { continue };
            let altered = match alter {
                Some(alter) if !has_extension(file, &["tgz"]) => self.files.read(file).and_then(|it| alter(it.text())),
                _ => None,
            };
            match altered {
                Some(text) => stage::write(&to.join(inner), text)?,
                None if self.files.package.is_some() => {
                    let mut bytes = Vec::new();
                    self.files.open(file)?.read_to_end(&mut bytes)?;
                    stage::write(&to.join(inner), bytes)?;
                }
                None => stage::copy(file, &self.files.boundary, &to.join(inner))?,
            }
        }
        let mut rewritten = BTreeMap::from_iter(self.list_with_stand_ins());
        if let Some((added, file)) =
            version_metadata.zip(self.metadata.document.as_ref()).filter(|(_, it)| it.root().is_map())
        {
            let release = self.metadata.version().split('+').next().unwrap_or_default();
            rewritten.entry(CHART_FILE).or_insert_with(|| file.root().to_json())["version"] =
                format!("{release}+{added}").into();
        }
        for (name, content) in rewritten {
            stage::write(&to.join(name), content.to_string())?;
        }
        let mut stand_ins: Vec<_> = self.stand_ins().collect();
        stand_ins.sort_by_key(|subchart| (&subchart.dependency.name, subchart.version()));
        stand_ins.dedup_by_key(|subchart| (&subchart.dependency.name, subchart.version()));
        for (number, subchart) in stand_ins.into_iter().enumerate() {
            // helm goes by the name in Chart.yaml, which therefore need not become a path.
            let folder = to.join(format!("charts/stand-in-{number}"));
            match &subchart.chart {
                Some(chart) => {
                    chart.copy(&folder, alter, None)?;
                    // A dependency is packaged first, which applies its own `.helmignore`.
                    let shipped = chart.shipped("templates");
                    for ignored in chart.list("templates").filter(|name| !shipped.contains(name)) {
                        std::fs::remove_file(folder.join(ignored))?;
                    }
                }
                None => {
                    let stub = serde_json::json!({"apiVersion": "v2", "name": subchart.dependency.name, "version": subchart.version()});
                    stage::write(&folder.join(CHART_FILE), stub.to_string())?;
                }
            }
        }
        Ok(())
    }

    /// The file that lists the dependencies, asking for the version of each stand-in.
    /// helm drops an alias in silence if its version does not fit.
    fn list_with_stand_ins(&self) -> Option<(&'static str, serde_json::Value)> {
        self.stand_ins().next()?;
        let (name, file) = self.metadata.list()?;
        let mut list = file.root().to_json();
        for (entry, subchart) in list["dependencies"].as_array_mut()?.iter_mut().zip(&self.subcharts) {
            if subchart.is_stand_in() && entry.is_object() {
                entry["version"] = subchart.version().into();
            }
        }
        Some((name, list))
    }
}

/// `redis-1.2.3` is an archive of `redis`, and `redis-cluster-1.2.3` is not.
fn is_archive_of(stem: &str, name: &str) -> bool {
    let version = stem.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
    let is_version = |text: &str| text.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
    stem == name || version.is_some_and(is_version)
}

impl Subchart {
    /// The name that values and template paths know it by.
    pub fn key(&self) -> &str {
        self.dependency.alias.as_deref().unwrap_or(&self.dependency.name)
    }

    pub fn is_stand_in(&self) -> bool {
        !matches!(self.supply, Supply::Vendored | Supply::Packed(_))
    }

    pub fn version(&self) -> &str {
        self.chart.as_ref().map_or("0.0.0", |chart| chart.metadata.version())
    }

    /// It is not known to render as the dependency would.
    pub fn is_doubtful(&self) -> bool {
        match self.supply {
            Supply::Vendored | Supply::Packed(_) | Supply::Linked => false,
            Supply::Sibling => !self.dependency.admits(self.version()),
            Supply::Stub | Supply::Broken(_) => true,
        }
    }
}
