//! A chart with its dependencies, and what stands in for those that are not in its `charts` folder.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::stop::Stop;
use super::{Renderer, stage};
use crate::config::sources;
use crate::discover::chart::{self, Chart, ChartFiles, Dependency};
use crate::discover::memo::Memo;
use crate::repository::{Repository, has_extension, normalize};

/// The most stand-ins for one chart. Charts that all depend on each other would need no end of them.
const MAX_STAND_INS: usize = 500;

/// Given a file of the repository and its text, the text to render in its place.
pub type Alter<'a> = &'a dyn Fn(&Path, &str) -> Option<String>;

#[derive(Debug)]
pub struct ChartTree {
    pub folder: PathBuf,
    pub chart: Arc<Chart>,
    pub files: Arc<ChartFiles>,
    pub subcharts: Vec<Subchart>,
    /// Where a stand-in was looked for.
    pub probed: Vec<PathBuf>,
}

#[derive(Debug)]
pub struct Subchart {
    /// For a subchart that `Chart.yaml` does not list, only the name is set.
    pub dependency: Dependency,
    pub supply: Supply,
    /// `None` for an archive and a stub.
    pub tree: Option<ChartTree>,
    /// Why the dependency itself could not be downloaded.
    pub pull_failure: Option<String>,
}

#[derive(Debug)]
pub enum Supply {
    /// In the `charts` folder.
    Vendored,
    /// A `file://` repository, a source that `kubevet.yaml` maps, or a download.
    Linked,
    /// A chart of that name beside the one that needs it.
    Sibling,
    /// An empty chart.
    Stub,
    /// A `file://` repository that cannot be read.
    Broken(io::Error),
}

/// Reads each chart of a run once.
#[derive(Default)]
pub struct Charts {
    charts: Memo<PathBuf, Arc<Chart>>,
    files: Memo<PathBuf, Arc<ChartFiles>>,
    trees: Memo<PathBuf, Arc<ChartTree>>,
}

impl Charts {
    pub fn files(&self, folder: &Path, repository: &Repository) -> Arc<ChartFiles> {
        self.files.get(folder.to_owned(), || Arc::new(ChartFiles::list(folder, repository)))
    }

    fn chart(&self, folder: &Path, repository: &Repository) -> Arc<Chart> {
        self.charts.get(folder.to_owned(), || Arc::new(Chart::read(folder, repository)))
    }

    pub(super) fn tree(&self, folder: &Path, repository: &Repository, renderer: &Renderer<'_>) -> Arc<ChartTree> {
        self.trees.get(folder.to_owned(), || {
            let mut growth = Growth { charts: self, renderer, repository, above: Vec::new(), stand_ins: 0 };
            Arc::new(growth.tree(folder, self.files(folder, repository), true))
        })
    }
}

struct Growth<'a> {
    charts: &'a Charts,
    renderer: &'a Renderer<'a>,
    repository: &'a Repository,
    above: Vec<PathBuf>,
    stand_ins: usize,
}

impl Growth<'_> {
    /// `files` holds those of the folder. helm asks only the outermost chart for all its dependencies,
    /// so a vendored chart is taken as it is.
    fn tree(&mut self, folder: &Path, files: Arc<ChartFiles>, is_completed: bool) -> ChartTree {
        let chart = self.charts.chart(folder, self.repository);
        let vendor = folder.join("charts");
        let vendored = files.files.iter().filter(|file| file.starts_with(&vendor));
        let (mut folders, mut archives) = (Vec::new(), Vec::new());
        for (file, parent) in vendored.filter_map(|file| Some((file, file.parent()?))) {
            if file.ends_with(chart::FILE_NAME) && parent.parent() == Some(&vendor) {
                folders.push((self.charts.chart(parent, self.repository).name.clone(), parent));
            } else if parent == vendor {
                archives.extend(file.file_name().and_then(|name| name.to_str()?.strip_suffix(".tgz")));
            }
        }
        let is_listed = |name: &str| chart.dependencies().iter().any(|dependency| dependency.name == name);
        let unlisted = folders.iter().filter(|(name, _)| !is_listed(name));
        let unlisted = unlisted.map(|(name, _)| Dependency { name: name.clone(), ..Dependency::default() });

        let (mut subcharts, mut probed) = (Vec::new(), Vec::new());
        self.above.push(folder.to_owned());
        for dependency in chart.dependencies().iter().cloned().chain(unlisted) {
            let mut subchart = Subchart { dependency, supply: Supply::Vendored, tree: None, pull_failure: None };
            match folders.iter().find(|(name, _)| *name == subchart.dependency.name) {
                Some((_, inner)) => subchart.tree = Some(self.tree(inner, files.clone(), false)),
                None if archives.iter().any(|stem| is_archive_of(stem, &subchart.dependency.name)) => {}
                None if is_completed => subchart.supply = self.stand_in(folder, &mut subchart, &mut probed),
                None => continue,
            }
            subcharts.push(subchart);
        }
        self.above.pop();
        ChartTree { folder: folder.to_owned(), chart, files, subcharts, probed }
    }

    /// Fills in the subchart's tree from the most faithful source that there is.
    fn stand_in(&mut self, folder: &Path, subchart: &mut Subchart, probed: &mut Vec<PathBuf>) -> Supply {
        let Subchart { dependency, tree, pull_failure, .. } = subchart;
        let (name, url) = (&dependency.name, dependency.repository.as_deref().unwrap_or_default());
        let local = url.strip_prefix("file://").map(|path| normalize(&folder.join(path)));
        if let Some(path) = &local
            && let Err(error) = self.repository.resolve(&path.join(chart::FILE_NAME))
        {
            probed.push(path.clone());
            return Supply::Broken(error);
        }
        let address = format!("{}/{name}", url.trim_end_matches('/'));
        let mapped = [&address, url].map(|url| sources::mapped(&self.renderer.settings.sources, url));
        *tree = local.into_iter().chain(mapped.into_iter().flatten()).find_map(|path| self.local(&path, name, probed));
        if tree.is_none() {
            match self.renderer.pull_chart(url, name, &Chart::locked_version(folder, dependency, self.repository)) {
                Some(Ok(pulled)) => {
                    let repository = &Repository::new(&pulled);
                    let mut growth = Growth { repository, above: Vec::new(), ..*self };
                    *tree = Some(growth.tree(&pulled, self.charts.files(&pulled, repository), false));
                }
                failed => *pull_failure = failed.and_then(Result::err),
            }
        }
        if tree.is_some() {
            return Supply::Linked;
        }
        *tree = self.local(&normalize(&folder.join("..").join(name)), name, probed);
        if tree.is_some() { Supply::Sibling } else { Supply::Stub }
    }

    fn local(&mut self, candidate: &Path, name: &str, probed: &mut Vec<PathBuf>) -> Option<ChartTree> {
        probed.push(candidate.join(chart::FILE_NAME));
        let real = self.repository.resolve(candidate).ok()?;
        let is_it = self.charts.chart(&real, self.repository).name == name;
        (is_it && !self.above.contains(&real) && self.stand_ins < MAX_STAND_INS).then(|| {
            self.stand_ins += 1;
            self.tree(&real, self.charts.files(&real, self.repository), true)
        })
    }
}

/// `redis-1.2.3` is an archive of `redis`, and `redis-cluster-1.2.3` is not.
fn is_archive_of(stem: &str, name: &str) -> bool {
    let version = stem.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
    stem == name
        || version
            .is_some_and(|version| version.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit()))
}

impl Subchart {
    /// The name that values and template paths know it by.
    pub fn key(&self) -> &str {
        self.dependency.alias.as_deref().unwrap_or(&self.dependency.name)
    }

    pub fn is_stand_in(&self) -> bool {
        !matches!(self.supply, Supply::Vendored)
    }

    pub fn version(&self) -> &str {
        self.tree.as_ref().map_or("0.0.0", |tree| &tree.chart.version)
    }

    /// It is not known to render as the dependency would.
    pub fn is_doubtful(&self) -> bool {
        match self.supply {
            Supply::Vendored | Supply::Linked => false,
            Supply::Sibling => !self.dependency.admits(self.version()),
            Supply::Stub | Supply::Broken(_) => true,
        }
    }
}

impl ChartTree {
    /// This chart and, to any depth, those that stand in for dependencies.
    pub fn parts(&self) -> Vec<&Self> {
        let stand_ins = self.stand_ins().filter_map(|subchart| subchart.tree.as_ref());
        std::iter::once(self).chain(stand_ins.flat_map(Self::parts)).collect()
    }

    pub fn stand_ins(&self) -> impl Iterator<Item = &Subchart> {
        self.subcharts.iter().filter(|subchart| subchart.is_stand_in())
    }

    /// Copies the chart with its stand-ins. `alter` is offered each template and values file.
    pub fn copy(&self, to: &Path, alter: Option<Alter<'_>>) -> Result<(), Stop> {
        for (file, inner) in
            self.files.files.iter().filter_map(|file| Some((file, file.strip_prefix(&self.folder).ok()?)))
        {
            let text = || Some(crate::source::Source::read(file).ok()?.text().to_owned());
            let is_list = inner == Path::new(chart::FILE_NAME) || inner == Path::new(chart::REQUIREMENTS);
            let altered = match alter {
                _ if is_list => text().and_then(|text| self.pin_versions(&text)),
                Some(alter) if !has_extension(file, &["tgz"]) => text().and_then(|text| alter(file, &text)),
                _ => None,
            };
            match altered {
                Some(text) => stage::write(&to.join(inner), text)?,
                None => stage::copy(file, &to.join(inner))?,
            }
        }
        let mut stand_ins: Vec<_> = self.stand_ins().collect();
        stand_ins.sort_by_key(|subchart| (&subchart.dependency.name, subchart.version()));
        stand_ins.dedup_by_key(|subchart| (&subchart.dependency.name, subchart.version()));
        for (number, subchart) in stand_ins.into_iter().enumerate() {
            // helm goes by the name in Chart.yaml, which therefore need not become a path.
            let folder = to.join(format!("charts/stand-in-{number}"));
            match &subchart.tree {
                Some(tree) => tree.copy(&folder, alter)?,
                None => {
                    let stub = serde_json::json!({"apiVersion": "v2", "name": subchart.dependency.name, "version": subchart.version()});
                    stage::write(&folder.join(chart::FILE_NAME), stub.to_string())?;
                }
            }
        }
        Ok(())
    }

    /// Asks for the version of each stand-in. helm drops an alias in silence if its version does not fit.
    fn pin_versions(&self, text: &str) -> Option<String> {
        self.stand_ins().next()?;
        let mut file: serde_yaml::Value = serde_yaml::from_str(text).ok()?;
        for entry in file.get_mut("dependencies")?.as_sequence_mut()? {
            let is_entry = |subchart: &&Subchart| {
                entry["name"] == *subchart.dependency.name
                    && entry["alias"].as_str() == subchart.dependency.alias.as_deref()
            };
            if let Some(subchart) = self.stand_ins().find(is_entry) {
                entry["version"] = subchart.version().into();
            }
        }
        serde_yaml::to_string(&file).ok()
    }
}
