//! A chart as its templates see it. Each part is read when it is first needed, and once.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::common::files::Repository;
use crate::render::helm::chart::Chart;
use crate::text::source::Source;
use crate::text::trace::{Layer, Spot, Value};

/// Archives can hold each other without end.
const MAX_DEPTH: usize = 8;

pub struct ChartView {
    pub(super) chart: Arc<Chart>,
    /// Its alias, if it has one.
    pub name: String,
    /// As helm names it: `shop/charts/db`.
    pub path: String,
    /// Its entry in its parent's `dependencies`, or nil.
    pub entry: Value,
    subcharts: OnceCell<Vec<Self>>,
    files: RefCell<BTreeMap<String, Option<Arc<Source>>>>,
}

impl ChartView {
    pub fn new(chart: Arc<Chart>) -> Self {
        let name = chart.metadata.name().to_owned();
        Self {
            chart,
            path: name.clone(),
            name,
            entry: Default::default(),
            subcharts: Default::default(),
            files: Default::default(),
        }
    }

    pub fn metadata(&self) -> Value {
        self.chart.metadata.document.as_ref().map(|it| Value::read(it.root(), Layer::Base)).unwrap_or_default()
    }

    pub fn read(&self, name: &str) -> Option<Arc<Source>> {
        self.files.borrow_mut().entry(name.into()).or_insert_with(|| self.chart.read(name)).clone()
    }

    pub fn list(&self, folder: &str) -> impl Iterator<Item = String> + use<'_> {
        self.chart.list(folder)
    }

    pub fn shipped(&self, folder: &str) -> Vec<String> {
        self.chart.shipped(folder)
    }

    /// The entries of its `dependencies`, those that are absent too.
    pub fn dependencies(&self) -> Vec<Value> {
        let list = self.chart.metadata.list().and_then(|(_, file)| file.root().get("dependencies"));
        list.map(|list| Value::read(list, Layer::Base).items()).unwrap_or_default()
    }

    pub fn subcharts(&self) -> &[Self] {
        if self.scope().len() == MAX_DEPTH {
            return &[];
        }
        self.subcharts.get_or_init(|| {
            let mut views = Vec::new();
            for subchart in &self.chart.subcharts {
                let Some(mut view) = self.chart.open(subchart).map(Self::new) else { continue };
                if let Some(entry) = self.chart.metadata.entry(&subchart.dependency) {
                    (view.name, view.entry) = (subchart.key().into(), Value::read(entry, Layer::Base));
                }
                view.path = format!("{}/charts/{}", self.path, view.name);
                views.push(view);
            }
            views
        })
    }

    /// It and all the charts below it, each before its subcharts.
    pub fn family(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.subcharts().iter().flat_map(Self::family)).collect()
    }

    /// The chart that holds a file such as `shop/charts/db/templates/a.yaml`, and the file's name in it.
    pub fn holder<'n>(&self, name: &'n str) -> Option<(&Self, &'n str)> {
        let mut innermost_first = self.family().into_iter().rev();
        innermost_first.find_map(|chart| Some((chart, name.strip_prefix(&chart.path)?.strip_prefix('/')?)))
    }

    /// The keys that lead from the root chart's values to its own.
    pub fn scope(&self) -> Vec<&str> {
        self.path.split("/charts/").skip(1).collect()
    }

    /// The line of the repository that brings in the chart which holds a path.
    pub fn entry_for(&self, path: &Path, repository: &Repository) -> Option<Spot> {
        let is_editable = |spot: &Spot| spot.source.path().is_some_and(|path| repository.resolve(path).is_ok());
        self.subcharts().iter().find_map(|view| {
            let mut entry = view.entry_for(path, repository);
            if entry.is_none() && path.starts_with(&view.chart.folder) {
                entry = view.entry.origin.written.clone().or_else(|| self.metadata().origin.written);
            }
            entry.filter(is_editable)
        })
    }
}
