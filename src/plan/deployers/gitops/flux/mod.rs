//! What Flux builds from its objects.

mod installation;
pub mod instance;
mod kustomization;
mod object;
mod references;
mod release;
mod resource_set;
mod source;
pub mod wiring;

pub use references::missing;

use super::checkout::Checkout;
use super::deployer::{Deployer, DeployerKind, file_of};
use super::draft::{Destination, TargetDraft};
use super::inventory::Inventory;
use crate::common::model::{Applier, Recipe};
use installation::Installation;
use object::FluxObject;

pub fn describe(
    deployer: &Deployer,
    is_deployed: bool,
    inventory: &Inventory,
    checkout: &Checkout<'_>,
) -> Option<TargetDraft> {
    let (spec, name, namespace) = (deployer.spec(), deployer.object.name(), &deployer.namespace);
    let (file, installation) = (file_of(&deployer.object, &checkout.repository), &Installation::of(inventory));
    let flux = FluxObject { spec, file, is_deployed, name, namespace, inventory, installation, checkout };
    let (label, build) = (deployer.label(), Recipe::Kustomize(Default::default()));
    let mut deployment = match deployer.kind {
        DeployerKind::Kustomization => TargetDraft::new(label, build, |out| kustomization::describe(&flux, out)),
        DeployerKind::HelmRelease => {
            TargetDraft::new(label, Recipe::Helm(Default::default()), |out| release::describe(&flux, out))
        }
        DeployerKind::FluxInstance if flux.spec.at("sync").is_set() => {
            TargetDraft::new(label, build, |out| instance::describe(&flux, out))
        }
        DeployerKind::ResourceSet => {
            TargetDraft::new(label, Recipe::Generated(Vec::new()), |out| resource_set::describe(&flux, out))
        }
        _ => return None,
    };
    if deployer.kind != DeployerKind::HelmRelease {
        deployment.applier = Applier::ServerSide;
    }
    let access = flux.spec.at("kubeConfig");
    if let Some(name) = ["secretRef", "configMapRef"].iter().find_map(|kind| access.at(kind).at("name").given()) {
        deployment.destination = Destination::Cluster(format!("kubeconfig {namespace}/{name}"));
    }
    Some(deployment)
}
