//! A chart and its subcharts, in folders or packed.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use crate::render::archive;
use crate::render::chart_tree::ChartTree;
use crate::repository::{self, Repository};
use crate::source::{self, Source};
use crate::trace::text::{Layer, Spot};
use crate::trace::value::Value;

const MAX_DEPTH: usize = 8;

/// The files of one chart. Those in an archive have the archive's path as their folder.
#[derive(Clone)]
pub struct Files {
    pub root: PathBuf,
    boundary: Repository,
    archive: Option<Rc<BTreeMap<PathBuf, Vec<u8>>>>,
    read: Rc<RefCell<BTreeMap<PathBuf, Option<Arc<Source>>>>>,
    defaults: Rc<OnceCell<Value>>,
}

impl Files {
    /// A chart that is not in the repository was pulled into the cache, and is its own boundary.
    pub fn new(root: &Path, repository: &Repository) -> Self {
        let pulled = || Repository::new(&dunce::canonicalize(root).unwrap_or_else(|_| root.into()));
        let boundary = if root.starts_with(repository.root()) { repository.clone() } else { pulled() };
        Self { root: root.into(), boundary, archive: None, read: Rc::default(), defaults: Rc::default() }
    }

    pub fn read(&self, name: &str) -> Option<Arc<Source>> {
        let path = self.root.join(name);
        let load = || match &self.archive {
            Some(archive) => Some(Source::new(Some(path.clone()), source::decode(archive.get(&path)?.clone()))),
            None => self.boundary.read(&path).ok(),
        };
        self.read.borrow_mut().entry(path.clone()).or_insert_with(load).clone()
    }

    /// The names, from the chart's root and sorted, of the files down to some depth below a folder.
    pub fn list(&self, folder: &str, depth: usize) -> Vec<String> {
        let folder = self.root.join(folder);
        let paths: Vec<_> = match &self.archive {
            Some(archive) => {
                let is_below =
                    |path: &&PathBuf| path.strip_prefix(&folder).is_ok_and(|rest| rest.iter().count() <= depth);
                archive.keys().filter(is_below).cloned().collect()
            }
            None if self.boundary.resolve(&folder).is_ok() => {
                let walk = ignore::WalkBuilder::new(&folder).standard_filters(false).max_depth(Some(depth)).build();
                walk.flatten()
                    .filter(|entry| !entry.file_type().is_some_and(|kind| kind.is_dir()))
                    .map(|entry| entry.into_path())
                    .collect()
            }
            None => Vec::new(),
        };
        let mut names: Vec<_> = paths.iter().map(|path| repository::relative(path, &self.root)).collect();
        names.sort_unstable();
        names
    }

    /// The chart's own `values.yaml`.
    pub fn defaults(&self) -> &Value {
        self.defaults.get_or_init(|| {
            self.read("values.yaml").map(|source| Value::load(&source, Layer::Default)).unwrap_or_default()
        })
    }

    fn below(&self, folder: &Path) -> Self {
        Self { root: repository::normalize(&self.root.join(folder)), defaults: Rc::default(), ..self.clone() }
    }

    fn unpack(&self, name: &str) -> Option<Self> {
        let path = self.root.join(name);
        let packed: Box<dyn Read> = match &self.archive {
            Some(archive) => Box::new(archive.get(&path)?.as_slice()),
            None => {
                Box::new(std::fs::File::open(self.boundary.resolve(&path).ok().filter(|real| real.is_file())?).ok()?)
            }
        };
        let mut files = BTreeMap::new();
        for entry in archive::open(packed).entries().ok()? {
            let (mut entry, mut bytes) = (entry.ok()?, Vec::new());
            if entry.header().entry_type().is_file() {
                entry.read_to_end(&mut bytes).ok()?;
                files.insert(path.join(entry.path().ok()?.iter().skip(1).collect::<PathBuf>()), bytes);
            }
        }
        Some(Self { root: path, archive: Some(Rc::new(files)), defaults: Rc::default(), ..self.clone() })
    }

    /// The charts in `charts/`.
    fn vendored(&self) -> Vec<Self> {
        let chart = |name: &String| match name.strip_suffix("/Chart.yaml") {
            Some(folder) => Some(self.below(Path::new(folder))),
            None if name.matches('/').count() > 1 => None,
            None if name.ends_with(".tgz") => self.unpack(name),
            // It may be a link to a folder.
            None => Some(self.below(Path::new(name))),
        };
        self.list("charts", 2).iter().filter_map(chart).collect()
    }
}

pub struct Chart {
    /// Its alias, if it has one.
    pub name: String,
    /// As helm names it: `shop/charts/db`.
    pub path: String,
    pub files: Files,
    pub metadata: Value,
    /// Its entry in its parent's `dependencies`, or nil.
    pub entry: Value,
    pub subcharts: Vec<Chart>,
}

impl Chart {
    /// The chart alone, which is cheap.
    pub fn new(files: Files) -> Self {
        let metadata = files.read("Chart.yaml").map(|source| Value::load(&source, Layer::Base)).unwrap_or_default();
        let name = metadata.at("name").as_str().to_owned();
        Self { path: name.clone(), name, files, metadata, entry: Value::default(), subcharts: Vec::new() }
    }

    pub fn dependencies(&self) -> Vec<Value> {
        let requirements = || Some(Value::load(&self.files.read("requirements.yaml")?, Layer::Base).at("dependencies"));
        self.metadata.get("dependencies").or_else(requirements).unwrap_or_default().items()
    }

    /// `tree` knows which folders stood in for the dependencies that `charts/` lacks.
    pub fn load_subcharts(&mut self, tree: Option<&ChartTree>) {
        let tree_of = |name: &str| tree?.subcharts.iter().find(|subchart| subchart.key() == name)?.tree.as_ref();
        let vendored: Vec<_> =
            self.files.vendored().into_iter().map(Self::new).filter(|chart| chart.metadata.is_map()).collect();
        let entries = self.dependencies();
        let listed = entries.iter().filter_map(|entry| {
            let name = entry.at("name");
            let same_name = || vendored.iter().filter(|chart| chart.name == name.as_str());
            let found = same_name()
                .find(|chart| chart.metadata.at("version") == entry.at("version"))
                .or_else(|| same_name().next());
            let files = found.map(|chart| chart.files.clone());
            let name = entry.get("alias").unwrap_or(name).as_str().to_owned();
            let files = files.or_else(|| Some(self.files.below(&tree_of(&name)?.folder)))?;
            Some(Self { name, entry: entry.clone(), ..Self::new(files) })
        });
        let mut subcharts: Vec<_> = listed.collect();
        subcharts.extend(
            vendored.into_iter().filter(|chart| !entries.iter().any(|entry| entry.at("name").as_str() == chart.name)),
        );
        if self.scope().len() == MAX_DEPTH {
            return;
        }
        for chart in &mut subcharts {
            chart.path = format!("{}/charts/{}", self.path, chart.name);
            chart.load_subcharts(tree_of(&chart.name));
        }
        self.subcharts = subcharts;
    }

    /// It and all the charts below it, each before its subcharts.
    pub fn family(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.subcharts.iter().flat_map(Self::family)).collect()
    }

    /// The chart that holds a file such as `shop/charts/db/templates/a.yaml`, and the file's name in it.
    pub fn holder<'n>(&self, name: &'n str) -> Option<(&Self, &'n str)> {
        self.family()
            .into_iter()
            .rev()
            .find_map(|chart| Some((chart, name.strip_prefix(&chart.path)?.strip_prefix('/')?)))
    }

    /// The keys that lead from the root chart's values to its own.
    pub fn scope(&self) -> Vec<&str> {
        self.path.split("/charts/").skip(1).collect()
    }

    pub fn templates(&self) -> Vec<String> {
        self.files.list("templates", usize::MAX)
    }

    /// The line of the repository that brings in the chart which holds a path.
    pub fn entry_for(&self, path: &Path, repository: &Repository) -> Option<Spot> {
        let is_editable = |spot: &Spot| spot.source.path().is_some_and(|path| repository.resolve(path).is_ok());
        self.subcharts.iter().find_map(|chart| {
            let entry = || chart.entry.origin.written.clone().or_else(|| self.metadata.origin.written.clone());
            chart
                .entry_for(path, repository)
                .or_else(|| entry().filter(|_| path.starts_with(&chart.files.root)))
                .filter(is_editable)
        })
    }
}
