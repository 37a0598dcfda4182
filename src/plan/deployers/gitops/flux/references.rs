//! The objects that Flux reads to build a deployment.

use super::{resource_set, source};
use crate::plan::deployers::gitops::deployer::{Deployer, DeployerKind};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::inventory::{Inventory, Reference};

/// The sources, ConfigMaps and Secrets of a Kustomization or a HelmRelease, each with the field that names it.
pub fn named_by(deployer: &Deployer) -> Vec<(Reference, Field<'_>)> {
    if !matches!(deployer.kind, DeployerKind::Kustomization | DeployerKind::HelmRelease) {
        return Vec::new();
    }
    let spec = deployer.spec();
    let sources = [spec.at("sourceRef"), spec.at("chartRef"), spec.at("chart").at("spec").at("sourceRef")];
    let data = [spec.at("postBuild").at("substituteFrom"), spec.at("valuesFrom")];
    let fields = sources.into_iter().filter(Field::is_set).chain(data.iter().flat_map(Field::items));
    let named = fields.map(|field| (Reference::new(&field, &deployer.namespace), field));
    named.filter(|(reference, _)| !source::is_bootstrap(reference)).collect()
}

/// The objects that a deployer is built from and that have not been seen yet.
pub fn missing(deployer: &Deployer, inventory: &Inventory) -> Vec<Reference> {
    let mut references: Vec<_> = named_by(deployer).into_iter().map(|(reference, _)| reference).collect();
    if deployer.kind == DeployerKind::ResourceSet {
        references.extend(resource_set::references(&deployer.spec(), &deployer.namespace));
    }
    references.retain(|reference| inventory.get(reference).is_none());
    references
}
