//! What Argo CD builds from an Application.

mod generators;
mod helm;
mod kustomize;
mod set;
mod template;

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use serde_json::Value;

use super::charts::RemoteChart;
use super::checkout::{self, Checkout, Tree};
use super::deployment::{Deployer, Deployment, Origin, Stop};
use super::field::Field;
use super::rules::SPEC;
use super::walk::{self, Pending};
use crate::discover::kustomization_in;
use crate::model::{Gap, Recipe};
use crate::repository::{self, has_extension};
use crate::yaml;

/// One that is written out, or that an ApplicationSet generates.
struct Application<'a> {
    spec: Field<'a>,
    name: &'a str,
    checkout: &'a Checkout<'a>,
}

pub fn describe(pending: &Pending, checkout: &Checkout<'_>) -> Vec<Deployment> {
    let root = Field::root(pending.object.root());
    if pending.kind == Deployer::ApplicationSet {
        return set::describe(&root.at("spec"), pending, checkout);
    }
    let application = Application { spec: root.at("spec"), name: pending.object.name(), checkout };
    if application.sources().iter().any(|source| source.at("path").text().contains("{{")) {
        let stop = Stop::gap("an Application's path is a template", "check the file once it is filled in");
        return vec![Deployment::stopped(pending.label(), stop)];
    }
    application.deployments(&pending.namespace)
}

impl<'a> Application<'a> {
    fn sources(&self) -> Vec<Field<'a>> {
        let several = self.spec.at("sources").items();
        let single = [self.spec.at("sourceHydrator").at("drySource"), self.spec.at("source")];
        if several.is_empty() { single.into_iter().filter(Field::is_set).take(1).collect() } else { several }
    }

    /// One for each source, but for those that only lend their files to another.
    fn deployments(&self, namespace: &str) -> Vec<Deployment> {
        let mut sources: Vec<_> = (1..).zip(self.sources()).collect();
        if sources.len() > 1 {
            sources.retain(|(_, source)| source.at("path").given().or(source.at("chart").given()).is_some());
        }
        let destination = self.spec.at("destination");
        let cluster = destination.at("server").given().or(destination.at("name").given());
        let cluster = cluster.map(|cluster| cluster.trim_end_matches('/'));
        let is_own = |cluster: &&str| *cluster == "in-cluster" || cluster.starts_with("https://kubernetes.default");
        let deployment = |(number, source): &(usize, Field<'_>)| {
            let mut label = walk::label("Application", namespace, self.name);
            if sources.len() > 1 {
                label += &format!(", source {number}");
            }
            Deployment::new(label, Recipe::Files(Vec::new()), |out| {
                out.destination = cluster.filter(|cluster| !is_own(cluster)).map(String::from);
                out.planned.namespace = destination.at("namespace").given().map(String::from);
                self.describe(source, out)
            })
        };
        sources.iter().map(deployment).collect()
    }

    fn describe(&self, source: &Field<'_>, out: &mut Deployment) -> Result<(), Stop> {
        let (url, revision) = (source.at("repoURL").text(), source.at("targetRevision").scalar());
        let chart = match source.at("chart").given() {
            None if url.starts_with("oci://") && source.at("helm").is_set() => Some(RemoteChart::at(url, revision)),
            Some(name) if url.starts_with("oci://") && url.ends_with(&format!("/{name}")) => {
                Some(RemoteChart::at(url, revision))
            }
            Some(name) if url.contains("://") => Some(RemoteChart::new(url, name, revision)),
            Some(name) => Some(RemoteChart::new(&format!("oci://{url}"), name, revision)),
            None => None,
        };
        if let Some(chart) = chart {
            out.recipe = Recipe::Helm(Default::default());
            let folder = chart.open(self.checkout, &source.at("chart"), out)?;
            return helm::describe(self, source, &Tree::chart(&folder), folder, out);
        }

        out.origin = Origin::Remote(crate::config::sources::segments(url).join("/"));
        let tree = self.checkout.tree_at(url, revision)?;
        let folder = self.checkout.enter(&tree, &source.at("path"), out)?;
        let overridden = self.overridden(source, &folder);
        let source = &Field { node: overridden.as_ref().map(yaml::Document::root).or(source.node), ..source.clone() };
        let is_chosen = |tool: &&str| {
            // Argo CD drops empty settings, except a plugin's.
            let settings = source.at(tool).entries();
            let is_given = |(_, value): &(_, Field<'_>)| !template::is_empty(&value.json());
            settings.iter().any(is_given) || (*tool == "plugin" && source.at(tool).is_set())
        };
        let tools: Vec<_> = ["kustomize", "helm", "directory", "plugin"].into_iter().filter(is_chosen).collect();
        let is_chart = folder.join("Chart.yaml").is_file();
        match tools[..] {
            [first, second, ..] => {
                let fault =
                    source.at(second).fault(&SPEC, format!("the source has settings for both {first} and {second}"));
                Err(fault.help("Argo CD builds a source with one tool; remove one of the two").on_key().into())
            }
            ["plugin"] => Err(Stop::gap("an Argo CD plugin renders it", "pipe the plugin's output into `kubevet -`")),
            ["kustomize"] => kustomize::describe(self, source, &tree, folder, out),
            [] if kustomization_in(&folder).is_some() => kustomize::describe(self, source, &tree, folder, out),
            ["helm"] => helm::describe(self, source, &tree, folder, out),
            [] if is_chart => helm::describe(self, source, &tree, folder, out),
            _ => self.directory(&source.at("directory"), &folder, out),
        }
    }

    /// The source with the `.argocd-source` files of its folder laid over it, if there are any.
    fn overridden(&self, source: &Field<'_>, folder: &Path) -> Option<yaml::Document> {
        let names = [".argocd-source.yaml".into(), format!(".argocd-source-{}.yaml", self.name)];
        let read = |name: &String| yaml::parse(&self.checkout.repository.read(&folder.join(name)).ok()?).ok();
        let mut merged = None;
        for patch in names.iter().filter_map(read).filter(|patch| patch.root().is_map()) {
            merge(merged.get_or_insert_with(|| source.json()), patch.root().to_json());
        }
        yaml::parse_str(&merged?.to_string()).ok()
    }

    fn directory(&self, options: &Field<'_>, folder: &Path, out: &mut Deployment) -> Result<(), Stop> {
        let [include, exclude] =
            ["include", "exclude"].map(|key| options.at(key).given().and_then(|it| glob(it, false)));
        let entries = match options.at("recurse").is_true() {
            true => checkout::descendants(folder).collect(),
            false => checkout::entries(folder),
        };
        let mut files = Vec::new();
        for (file, _) in entries.into_iter().filter(|(_, is_folder)| !is_folder) {
            if !has_extension(&file, &["yaml", "yml", "json", "jsonnet"]) || self.checkout.excludes.covers(&file, false)
            {
                continue;
            }
            let name = repository::relative(&file, folder);
            if exclude.as_ref().is_some_and(|glob| glob.is_match(&name))
                || include.as_ref().is_some_and(|glob| !glob.is_match(&name))
            {
                out.left_out.push(file);
            } else if name.ends_with(".jsonnet") {
                out.planned.gaps = vec![Gap::new("jsonnet is not evaluated", "pipe its output into `kubevet -`")];
            } else {
                self.take_manifest(file, &mut files, out);
            }
        }
        out.recipe = Recipe::Files(files);
        Ok(())
    }

    /// Argo CD passes over a file that does not look like a manifest. One that cannot be read is kept for its error.
    fn take_manifest(&self, file: PathBuf, files: &mut Vec<PathBuf>, out: &mut Deployment) {
        let Ok(source) = self.checkout.repository.read(&file) else {
            let gap = Gap::new(
                "a file of an Application's folder cannot be read",
                "replace links that lead nowhere or out of the repository",
            );
            return out.planned.gaps.push(gap);
        };
        if source.text().contains("+argocd:skip-file-rendering") {
            out.left_out.push(file);
        } else if ["apiVersion", "kind", "metadata"].iter().all(|word| source.text().contains(word)) {
            files.push(file);
        }
    }

    /// Text with the variables of Argo CD's build environment filled in. Any other is empty.
    fn expand(&self, text: &str, source: &Field<'_>) -> String {
        static VARIABLE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(r"\$(?:\$|\{(ARGOCD_[A-Z0-9_]+)\}|([A-Za-z0-9_]+))").expect("the pattern is valid")
        });
        const COMMIT: &str = "a1b2c3d4e5a1b2c3d4e5a1b2c3d4e5a1b2c3d4e5";
        let value = |found: &regex::Captures<'_>| match found.get(1).or(found.get(2)).map(|name| name.as_str()) {
            None => "$",
            Some("ARGOCD_APP_NAME") => self.name,
            Some("ARGOCD_APP_NAMESPACE") => self.spec.at("destination").at("namespace").text(),
            Some("ARGOCD_APP_PROJECT_NAME") => self.spec.at("project").text(),
            Some("ARGOCD_APP_REVISION") => COMMIT,
            Some("ARGOCD_APP_REVISION_SHORT") => &COMMIT[..7],
            Some("ARGOCD_APP_REVISION_SHORT_8") => &COMMIT[..8],
            Some("ARGOCD_APP_SOURCE_REPO_URL") => source.at("repoURL").text(),
            Some("ARGOCD_APP_SOURCE_PATH") => source.at("path").text(),
            Some("ARGOCD_APP_SOURCE_TARGET_REVISION") => source.at("targetRevision").scalar(),
            Some(_) => "",
        };
        VARIABLE.replace_all(text, |found: &regex::Captures<'_>| value(found).to_owned()).into_owned()
    }
}

/// `None` if the pattern is malformed. `by_segment`: `*` does not match a slash.
fn glob(pattern: &str, by_segment: bool) -> Option<GlobMatcher> {
    Some(GlobBuilder::new(pattern).literal_separator(by_segment).build().ok()?.compile_matcher())
}

/// A JSON merge patch: maps merge, null removes, and all else replaces.
fn merge(base: &mut Value, patch: Value) {
    match (base, patch) {
        (Value::Object(base), Value::Object(patch)) => {
            for (key, value) in patch {
                if value.is_null() {
                    base.remove(&key);
                } else {
                    merge(base.entry(key).or_insert(Value::Null), value);
                }
            }
        }
        (base, patch) => *base = patch,
    }
}
