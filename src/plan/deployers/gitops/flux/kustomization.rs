//! A Flux Kustomization: a folder, what is laid over it, and the variables that are substituted afterwards.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::object::{FluxObject, lay_common_metadata};
use super::source::Artifact;
use crate::common::files::{FileKind, has_extension};
use crate::common::model::{Kustomize, OwnerEdits, Recipe, Subject, Substitution};
use crate::common::show;
use crate::plan::deployers::gitops::draft::{Followed, TargetDraft, lay, lay_alike};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::inventory::Reference;
use crate::plan::deployers::gitops::rules::SPEC;
use crate::render::kustomize::kustomization_in;
use crate::text::syntax::excerpt::quoted;
use crate::text::syntax::{envsubst, go_json};

pub fn describe(flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<()> {
    let source = flux.spec.at("sourceRef");
    let artifact =
        Artifact::find(&Reference::new(&source, flux.namespace), flux.spec.at("path").text(), &source, flux)?;
    build(&artifact, flux, out)
}

pub fn build(artifact: &Artifact, flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<()> {
    let spec = &flux.spec;
    let mut build = open(artifact, &spec.at("path"), flux, out)?;
    out.substitution = variables(flux, out);

    let mut overlay = OwnerEdits::default();
    lay(&mut overlay, "namespace", &spec.at("targetNamespace"), spec.at("targetNamespace").json());
    lay_alike(&mut overlay, spec, &["namePrefix", "nameSuffix", "patches", "images"]);
    if let Some(Value::Array(images)) = overlay.fields.get_mut("images")
        && !flux.installation.is_older()
    {
        let own = flux.checkout.kustomization(&build.folder);
        images.iter_mut().for_each(|image| merge_image(image, go_json::items(&own["images"])));
    }
    lay_common_metadata(&mut overlay, spec, out.substitution.is_some());
    overlay.components = artifact.tree.components(&build.folder, spec)?;
    build.overlay = Some(overlay);
    out.recipe = Recipe::Kustomize(build);
    Ok(())
}

/// An entry keeps the new name and the version that the folder's entry has, unless it gives its own.
fn merge_image(image: &mut Value, own: &[Value]) {
    let Some(old) = own.iter().find(|old| image.is_object() && old["name"] == image["name"]) else { return };
    for keys in [&["newName"][..], &["newTag", "digest"]] {
        if keys.iter().all(|key| go_json::text(&image[key]).is_empty()) {
            for key in keys.iter().filter(|key| !old[key].is_null()) {
                image[key] = old[key].clone();
            }
        }
    }
}

fn open(artifact: &Artifact, path: &Field<'_>, flux: &FluxObject<'_>, out: &mut TargetDraft) -> Followed<Kustomize> {
    let folder = artifact.enter(path, flux, out)?;
    let mut resources = Vec::new();
    gather(&folder, artifact, &mut resources, &mut out.left_out);
    artifact.require(path, &folder, resources.is_empty().then_some("kustomization.yaml"))?;
    let is_generated = resources != [folder.clone()];
    resources
        .retain(|resource| !flux.checkout.excludes.covers(resource, flux.checkout.repository.files.is_dir(resource)));
    let (generated, artifact) = (is_generated.then_some(resources), artifact.known_ignore());
    Ok(Kustomize { generated, folder, artifact, ..Kustomize::default() })
}

/// Every YAML file below a folder, except that a folder with a kustomization stands for all in it.
fn gather(folder: &Path, artifact: &Artifact, resources: &mut Vec<PathBuf>, left_out: &mut Vec<PathBuf>) {
    if kustomization_in(folder, &artifact.tree.files)
        .is_some_and(|file| artifact.is_copied(&file) && !artifact.ignores(&file))
    {
        return resources.push(folder.into());
    }
    for (path, kind) in artifact.tree.boundary().entries(folder).unwrap_or_default() {
        if kind.is_dir() && !path.ends_with(".git") {
            gather(&path, artifact, resources, left_out);
        } else if has_extension(&path, &["yaml", "yml"]) && artifact.is_copied(&path) && kind != FileKind::Link {
            if artifact.ignores(&path) { &mut *left_out } else { &mut *resources }.push(path);
        }
    }
}

/// `None` where Flux does not substitute at all.
fn variables(flux: &FluxObject<'_>, out: &mut TargetDraft) -> Option<Substitution> {
    let post_build = flux.spec.at("postBuild");
    let mut substitution = Substitution { is_lenient: flux.installation.is_lenient(), ..Substitution::default() };
    let mut definitions = Vec::new();
    for source in post_build.at("substituteFrom").items() {
        let reference = Reference::new(&source, flux.namespace);
        let item = flux.inventory.get(&reference);
        substitution.may_have_more |= item.is_none();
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
    (is_forced || substitution.may_have_more || !substitution.variables.is_empty()).then_some(substitution)
}
