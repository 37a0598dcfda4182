//! A Flux Kustomization: a folder, what is laid over it, and the variables that are substituted afterwards.

use std::path::{Path, PathBuf};

use super::inventory::Reference;
use super::source::Artifact;
use super::{Subject, lay_common_metadata};
use crate::discover::kustomization_in;
use crate::gitops::checkout::{self, Standing};
use crate::gitops::deployment::{Deployment, Stop, lay, lay_alike};
use crate::gitops::field::Field;
use crate::gitops::rules::{PATH, SPEC};
use crate::model::{self, Kustomize, Overlay, Problem, Recipe, Substitution};
use crate::repository::has_extension;
use crate::syntax::envsubst;
use crate::syntax::excerpt::quoted;

/// Masking passes over a shorter value, so one from a Secret is not used.
const MIN_SECRET_BYTES: usize = 6;

pub fn describe(subject: &Subject<'_>, out: &mut Deployment) -> Result<(), Stop> {
    let spec = &subject.spec;
    let artifact = Artifact::find(&Reference::new(&spec.at("sourceRef"), subject.namespace), subject)?;
    let mut build = open(&artifact, &spec.at("path"), subject, out)?;

    let mut overlay = Overlay::default();
    lay(&mut overlay, "namespace", &spec.at("targetNamespace"), spec.at("targetNamespace").json());
    lay_alike(&mut overlay, spec, &["namePrefix", "nameSuffix", "patches", "images"]);
    lay_common_metadata(&mut overlay, spec);
    overlay.components = artifact.tree.components(&build.folder, spec)?;
    build.overlay = Some(overlay);
    out.recipe = Recipe::Kustomize(build);
    out.substitution = variables(subject, out);
    Ok(())
}

/// The Kustomization that the Flux operator makes of a FluxInstance's `sync`.
pub fn describe_sync(subject: &Subject<'_>, out: &mut Deployment) -> Result<(), Stop> {
    let sync = subject.spec.at("sync");
    let url = sync.at("url").text();
    let tree = match sync.at("kind").text() {
        "GitRepository" => subject.checkout.tree_at(url, sync.at("ref").text())?,
        _ => subject.checkout.tree("of the FluxInstance", Standing::Possible),
    };
    let build = open(&Artifact::new(tree), &sync.at("path"), subject, out)?;
    out.recipe = Recipe::Kustomize(Kustomize { overlay: Some(Overlay::default()), ..build });
    Ok(())
}

fn open(artifact: &Artifact, path: &Field<'_>, subject: &Subject<'_>, out: &mut Deployment) -> Result<Kustomize, Stop> {
    let folder = subject.checkout.enter(&artifact.tree, path, out)?;
    let mut resources = Vec::new();
    gather(&folder, artifact, &mut resources, &mut out.left_out);
    if resources.is_empty() && artifact.filter(&folder).ignores(&folder.join("kustomization.yaml")) {
        let fault = path.fault(&PATH, format!("{} is left out of the source", quoted(path.text())));
        return Err(fault.help("include it in .sourceignore, or in the source's `ignore`").into());
    }
    let is_generated = resources != [folder.clone()];
    resources.retain(|resource| !subject.checkout.excludes.covers(resource, resource.is_dir()));
    Ok(Kustomize { generated: is_generated.then_some(resources), folder, ..Kustomize::default() })
}

/// Every YAML file below a folder, except that a folder with a kustomization stands for all in it.
fn gather(folder: &Path, artifact: &Artifact, resources: &mut Vec<PathBuf>, left_out: &mut Vec<PathBuf>) {
    let filter = artifact.filter(folder);
    if kustomization_in(folder).is_some_and(|file| filter.is_copied(&file) && !filter.ignores(&file)) {
        return resources.push(folder.into());
    }
    for (path, is_folder) in checkout::entries(folder) {
        if is_folder {
            gather(&path, artifact, resources, left_out);
        } else if has_extension(&path, &["yaml", "yml"]) && filter.is_copied(&path) && !path.is_symlink() {
            if filter.ignores(&path) { &mut *left_out } else { &mut *resources }.push(path);
        }
    }
}

/// `None` where Flux does not substitute at all.
fn variables(subject: &Subject<'_>, out: &mut Deployment) -> Option<Substitution> {
    let post_build = subject.spec.at("postBuild");
    let mut substitution = Substitution::default();
    let mut definitions = Vec::new();
    for source in post_build.at("substituteFrom").items() {
        let reference = Reference::new(&source, subject.namespace);
        let held = subject.inventory.get(&reference);
        substitution.is_open |= held.is_none();
        let data = held.into_iter().flat_map(|held| held.data());
        definitions.extend(data.map(|(name, value)| (name, value, reference.is_secret(), source.at("name"))));
    }
    for (name, value) in post_build.at("substitute").entries() {
        definitions.push((name.into(), Some(value.scalar().into()), false, value));
    }
    for (name, value, is_secret, field) in definitions {
        if !envsubst::is_name(&name) {
            let fault = field.fault(&SPEC, format!("{} cannot be the name of a variable", quoted(&name)));
            let fault = fault.help("Flux substitutes nothing until all names are made of letters, digits and `_`");
            out.planned.problems.push(Problem { fault, subject: model::Subject::Owner });
        }
        let mut value = value.map(|value| value.replace('\n', ""));
        if is_secret {
            value.take_if(|value| value.trim().len() < MIN_SECRET_BYTES);
            out.secrets.extend(value.clone());
            substitution.secret_names.push(name.clone());
        }
        substitution.variables.insert(name, value);
    }
    // `--var` gives what the repository cannot.
    for (name, value) in subject.checkout.settings.vars.iter().filter(|_| post_build.is_set()) {
        substitution.variables.entry(name.clone()).or_default().get_or_insert(value.clone());
    }
    let is_forced = post_build.at("substituteStrategy").text() == "Always";
    (is_forced || substitution.is_open || !substitution.variables.is_empty()).then_some(substitution)
}
