//! The plugins that the repository defines for Argo CD.

use std::sync::Arc;

use super::application::OpenSource;
use crate::common::files::{Repository, Skip, has_extension};
use crate::plan::deployers::Survey;
use crate::plan::deployers::gitops::draft::TargetDraft;
use crate::plan::deployers::scripts::Plugin;
use crate::text::source::Source;
use crate::text::yaml::{self, Node};

const BUILD_VARIABLES: [&str; 7] = [
    "ARGOCD_APP_NAME",
    "ARGOCD_APP_NAMESPACE",
    "ARGOCD_APP_PROJECT_NAME",
    "ARGOCD_APP_REVISION",
    "ARGOCD_APP_REVISION_SHORT",
    "ARGOCD_APP_SOURCE_PATH",
    "ARGOCD_APP_SOURCE_TARGET_REVISION",
];

/// Each `ConfigManagementPlugin` in a file or a ConfigMap, and each entry of `cmp.plugins` in the values of Argo CD's chart.
fn defined_in(repository: &Repository) -> Vec<Plugin> {
    let mut plugins = Vec::new();
    for (path, _) in repository.descendants(repository.root(), Skip::Ignored) {
        let source = has_extension(&path, &["yaml", "yml"]).then(|| repository.read(&path).ok()).flatten();
        let is_telling = |text: &str| {
            text.contains("generate:") && (text.contains("ConfigManagementPlugin") || text.contains("cmp:"))
        };
        if let Some(source) = source.filter(|source| is_telling(source.text())) {
            yaml::documents(&source)
                .flatten()
                .for_each(|document| collect(document.root(), &source, None, &mut plugins));
        }
    }
    plugins
}

/// `line` is set within a document that a string holds.
fn collect(node: Node<'_>, source: &Arc<Source>, line: Option<usize>, plugins: &mut Vec<Plugin>) {
    let own_line = line.unwrap_or_else(|| source.line_of(node.span().start));
    let mut add = |name: String, spec: Node<'_>| {
        let words = |key| {
            let step = spec.get(key).into_iter();
            step.flat_map(|it| it.items_at("command").chain(it.items_at("args")))
                .map(|it| it.spelling().into())
                .collect()
        };
        plugins.push(Plugin {
            name,
            source: source.clone(),
            line: own_line,
            commands: [words("init"), words("generate")],
        });
    };
    if let (Some(spec), "ConfigManagementPlugin") = (node.get("spec"), node.str_at("kind")) {
        let name = node.get("metadata").map_or("", |it| it.str_at("name"));
        add(spec.get("version").map_or(name.into(), |version| format!("{name}-{}", version.spelling())), spec);
    } else if let Some(listed) = node.dig(&["cmp", "plugins"]) {
        listed.entries().for_each(|(name, spec)| add(name.into(), spec));
    } else if let Some(text) = node.as_str().filter(|text| line.is_none() && text.contains("ConfigManagementPlugin")) {
        yaml::parse_str(text).iter().for_each(|inner| collect(inner.root(), source, Some(own_line), plugins));
    } else {
        node.items().chain(node.entries().map(|(_, value)| value)).for_each(|it| collect(it, source, line, plugins));
    }
}

/// Whether the source names a plugin of the repository whose commands are understood.
pub fn describe(source: &OpenSource<'_>, out: &mut TargetDraft) -> bool {
    let (checkout, settings) = (source.application.checkout, source.field.at("plugin"));
    let plugins = checkout.plugins.get_or_init(|| defined_in(&checkout.repository));
    let mut named = plugins.iter().filter(|plugin| plugin.name == settings.at("name").text());
    let Some(plugin) = named.next().filter(|first| named.all(|other| other.commands == first.commands)) else {
        return false;
    };
    let mut environment: Vec<_> =
        BUILD_VARIABLES.iter().map(|name| (name.to_string(), source.expand(&format!("${name}")))).collect();
    for variable in settings.at("env").items() {
        environment
            .push((format!("ARGOCD_ENV_{}", variable.at("name").text()), source.expand(variable.at("value").scalar())));
    }
    let survey = Survey { repository: &checkout.repository, renderer: checkout.renderer, files: Vec::new() };
    let is_own = source.folder.starts_with(checkout.repository.root());
    let Some(deployment) = is_own.then(|| plugin.render(&survey, &source.folder, &environment)).flatten() else {
        return false;
    };
    out.remarks
        .notes
        .push(format!("it is rendered as the plugin at {}:{} does", deployment.step.place.file, plugin.line));
    (out.recipe, out.rewrites) = (deployment.recipe, deployment.rewrites);
    out.doubts.extend(deployment.doubts);
    true
}
