//! A kustomization file, and every path or URL that it makes kustomize load.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::common::downloads::Remote;
use crate::common::files::Files;
use crate::common::model::{LineOf, Place};
use crate::text::source::{Source, Span};
use crate::text::yaml::{self, Node};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn kustomization_in(folder: &Path, files: &Files) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| files.is_file(file))
}

#[derive(Debug)]
pub struct Kustomization {
    pub document: yaml::Document,
    pub references: Vec<PathEntry>,
}

#[derive(Debug)]
pub enum Unreadable {
    File(io::Error),
    Syntax(yaml::Error, Arc<Source>),
}

/// Something that kustomize loads, relative to the kustomization's folder.
#[derive(Clone, Debug)]
pub struct PathEntry {
    pub role: Role,
    pub text: String,
    /// Where a file of the repository writes it.
    pub written: Option<(Arc<Source>, Span)>,
    /// It stands in the configuration of a generator or a transformer, where kubevet cannot rewrite a URL.
    pub is_in_plugin: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// A manifest, a folder to build, or a URL.
    Resource,
    /// The same, which may change the other resources.
    Component,
    /// The same, holding the configuration of generators or transformers.
    Plugin,
    /// A patch, a generator's input and the like.
    File,
    /// The input of a Secret generator.
    SecretFile,
    /// A document that stands where a path could. kustomize opens it as a path if it cannot use it.
    Inline,
    /// A chart's folder, and what is pulled if that is absent.
    Chart(Option<Remote>),
    /// The configuration of a plugin that is a program of its own. The text says so.
    Program,
    /// Another setting that would run a program, or load what cannot be known beforehand. The text says which.
    Refused,
}

impl PathEntry {
    fn new(role: Role, text: impl Into<String>, node: Node<'_>) -> Self {
        let source = node.document().source();
        Self {
            role,
            text: text.into(),
            written: source.path().map(|_| (source.clone(), node.span())),
            is_in_plugin: false,
        }
    }

    /// A path that leads nowhere may be an inline document with a syntax error, or a Secret's value.
    pub fn shown(&self) -> &str {
        match self.text.as_str() {
            _ if self.may_be_secret() => "the file that this entry of a Secret generator names",
            text if text.contains(['\n', '{']) || text.contains(": ") => "the file that this entry is taken for",
            text => text,
        }
    }

    /// Whether it is the `KEY=PATH` of a Secret generator, where the value itself is often written by mistake.
    fn may_be_secret(&self) -> bool {
        let has_key = |(source, span): &(Arc<Source>, Span)| source.text()[span.range()].contains('=');
        self.role == Role::SecretFile && self.written.as_ref().is_none_or(has_key)
    }

    pub fn place(&self) -> Option<Place> {
        self.written.as_ref().map(|(source, span)| Place::new(source, *span).of(LineOf::FileList))
    }
}

impl Kustomization {
    pub fn parse(source: &Arc<Source>) -> Result<Self, Unreadable> {
        let document = yaml::parse(source).map_err(|error| Unreadable::Syntax(error, source.clone()))?;
        let mut references = PathEntries::default();
        references.kustomization(document.root());
        Ok(Self { references: references.0, document })
    }

    pub fn is_component(&self) -> bool {
        self.document.root().str_at("kind") == "Component"
    }

    pub fn vars(&self) -> impl Iterator<Item = &str> {
        select(self.document.root(), "vars.name").into_iter().filter_map(Node::as_str)
    }

    /// Whether it has a patch with a `target`, or an entry of `images`. kustomize lets those match nothing.
    /// Or it has a patch, and a later step that may overwrite that.
    pub fn may_have_unused_inputs(&self) -> bool {
        let has = |path| !select(self.document.root(), path).is_empty();
        let count = |paths: &[&str]| paths.iter().map(|path| select(self.document.root(), path).len()).sum::<usize>();
        let patches = count(&["patches", "patchesStrategicMerge"]);
        let may_overwrite = patches > 0 && patches + count(&["replicas", "replacements"]) > 1;
        !self.is_component()
            && (may_overwrite || has("images") || has("patches.target") || has("patchesJson6902.target"))
    }

    /// Whether it passes its resources on as they are written, names and labels aside.
    pub fn only_gathers(&self) -> bool {
        const HARMLESS: [&str; 11] = [
            "apiVersion",
            "kind",
            "metadata",
            "resources",
            "bases",
            "namespace",
            "namePrefix",
            "nameSuffix",
            "labels",
            "commonLabels",
            "commonAnnotations",
        ];
        self.document.root().entries().all(|(key, _)| HARMLESS.contains(&key))
    }

    /// The paths of list items that are commented out, as in `#- ../webhook`.
    pub fn disabled_paths(&self) -> impl Iterator<Item = &str> {
        let comments = self.document.source().text().lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        comments.filter_map(|comment| comment.trim_start().strip_prefix("- ")?.split_whitespace().next())
    }
}

/// What the plugin configurations in a file load.
pub fn plugin_references(source: &Arc<Source>) -> Vec<PathEntry> {
    let mut references = PathEntries::default();
    for document in yaml::documents(source) {
        match document {
            // kustomize reads these with a parser that merges in another order.
            Ok(document) if has_merge_key(document.text()) => {
                references.refuse(document.root(), "a plugin configuration has a merge key");
            }
            Ok(document) => references.plugin(document.root()),
            Err(error) => references.0.push(PathEntry {
                role: Role::Refused,
                text: "a plugin configuration is not valid YAML".into(),
                written: source.path().map(|_| (source.clone(), error.span)),
                is_in_plugin: true,
            }),
        }
    }
    references.0.into_iter().map(|entry| PathEntry { is_in_plugin: true, ..entry }).collect()
}

/// Keys match in any case, as they do in Go's JSON decoder.
pub fn is_key(key: &str, name: &str) -> bool {
    if key.is_ascii() {
        key.eq_ignore_ascii_case(name)
    } else {
        key.to_lowercase().to_uppercase().eq_ignore_ascii_case(name)
    }
}

/// The nodes at a dotted path, through lists.
pub fn select<'a>(node: Node<'a>, path: &str) -> Vec<Node<'a>> {
    let mut nodes = vec![node];
    for name in path.split('.') {
        let values = nodes.iter().flat_map(|node| node.entries()).filter(|(key, _)| is_key(key, name));
        nodes = values.flat_map(|(_, value)| value.items().chain((!value.is_list()).then_some(value))).collect();
    }
    nodes
}

fn strings<'a>(node: Node<'a>, paths: &[&str]) -> Vec<(&'a str, Node<'a>)> {
    let nodes = paths.iter().flat_map(|path| select(node, path));
    nodes.filter_map(|node| Some((node.as_str().filter(|text| !text.is_empty())?, node))).collect()
}

fn has_merge_key(text: &str) -> bool {
    text.contains("!!merge") || text.split("<<").skip(1).any(|rest| rest.trim_start().starts_with(':'))
}

/// Some fields take a document in place of a path.
fn is_inline(text: &str) -> bool {
    yaml::parse_str(text).is_ok_and(|document| document.root().is_map() || document.root().is_list())
}

#[derive(Default)]
struct PathEntries(Vec<PathEntry>);

impl PathEntries {
    fn add(&mut self, role: &Role, node: Node<'_>, paths: &[&str]) {
        self.0.extend(strings(node, paths).into_iter().map(|(text, node)| PathEntry::new(role.clone(), text, node)));
    }

    fn refuse(&mut self, node: Node<'_>, why: impl Into<String>) {
        self.0.push(PathEntry::new(Role::Refused, why, node));
    }

    fn kustomization(&mut self, root: Node<'_>) {
        self.add(&Role::Resource, root, &["resources", "bases"]);
        self.add(&Role::Component, root, &["components"]);
        self.add(&Role::File, root, &["crds", "configurations", "openapi.path"]);
        self.add(&Role::File, root, &["patches.path", "patchesJson6902.path", "replacements.path"]);
        self.patches(root, "patchesStrategicMerge");
        for (key, role) in [("configMapGenerator", Role::File), ("secretGenerator", Role::SecretFile)] {
            for generator in select(root, key) {
                self.generator(&role, generator);
            }
        }
        for (text, node) in strings(root, &["generators", "transformers", "validators"]) {
            if is_inline(text) {
                self.0.push(PathEntry::new(Role::Inline, text, node));
                let inner = plugin_references(&Source::generated(text));
                self.0.extend(
                    inner
                        .into_iter()
                        .map(|inner| PathEntry { is_in_plugin: true, ..PathEntry::new(inner.role, inner.text, node) }),
                );
            } else {
                self.0.push(PathEntry::new(Role::Plugin, text, node));
            }
        }
        self.charts(root);
    }

    fn patches(&mut self, node: Node<'_>, path: &str) {
        for (text, node) in strings(node, &[path]) {
            let role = if text.contains('\n') || is_inline(text) { Role::Inline } else { Role::File };
            self.0.push(PathEntry::new(role, text, node));
        }
    }

    fn generator(&mut self, role: &Role, generator: Node<'_>) {
        self.add(role, generator, &["envs", "env"]);
        for (text, node) in strings(generator, &["files"]) {
            self.0.push(PathEntry::new(role.clone(), text.split_once('=').map_or(text, |(_, path)| path), node));
        }
    }

    fn plugin(&mut self, config: Node<'_>) {
        if config.is_list() || config.get("items").is_some() {
            let items = config.get("items").unwrap_or(config).items();
            items.for_each(|item| self.plugin(item));
        }
        match (config.str_at("apiVersion"), config.str_at("kind")) {
            (_, kind) if kind.is_empty() || kind.ends_with("List") => {}
            ("builtin", kind @ "HelmChartInflationGenerator") => self.refuse(config, format!("{kind} is not run")),
            ("builtin", kind) => {
                self.add(&Role::File, config, &["path", "replacements.path", "targetFilePath"]);
                self.patches(config, "paths");
                self.generator(if kind == "SecretGenerator" { &Role::SecretFile } else { &Role::File }, config);
            }
            (_, kind) => {
                self.0.push(PathEntry::new(Role::Program, format!("the kustomize plugin {kind} is not run"), config));
            }
        }
    }

    /// kustomize hands these settings to helm as they are.
    fn charts(&mut self, root: Node<'_>) {
        for path in ["helmChartInflationGenerator", "helmGlobals.configHome"] {
            if let Some(&node) = select(root, path).iter().find(|node| !node.is_null()) {
                self.refuse(node, format!("`{path}` can make helm run a program"));
            }
        }
        let homes = select(root, "helmGlobals.chartHome");
        for chart in select(root, "helmCharts") {
            let words = ["name", "releaseName", "namespace", "nameTemplate", "version", "repo", "kubeVersion"];
            let mut arguments = strings(chart, &words).into_iter().chain(strings(chart, &["apiVersions"]));
            if let Some((_, node)) = arguments.find(|(text, _)| text.starts_with('-')) {
                self.refuse(node, "helm would take a setting of `helmCharts` for a flag");
            }
            let values = strings(chart, &["valuesFile", "additionalValuesFiles"]);
            if let Some(&(_, node)) = values.iter().find(|(text, _)| text.contains([',', '"'])) {
                self.refuse(node, "helm would take a values file of `helmCharts` for a list of files");
            }
            self.0.extend(values.into_iter().map(|(text, node)| PathEntry::new(Role::File, text, node)));

            let [names, versions, repositories] = ["name", "version", "repo"].map(|key| select(chart, key));
            if [&homes, &names, &versions, &repositories].iter().any(|nodes| nodes.len() > 1) {
                self.refuse(chart, "a setting of `helmCharts` is given twice");
            }
            let first = |nodes: &[Node<'_>]| Some(nodes.first()?.as_str().filter(|text| !text.is_empty())?.to_owned());
            let home = first(&homes).unwrap_or_else(|| "charts".into());
            let name = first(&names).unwrap_or_default();
            let version = first(&versions);
            let pulled =
                first(&repositories).map(|url| Remote::chart(&url, &name, version.as_deref().unwrap_or_default()));
            if Path::new(&home).has_root() || home.contains([':', '@']) || home.to_lowercase().starts_with("github.com")
            {
                self.refuse(chart, "`chartHome` is an absolute path or an address");
            }
            let folder = match version {
                Some(version) if pulled.is_some() => format!("{home}/{name}-{version}/{name}"),
                _ => format!("{home}/{name}"),
            };
            self.0.push(PathEntry::new(Role::Chart(pulled), folder, names.first().copied().unwrap_or(chart)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn references(text: &str) -> Vec<String> {
        let kustomization = Kustomization::parse(&Source::generated(text)).unwrap();
        let show = |reference: &PathEntry| match reference.role {
            Role::Program | Role::Refused => "refused".into(),
            _ => reference.text.clone(),
        };
        kustomization.references.iter().filter(|reference| reference.role != Role::Inline).map(show).collect()
    }

    #[test]
    fn every_way_to_name_a_file_is_found() {
        let cases: [(&str, &[&str]); 11] = [
            ("resources: [a]\nbases: [b]\ncomponents: [c]", &["a", "b", "c"]),
            ("RESOURCES: [a]\nre\u{17f}ources: [b]", &["a", "b"]),
            ("patches: [{path: a}, {patch: 'x: y'}]\nopenapi: {path: b}", &["b", "a"]),
            ("patchesStrategicMerge: [a, 'kind: X']", &["a"]),
            ("secretGenerator: [{files: [key=a, b], envs: [c], literals: [d=e]}]", &["c", "a", "b"]),
            ("transformers: [a, '{apiVersion: builtin, kind: PatchTransformer, path: b}']", &["a", "b"]),
            ("generators: ['{apiVersion: viaduct.ai/v1, kind: ksops}']", &["refused"]),
            ("helmCharts: [{name: web, valuesFile: a}]", &["a", "charts/web"]),
            ("helmGlobals: {chartHome: c}\nhelmCharts: [{name: web, repo: r, version: '1'}]", &["c/web-1/web"]),
            ("helmCharts: [{name: web, releaseName: --post-renderer=x}]", &["refused", "charts/web"]),
            ("helmGlobals: {configHome: here}", &["refused"]),
        ];
        for (text, expected) in cases {
            assert_eq!(references(text), expected, "{text}");
        }
    }
}
