//! What Flux builds from its objects.

mod inventory;
mod kustomization;
mod release;
mod source;

pub use inventory::{Inventory, Reference};

use super::checkout::Checkout;
use super::deployer::{Deployer, DeployerKind, file_of};
use super::draft::{NotFollowed, TargetDraft};
use super::field::Field;
use crate::model::Recipe;
use inventory::FluxObject;

pub fn describe(deployer: &Deployer, inventory: &Inventory, checkout: &Checkout<'_>) -> Option<TargetDraft> {
    let spec = deployer.spec();
    let file = file_of(&deployer.object, &checkout.repository);
    let flux =
        FluxObject { spec, file, name: deployer.object.name(), namespace: &deployer.namespace, inventory, checkout };
    let (label, build) = (deployer.label(), Recipe::Kustomize(Default::default()));
    let mut deployment = match deployer.kind {
        DeployerKind::Kustomization => TargetDraft::new(label, build, |out| kustomization::describe(&flux, out)),
        DeployerKind::HelmRelease => {
            TargetDraft::new(label, Recipe::Helm(Default::default()), |out| release::describe(&flux, out))
        }
        DeployerKind::FluxInstance if flux.spec.at("sync").is_set() => {
            TargetDraft::new(label, build, |out| kustomization::describe_sync(&flux, out))
        }
        DeployerKind::ResourceSet => {
            let remedy = "pipe `flux-operator build resourceset` into `kubevet -`";
            TargetDraft::not_followed(
                label,
                NotFollowed::gap("the templates of a ResourceSet are not expanded", remedy),
            )
        }
        _ => return None,
    };
    let access = flux.spec.at("kubeConfig");
    let access = ["secretRef", "configMapRef"].iter().find_map(|kind| access.at(kind).at("name").given());
    deployment.destination = access.map(|name| format!("kubeconfig {}/{name}", deployer.namespace));
    Some(deployment)
}

/// The objects that a Kustomization or HelmRelease is built from and that have not been seen yet.
pub fn missing(deployer: &Deployer, inventory: &Inventory) -> Vec<Reference> {
    if !matches!(deployer.kind, DeployerKind::Kustomization | DeployerKind::HelmRelease) {
        return Vec::new();
    }
    let spec = deployer.spec();
    let sources = [spec.at("sourceRef"), spec.at("chartRef"), spec.at("chart").at("spec").at("sourceRef")];
    let data = [spec.at("postBuild").at("substituteFrom"), spec.at("valuesFrom")];
    let fields = sources.into_iter().filter(Field::is_set).chain(data.iter().flat_map(Field::items));
    let references = fields.map(|field| Reference::new(&field, &deployer.namespace));
    references.filter(|reference| !source::is_bootstrap(reference) && inventory.get(reference).is_none()).collect()
}
