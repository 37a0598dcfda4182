//! A chart's `Chart.yaml`.

use std::path::Path;
use std::sync::Arc;

use super::files::{ChartFiles, is_package};
use crate::common::files::Repository;
use crate::common::model::{Fault, LineOf, Place, Problem, Subject};
use crate::render::tool::rules::LIMIT;
use crate::text::source::Source;
use crate::text::syntax::versions;
use crate::text::yaml::{self, Document, Node, NodeId};

pub const CHART_FILE: &str = "Chart.yaml";

/// Where a chart of `apiVersion: v1` lists its dependencies.
const REQUIREMENTS_FILE: &str = "requirements.yaml";

/// Reads a file of the chart by its name there.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<Arc<Source>>;

/// What cannot be read counts as empty: helm will say what is wrong with it.
#[derive(Debug, Default)]
pub struct Metadata {
    pub document: Option<Document>,
    requirements: Option<Document>,
    /// A file is past the limits on YAML, and must not be handed to helm either.
    pub past_limit: Option<Problem>,
}

#[derive(Clone, Debug, Default)]
pub struct Dependency {
    pub name: String,
    pub version: Option<String>,
    pub repository: Option<String>,
    pub alias: Option<String>,
    /// Its entry in the file that lists it.
    pub entry: Option<NodeId>,
}

impl Metadata {
    pub fn read(read: ReadFile<'_>) -> Self {
        let mut past_limit = None;
        let [document, requirements] = [CHART_FILE, REQUIREMENTS_FILE].map(|name| {
            let source = read(name)?;
            let parsed = yaml::parse(&source);
            if let Err(error) = &parsed
                && error.is_limit
            {
                let file = source.name().map_or(name, |file| &file.shown);
                let fault = Fault::new(&LIMIT, format!("{file} is not read: {error}")).help("write it without aliases");
                past_limit =
                    Some(fault.about(Subject::Place(Place::new(&source, error.span).of(LineOf::FailedRender))));
            }
            parsed.ok()
        });
        let requirements = requirements.filter(|file| file.root().get("dependencies").is_some_and(Node::is_list));
        Self { document, requirements, past_limit }
    }

    /// That of a chart's folder or package.
    pub fn of(chart: &Path, repository: &Repository) -> Self {
        let packed = is_package(chart, &repository.files).then(|| ChartFiles::list(chart, repository));
        Self::read(&|name| match &packed {
            Some(files) => files.read(&chart.join(name)),
            None => repository.read_input(&chart.join(name)).ok(),
        })
    }

    pub fn text(&self, key: &str) -> &str {
        self.document.as_ref().and_then(|document| document.root().get(key)).map_or("", Node::spelling)
    }

    pub fn name(&self) -> &str {
        self.text("name")
    }

    pub fn version(&self) -> &str {
        self.text("version")
    }

    pub fn is_library(&self) -> bool {
        self.text("type") == "library"
    }

    /// The file that lists the dependencies, with its name.
    pub fn list(&self) -> Option<(&'static str, &Document)> {
        match &self.requirements {
            Some(file) => Some((REQUIREMENTS_FILE, file)),
            None => Some((CHART_FILE, self.document.as_ref()?)),
        }
    }

    pub fn entry(&self, dependency: &Dependency) -> Option<Node<'_>> {
        let (_, file) = self.list()?;
        Some(file.node(dependency.entry?))
    }

    pub fn dependencies(&self) -> Vec<Dependency> {
        self.list().map(|(_, file)| listed_in(file)).unwrap_or_default()
    }
}

/// `Chart.lock`, or what a chart of `apiVersion: v1` has in its place.
pub fn lock_file(read: ReadFile<'_>) -> Option<Document> {
    ["Chart.lock", "requirements.lock"].into_iter().find_map(|name| yaml::parse(&read(name)?).ok())
}

pub fn listed_in(file: &Document) -> Vec<Dependency> {
    let dependency = |entry: Node<'_>| {
        let [name, version, repository, alias] = ["name", "version", "repository", "alias"]
            .map(|key| entry.get(key).filter(|value| !value.is_null()).map(|value| value.spelling().to_owned()));
        Dependency { name: name.unwrap_or_default(), version, repository, alias, entry: Some(entry.id()) }
    };
    file.root().items_at("dependencies").map(dependency).collect()
}

impl Dependency {
    /// The version that the chart's lock file holds, or else the range that is asked for.
    pub fn locked_version(&self, read: ReadFile<'_>) -> String {
        let lock = lock_file(read);
        let locked = lock.iter().flat_map(listed_in).filter(|locked| locked.name == self.name);
        let version = locked.filter_map(|locked| locked.version).find(|version| self.admits(version));
        version.or(self.version.clone()).unwrap_or_default()
    }

    /// Whether its constraint surely admits the version.
    pub fn admits(&self, version: &str) -> bool {
        self.verdict_on(version) == Some(true)
    }

    /// Whether it has a constraint, and that surely does not.
    pub fn refuses(&self, version: &str) -> bool {
        self.version.is_some() && self.verdict_on(version) == Some(false)
    }

    fn verdict_on(&self, version: &str) -> Option<bool> {
        versions::admits(self.version.as_deref().unwrap_or_default(), &versions::parse(version)?)
    }
}
