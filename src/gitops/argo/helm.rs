//! The `helm` settings of an Application's source.

use std::path::{Path, PathBuf};

use super::application::Application;
use super::directory::segment_glob;
use crate::gitops::checkout::{SourceMatch, Tree, complete};
use crate::gitops::deployment::{Deployment, NotFollowed, Origin, inline_values, literal};
use crate::gitops::field::Field;
use crate::gitops::rules::{PATH, SPEC};
use crate::model::{Helm, Recipe, Values};
use crate::repository::{self, Repository, Skip};
use crate::syntax::excerpt::quoted;

pub fn describe(
    application: &Application<'_>,
    source: &Field<'_>,
    tree: &Tree,
    chart: PathBuf,
    out: &mut Deployment,
) -> Result<(), NotFollowed> {
    let options = source.at("helm");
    out.recipe = Recipe::Helm(Helm { chart: chart.clone(), ..Helm::default() });
    if !chart.join("Chart.yaml").is_file() {
        out.origin = Origin::Unknown;
        let fault = source.at("path").fault(&PATH, "the source has helm settings, but its folder has no Chart.yaml");
        return Err(fault.into());
    }
    let files = Files { application, source, tree, chart: &chart };
    let mut values = Vec::new();
    for file in options.at("valueFiles").items() {
        let found = files.find(&file, options.at("ignoreMissingValueFiles").is_true(), out)?;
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
        let value = application.expand(parameter.at("value").scalar(), source);
        let is_list = value.starts_with('{') && value.ends_with('}');
        let value = if is_list { value } else { value.replace("\\,", ",").replace(',', "\\,") };
        set(&parameter, "value", value, parameter.at("forceString").is_true());
    }
    for parameter in options.at("fileParameters").items() {
        for file in files.find(&parameter.at("path"), false, out)? {
            let content = Repository::new(file.parent().unwrap_or(&file)).read(&file);
            set(&parameter, "path", content.map(|content| literal(content.text())).unwrap_or_default(), true);
        }
    }

    if let Some(namespace) = options.at("namespace").given() {
        out.namespace.get_or_insert(namespace.into());
    }
    out.recipe = Recipe::Helm(Helm {
        release_name: Some(complete(options.at("releaseName").given().unwrap_or(application.name))?.into()),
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

/// Finds the files that helm settings name.
struct Files<'a> {
    application: &'a Application<'a>,
    source: &'a Field<'a>,
    tree: &'a Tree,
    chart: &'a Path,
}

impl Files<'_> {
    /// A name starts at the chart, with `/` at the root of the source, and with `$ref/` at that of another.
    fn find(&self, name: &Field<'_>, is_optional: bool, out: &mut Deployment) -> Result<Vec<PathBuf>, NotFollowed> {
        let (first, rest) = name.text().split_once('/').unwrap_or_default();
        if name.text().contains("://") {
            out.lacks_values("come from a URL or a helm plugin");
            return Ok(Vec::new());
        }
        let (tree, base, path) = match first.strip_prefix('$').filter(|_| !first.contains("ARGOCD_")) {
            Some(reference) => {
                let tree = self.lender(reference, name)?;
                (tree.clone(), tree.root, rest)
            }
            None if name.text().starts_with('/') => (self.tree.clone(), self.tree.root.clone(), rest),
            None => (self.tree.clone(), self.chart.into(), name.text()),
        };
        let path = self.application.expand(path, self.source);
        if !path.contains(['*', '?', '[']) {
            let is_sure = tree.matches != SourceMatch::Possible || tree.root == self.tree.root;
            return Ok(Vec::from_iter(tree.lookup(&base, &path, name, is_optional && is_sure)?));
        }
        let pattern = segment_glob(&repository::relative(&repository::normalize(&base.join(&path)), &tree.root));
        let is_match =
            |file: &PathBuf| pattern.as_ref().is_some_and(|it| it.is_match(repository::relative(file, &tree.root)));
        let files = tree
            .files()
            .descendants(&tree.root, Skip::Ignored)
            .into_iter()
            .filter(|(_, kind)| !kind.is_dir())
            .map(|(file, _)| file);
        let files: Vec<_> = files.filter(is_match).filter_map(|file| tree.files().resolve(&file).ok()).collect();
        if files.is_empty() && !is_optional {
            tree.require(&base, &path, name)?;
        }
        Ok(files)
    }

    fn lender(&self, reference: &str, name: &Field<'_>) -> Result<Tree, NotFollowed> {
        let lender = self.application.sources().into_iter().find(|source| source.at("ref").text() == reference);
        let fault = || name.fault(&SPEC, format!("no source has the ref {}", quoted(reference)));
        let lender = lender.ok_or_else(|| fault().help("give one of `sources` that `ref`"))?;
        self.application.checkout.tree_at(lender.at("repoURL").text(), lender.at("targetRevision").scalar())
    }
}
