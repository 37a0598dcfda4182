//! A Flux Kustomization: a folder, what is laid over it, and the variables that are substituted afterwards.

use std::path::{Path, PathBuf};

use super::inventory::{FluxObject, Reference, lay_common_metadata};
use super::source::Artifact;
use crate::gitops::checkout::SourceMatch;
use crate::gitops::draft::{Followed, TargetDraft, lay, lay_alike};
use crate::gitops::field::Field;
use crate::gitops::rules::{PATH, SPEC};
use crate::kustomize::kustomization_in;
use crate::model::{Kustomize, OwnerEdits, Recipe, Subject, Substitution};
use crate::repository::has_extension;
use crate::show;
use crate::syntax::envsubst;
use crate::syntax::excerpt::quoted;

pub fn describe(flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<()> {
    let spec = &flux.spec;
    let artifact = Artifact::find(&Reference::new(&spec.at("sourceRef"), flux.namespace), flux)?;
    let mut build = open(&artifact, &spec.at("path"), flux, out)?;

    let mut overlay = OwnerEdits::default();
    lay(&mut overlay, "namespace", &spec.at("targetNamespace"), spec.at("targetNamespace").json());
    lay_alike(&mut overlay, spec, &["namePrefix", "nameSuffix", "patches", "images"]);
    lay_common_metadata(&mut overlay, spec);
    overlay.components = artifact.tree.components(&build.folder, spec)?;
    build.overlay = Some(overlay);
    out.recipe = Recipe::Kustomize(build);
    out.substitution = variables(flux, out);
    Ok(())
}

/// The Kustomization that the Flux operator makes of a FluxInstance's `sync`.
pub fn describe_sync(flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<()> {
    let sync = flux.spec.at("sync");
    let url = sync.at("url").text();
    let tree = match sync.at("kind").text() {
        "GitRepository" => flux.checkout.tree_at(url, sync.at("ref").text())?,
        _ => flux.checkout.tree("of the FluxInstance", SourceMatch::Possible),
    };
    let build = open(&Artifact::new(tree), &sync.at("path"), flux, out)?;
    out.recipe = Recipe::Kustomize(Kustomize { overlay: Some(OwnerEdits::default()), ..build });
    Ok(())
}

fn open(artifact: &Artifact, path: &Field<'_>, flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<Kustomize> {
    let folder = flux.checkout.enter(&artifact.tree, path, out)?;
    let mut resources = Vec::new();
    gather(&folder, artifact, &mut resources, &mut out.left_out);
    if resources.is_empty() && artifact.filter(&folder).ignores(&folder.join("kustomization.yaml")) {
        let fault = path.fault(&PATH, format!("{} is left out of the source", quoted(path.text())));
        return Err(fault.help("include it in .sourceignore, or in the source's `ignore`").into());
    }
    let is_generated = resources != [folder.clone()];
    resources.retain(|resource| !flux.checkout.excludes.covers(resource, resource.is_dir()));
    Ok(Kustomize { generated: is_generated.then_some(resources), folder, ..Kustomize::default() })
}

/// Every YAML file below a folder, except that a folder with a kustomization stands for all in it.
fn gather(folder: &Path, artifact: &Artifact, resources: &mut Vec<PathBuf>, left_out: &mut Vec<PathBuf>) {
    let filter = artifact.filter(folder);
    if kustomization_in(folder).is_some_and(|file| filter.is_copied(&file) && !filter.ignores(&file)) {
        return resources.push(folder.into());
    }
    for (path, kind) in artifact.tree.files().entries(folder).unwrap_or_default() {
        if kind.is_dir() && !path.ends_with(".git") {
            gather(&path, artifact, resources, left_out);
        } else if has_extension(&path, &["yaml", "yml"]) && filter.is_copied(&path) && !kind.is_symlink() {
            if filter.ignores(&path) { &mut *left_out } else { &mut *resources }.push(path);
        }
    }
}

/// `None` where Flux does not substitute at all.
fn variables(flux: &FluxObject<'_>, out: &mut TargetDraft) -> Option<Substitution> {
    let post_build = flux.spec.at("postBuild");
    let mut substitution = Substitution::default();
    let mut definitions = Vec::new();
    for source in post_build.at("substituteFrom").items() {
        let reference = Reference::new(&source, flux.namespace);
        let item = flux.inventory.get(&reference);
        substitution.is_open |= item.is_none();
        let data = item.into_iter().flat_map(|item| item.data());
        definitions.extend(data.map(|(name, value)| (name, value, reference.is_secret(), source.at("name"))));
    }
    for (name, value) in post_build.at("substitute").entries() {
        definitions.push((name.into(), Some(value.scalar().into()), false, value));
    }
    for (name, value, is_secret, field) in definitions {
        if !envsubst::is_name(&name) {
            let fault = field.fault(&SPEC, format!("{} cannot be the name of a variable", quoted(&name)));
            let fault = fault.help("Flux substitutes nothing until all names are made of letters, digits and `_`");
            out.remarks.problems.push(fault.about(Subject::Owner));
        }
        let mut value = value.map(|value| value.replace('\n', ""));
        if is_secret {
            // A shorter value could not be masked, so it is not used.
            value.take_if(|value| value.trim().len() < show::MIN_BYTES);
            out.secrets.extend(value.clone());
            substitution.secret_names.push(name.clone());
        }
        substitution.variables.insert(name, value);
    }
    // `--var` gives what the repository cannot.
    if post_build.is_set() {
        for (name, value) in &flux.checkout.settings.vars {
            substitution.variables.entry(name.clone()).or_default().get_or_insert(value.clone());
        }
    }
    let is_forced = post_build.at("substituteStrategy").text() == "Always";
    (is_forced || substitution.is_open || !substitution.variables.is_empty()).then_some(substitution)
}
