//! Whether a chart's lock file, and the charts at hand, are what its list of dependencies asks for.

use serde::Serialize;
use serde_json::Value as Json;

use super::chart::{Chart, Subchart, Supply};
use super::lint::problem_at;
use super::metadata::{Dependency, listed_in, lock_file};
use crate::common::downloads::DownloadError;
use crate::common::model::{Fault, Problem, Rule, Severity};
use crate::text::syntax::digest::sha256;
use crate::text::syntax::versions::is_exact;
use crate::text::yaml::{Document, Node};

macro_rules! chart {
    ($version:literal) => {
        concat!(
            "# file: web/Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\ndependencies:\n",
            "  - {name: store, repository: 'file://../store', version: ",
            $version,
            "}\n# file: store/Chart.yaml\napiVersion: v2\nname: store\nversion: 2.0.0\n"
        )
    };
}

pub static DEPENDENCY: Rule = Rule {
    id: "render/dependency",
    severity: Severity::Error,
    summary: "A chart's dependencies disagree with its lock file, or with the charts that are available.",
    explanation: "helm cannot build a `file://` dependency whose chart has another version than is asked for, nor one \
        that its repository lacks. Those are errors. A `Chart.lock` that is out of date is a warning: `helm dependency build` refuses it, and so does \
        Argo CD, but `helm dependency update` replaces it. A chart of another version in `charts/` is a warning too: \
        helm installs that one, and does not apply the entry's alias to it.",
    failing: chart!("1.x"),
    passing: chart!("2.x"),
};

const UPDATE: &str = "run `helm dependency update`, and commit what it changes";

pub fn problems(chart: &Chart) -> Vec<Problem> {
    let lock = (!chart.subcharts.is_empty()).then(|| lock_file(&|name| chart.read(name))).flatten();
    let locked = lock.as_ref().map(listed_in);
    let mut problems = Vec::new();
    for subchart in &chart.subcharts {
        if let Some(entry) = chart.metadata.entry(&subchart.dependency)
            && let Some(fault) = disagreement(subchart, locked.as_deref())
        {
            problems.push(problem_at(entry.get("version").unwrap_or(entry), fault));
        }
    }
    if let Some(lock) = lock
        && problems.is_empty()
        && chart.files.package.is_none()
        && let Some(digest) = lock.root().get("digest")
        && expected_digest(chart, &lock).is_some_and(|expected| expected != digest.spelling())
    {
        let message =
            "the dependencies have been edited since this file was written, so `helm dependency build` refuses it";
        problems.push(problem_at(digest, Fault::new(&DEPENDENCY, message).severity(Severity::Warning).help(UPDATE)));
    }
    problems
}

fn disagreement(subchart: &Subchart, locked: Option<&[Dependency]>) -> Option<Fault> {
    let Subchart { dependency, supply, .. } = subchart;
    let (name, wanted) = (&dependency.name, dependency.version.as_deref().unwrap_or_default());
    let warning = |message: String| Some(Fault::new(&DEPENDENCY, message).severity(Severity::Warning).help(UPDATE));
    // The chart beside it may be published together with this one.
    if subchart.pull_failure == Some(DownloadError::Absent) && subchart.is_doubtful() {
        let message = format!("the repository of the dependency {name} has no version {wanted}");
        return Some(
            Fault::new(&DEPENDENCY, message).help("check its name, its version, and the version in the lock file"),
        );
    }
    let is_local = dependency.repository.as_deref().is_some_and(|url| url.starts_with("file://"));
    let at_hand = match supply {
        Supply::Packed(archive) => archive.file_stem()?.to_str()?.strip_prefix(name)?.strip_prefix('-'),
        Supply::Vendored => Some(subchart.version()),
        Supply::Linked if is_local => Some(subchart.version()),
        _ => None,
    };
    if let Some(version) = at_hand.filter(|version| dependency.refuses(version)) {
        if subchart.is_stand_in() {
            let message = format!("{name} {wanted} is asked for, but the chart at that path has version {version}");
            return Some(
                Fault::new(&DEPENDENCY, message).help("helm cannot build the dependency; ask for that version"),
            );
        }
        return warning(format!(
            "{name} {wanted} is asked for, but charts/ holds version {version}, which helm will install"
        ));
    }
    let versions: Vec<_> =
        locked?.iter().filter(|it| it.name == *name).filter_map(|it| it.version.as_deref()).collect();
    match (&versions[..], at_hand) {
        ([], _) if dependency.version.is_some() => warning(format!("the lock file has no entry for {name}")),
        ([first, ..], _) if versions.iter().all(|version| dependency.refuses(version)) => {
            warning(format!("{name} {wanted} is asked for, but the lock file has version {first}"))
        }
        ([only], Some(version)) if *only != version && is_exact(only) => warning(format!(
            "the lock file has version {only} of {name}, but the available chart has version {version}"
        )),
        _ => None,
    }
}

/// An entry as helm writes it into the JSON that it hashes.
#[derive(Serialize)]
struct Hashed<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    version: &'a str,
    repository: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    condition: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tags: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    enabled: Option<bool>,
    #[serde(rename = "import-values", skip_serializing_if = "Option::is_none")]
    import_values: Option<Json>,
    #[serde(skip_serializing_if = "str::is_empty")]
    alias: &'a str,
}

/// `None` where helm's digest depends on more than the two files, or on how it reads them.
fn expected_digest(chart: &Chart, lock: &Document) -> Option<String> {
    fn hashed(entry: Node<'_>) -> Option<Hashed<'_>> {
        let keys = ["name", "version", "repository", "condition", "alias"];
        let [name, version, repository, condition, alias] = keys.map(|key| entry.str_at(key));
        let [tags, import_values] =
            ["tags", "import-values"].map(|key| entry.get(key).filter(|list| list.len() > 0).map(Node::to_json));
        let enabled = entry.is_true_at("enabled").then_some(true);
        // A repository's alias stands for a URL that only the user's machine knows.
        let is_text = |key: &&str| entry.get(key).is_none_or(|value| value.as_str().is_some());
        let is_plain = keys.iter().all(is_text) && (repository.is_empty() || repository.contains("://"));
        is_plain.then_some(Hashed { name, version, repository, condition, tags, enabled, import_values, alias })
    }
    if chart.metadata.text("apiVersion") != "v2" {
        return None;
    }
    let (_, list) = chart.metadata.list()?;
    let [asked, locked] =
        [list, lock].map(|file| file.root().items_at("dependencies").map(hashed).collect::<Option<Vec<_>>>());
    let json = serde_json::to_string(&[asked?, locked?]).ok()?;
    let as_go_writes_it = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    Some(format!("sha256:{}", sha256(as_go_writes_it.as_bytes())))
}
