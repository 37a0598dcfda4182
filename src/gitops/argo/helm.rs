//! The `helm` settings of an Application's source.

use std::path::PathBuf;

use super::application::{Application, OpenSource};
use super::directory::segment_glob;
use crate::gitops::checkout::{SourceMatch, Tree, without_variables};
use crate::gitops::draft::{DeployedFrom, Followed, TargetDraft, inline_values, literal};
use crate::gitops::field::Field;
use crate::gitops::rules::{PATH, SPEC};
use crate::model::{Helm, Recipe, Values};
use crate::repository::{self, Repository, Skip};
use crate::syntax::excerpt::quoted;

pub fn describe(source: &OpenSource<'_>, out: &mut TargetDraft) -> Followed<()> {
    let (options, chart) = (source.field.at("helm"), source.folder.clone());
    out.recipe = Recipe::Helm(Helm { chart: chart.clone(), ..Helm::default() });
    if !chart.join("Chart.yaml").is_file() {
        out.origin = DeployedFrom::Unknown;
        let message = "the source has helm settings, but its folder has no Chart.yaml";
        return Err(source.field.at("path").fault(&PATH, message).into());
    }
    let mut values = Vec::new();
    for file in options.at("valueFiles").items() {
        let found = find(source, &file, options.at("ignoreMissingValueFiles").is_true(), out)?;
        values.extend(found.into_iter().map(Values::File));
    }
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
            let content = Repository::new(file.parent().unwrap_or(&file)).read(&file);
            set(&parameter, "path", content.map(|content| literal(content.text())).unwrap_or_default(), true);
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
        api_versions: options.at("apiVersions").items().iter().map(|version| version.text().into()).collect(),
        chart,
        ..Helm::default()
    });
    Ok(())
}

/// The files that a setting names. A name starts at the chart, with `/` at the root of the source, and with `$ref/`
/// at that of another.
fn find(source: &OpenSource<'_>, name: &Field<'_>, is_optional: bool, out: &mut TargetDraft) -> Followed<Vec<PathBuf>> {
    let (first, rest) = name.text().split_once('/').unwrap_or_default();
    if name.text().contains("://") {
        out.lacks_values("come from a URL or a helm plugin");
        return Ok(Vec::new());
    }
    let (tree, base, path) = match first.strip_prefix('$').filter(|_| !first.contains("ARGOCD_")) {
        Some(reference) => {
            let tree = lender(source.application, reference, name)?;
            (tree.clone(), tree.root, rest)
        }
        None if name.text().starts_with('/') => (source.tree.clone(), source.tree.root.clone(), rest),
        None => (source.tree.clone(), source.folder.clone(), name.text()),
    };
    let path = source.expand(path);
    if !path.contains(['*', '?', '[']) {
        let is_sure = tree.matches != SourceMatch::Possible || tree.root == source.tree.root;
        return Ok(Vec::from_iter(tree.lookup(&base, &path, name, is_optional && is_sure)?));
    }
    let pattern = segment_glob(&repository::relative(&repository::normalize(&base.join(&path)), &tree.root));
    let mut files = Vec::new();
    for (file, kind) in tree.files().descendants(&tree.root, Skip::Ignored) {
        if !kind.is_dir() && pattern.as_ref().is_some_and(|it| it.is_match(repository::relative(&file, &tree.root))) {
            files.extend(tree.files().resolve(&file));
        }
    }
    if files.is_empty() && !is_optional {
        tree.require(&base, &path, name)?;
    }
    Ok(files)
}

fn lender(application: &Application<'_>, reference: &str, name: &Field<'_>) -> Followed<Tree> {
    let lender = application.sources().into_iter().find(|source| source.at("ref").text() == reference);
    let fault = || name.fault(&SPEC, format!("no source has the ref {}", quoted(reference)));
    application.tree_of(&lender.ok_or_else(|| fault().help("give one of `sources` that `ref`"))?)
}
