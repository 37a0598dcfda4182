//! The `helm` settings of an Application's source.

use std::io::{self, Read};
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::application::{Application, OpenSource};
use super::clusters::STAND_IN_VARIABLE;
use crate::common::files::{self};
use crate::common::model::{Capabilities, Helm, Recipe, Values};
use crate::plan::deployers::gitops::checkout::{SourceMatch, Tree, without_variables};
use crate::plan::deployers::gitops::draft::{DeployedFrom, Followed, NotFollowed, TargetDraft, inline_values, literal};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::rules::PATH;
use crate::text::syntax::{glob, versions};

/// A file parameter becomes one argument of helm, which Linux limits to 128 KiB. Escapes may double it.
const MAX_PARAMETER_BYTES: u64 = 60 << 10;

pub fn describe(source: &OpenSource<'_>, out: &mut TargetDraft) -> Followed<()> {
    let (options, chart) = (source.field.at("helm"), source.folder.clone());
    out.recipe = Recipe::Helm(Helm { chart: chart.clone(), ..Helm::default() });
    if !source.tree.files.is_file(&chart.join("Chart.yaml")) {
        out.origin = DeployedFrom::Unknown;
        let message = "the source has helm settings, but its folder has no Chart.yaml";
        return Err(source.field.at("path").fault(&PATH, message).into());
    }
    let mut values: Vec<_> = value_files(source, out)?.into_iter().map(Values::File).collect();
    let (object, text) = (options.at("valuesObject"), options.at("values"));
    if object.is_set() {
        values.push(inline_values(object.json().to_string(), &object));
    } else if text.given().is_some() {
        values.push(inline_values(text.text(), &text));
    }
    let mut set = |parameter: &Field<'_>, key: &str, value: String, as_string: bool| {
        let assignment = format!("{}={value}", parameter.at("name").text());
        values.push(Values::Set { assignment, as_string, written: Some(parameter.at(key).path) });
    };
    for parameter in options.at("parameters").items() {
        let value = source.expand(parameter.at("value").scalar());
        let is_list = value.starts_with('{') && value.ends_with('}');
        let value = if is_list { value } else { value.replace("\\,", ",").replace(',', "\\,") };
        set(&parameter, "value", value, parameter.at("forceString").is_true());
    }
    for parameter in options.at("fileParameters").items() {
        for file in find(source, &parameter.at("path"), false, out)? {
            // helm takes the file as it is, so no line break may be added or changed.
            let opened = source.tree.files.repository(file.parent().unwrap_or(&file)).open(&file);
            let content = opened.and_then(|opened| io::read_to_string(opened.take(MAX_PARAMETER_BYTES + 1)));
            match content {
                Ok(content) if content.len() as u64 <= MAX_PARAMETER_BYTES => {
                    set(&parameter, "path", literal(&content), true);
                }
                _ => {
                    return Err(NotFollowed::gap(
                        "a file parameter is large, or is not text",
                        "put it in a values file",
                    ));
                }
            }
        }
    }

    if let Some(namespace) = options.at("namespace").given() {
        out.namespace.get_or_insert(namespace.into());
    }
    out.recipe = Recipe::Helm(Helm {
        release_name: Some(
            without_variables(options.at("releaseName").given().unwrap_or(source.application.name))?.into(),
        ),
        namespace: options.at("namespace").given().map(String::from).or(out.namespace.clone()),
        values,
        skip_crds: options.at("skipCrds").is_true(),
        skip_schema_validation: options.at("skipSchemaValidation").is_true(),
        skip_tests: options.at("skipTests").is_true(),
        capabilities: capabilities(&options),
        chart,
        ..Helm::default()
    });
    Ok(())
}

/// The `kubeVersion` and `apiVersions` of the settings for helm or kustomize.
pub fn capabilities(options: &Field<'_>) -> Capabilities {
    let api_versions: Vec<_> = options.at("apiVersions").items().iter().map(|version| version.text().into()).collect();
    let kube_version =
        versions::parse(options.at("kubeVersion").scalar()).map(|it| format!("{}.{}.{}", it.major, it.minor, it.patch));
    Capabilities { kube_version, are_all: !api_versions.is_empty(), api_versions }
}

/// A file counts once. One that a pattern matches and that is also listed keeps its listed place.
fn value_files(source: &OpenSource<'_>, out: &mut TargetDraft) -> Followed<Vec<PathBuf>> {
    let options = source.field.at("helm");
    let mut found = Vec::new();
    for name in options.at("valueFiles").items() {
        let files = find(source, &name, options.at("ignoreMissingValueFiles").is_true(), out)?;
        found.extend(files.into_iter().map(|file| (file, is_pattern(name.text()))));
    }
    let listed: FxHashSet<_> = found.iter().filter(|(_, is_matched)| !is_matched).map(|(file, _)| file).collect();
    let mut seen = FxHashSet::default();
    let kept = found.iter().filter(|(file, is_matched)| !(*is_matched && listed.contains(file)) && seen.insert(file));
    Ok(kept.map(|(file, _)| file.clone()).collect())
}

pub fn is_pattern(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// The files that a setting names. A name starts at the chart, with `/` at the root of the source, and with `$ref/`
/// at that of another.
fn find(source: &OpenSource<'_>, name: &Field<'_>, is_optional: bool, out: &mut TargetDraft) -> Followed<Vec<PathBuf>> {
    // A stand-in's annotation is most often a folder that all else lies in, which is seldom set.
    let text = STAND_IN_VARIABLE.replace_all(name.text(), "");
    if name.text().contains("://") {
        out.lacks_values("come from a URL or a helm plugin");
        return Ok(Vec::new());
    }
    let (tree, base, path) = match split_ref(&text) {
        Some((reference, rest)) => {
            let sources = source.application.sources();
            let tree = match sources.iter().find(|source| source.at("ref").text() == reference) {
                Some(lender) => lent_tree(source.application, lender, rest)?,
                // It is a variable, which is empty unless a later step fills it in.
                None => without_variables(&text).map(|_| source.tree.clone())?,
            };
            (tree.clone(), tree.root, rest)
        }
        None if text.starts_with('/') => (source.tree.clone(), source.tree.root.clone(), &text[1..]),
        None => (source.tree.clone(), source.folder.clone(), &*text),
    };
    let path = source.expand(path);
    if source.application.is_for_stand_in && !is_pattern(&path) {
        let found = tree.lookup(&base, &path, name, true)?;
        if found.is_none() && (!is_optional || text != name.text()) {
            out.lacks_values("are in a file that is named after its cluster");
        }
        return Ok(Vec::from_iter(found));
    }
    if !is_pattern(&path) {
        let is_sure = tree.matches != SourceMatch::Possible || tree.root == source.tree.root;
        return Ok(Vec::from_iter(tree.lookup(&base, &path, name, is_optional && is_sure)?));
    }
    let pattern = glob::by_segment(&files::relative(&files::normalize(&base.join(&path)), &tree.root));
    let mut files = Vec::new();
    for (file, is_folder) in source.application.checkout.committed(&tree, &tree.root) {
        if !is_folder && pattern.as_ref().is_some_and(|it| it.is_match(files::relative(&file, &tree.root))) {
            files.extend(tree.boundary().resolve(&file));
        }
    }
    if files.is_empty() && !is_optional {
        tree.require(&base, &path, name)?;
    }
    Ok(files)
}

/// The ref and the path of `$ref/path`.
pub fn split_ref(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix('$')?.split_once('/').filter(|(reference, _)| !reference.contains("ARGOCD_"))
}

/// The file may be optional, so the first folder of its path tells whose it is.
pub fn lent_tree(application: &Application<'_>, lender: &Field<'_>, path: &str) -> Followed<Tree> {
    application.tree_of(lender, path.split('/').next().filter(|first| !is_pattern(first)))
}
