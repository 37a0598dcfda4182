//! What Argo CD builds from an Application or an ApplicationSet.

mod application;
mod clusters;
mod directory;
mod generators;
mod git;
mod helm;
mod kustomize;
mod parameters;
pub mod project;
mod set;
mod source;
mod template;

use super::checkout::Checkout;
use super::deployer::{Deployer, DeployerKind};
use super::draft::{NotFollowed, TargetDraft};
use super::field::Field;
use super::inventory::Inventory;
use super::scan::Scan;
use application::Application;
use clusters::Clusters;

pub fn describe(deployer: &Deployer, inventory: &Inventory, scan: &Scan, checkout: &Checkout<'_>) -> Vec<TargetDraft> {
    if deployer.kind == DeployerKind::ApplicationSet {
        return set::describe(deployer, &Clusters::known(inventory, scan, checkout.settings), checkout);
    }
    let (spec, name) = (deployer.spec(), deployer.object.name());
    let application = Application { spec, name, is_for_stand_in: false, checkout };
    if application.sources().iter().any(|source| source.at("path").text().contains("{{")) {
        let reason = NotFollowed::gap("an Application's path is a template", "check the file once it is filled in");
        return vec![TargetDraft::not_followed(deployer.label(), reason)];
    }
    source::deployments(&application, &deployer.namespace)
}

/// Whether it is an ApplicationSet with a `clusters` generator.
pub fn needs_clusters(deployer: &Deployer) -> bool {
    fn has_one(parent: &Field<'_>) -> bool {
        let is_one =
            |it: &Field<'_>| it.at("clusters").is_set() || has_one(&it.at("matrix")) || has_one(&it.at("merge"));
        parent.at("generators").items().iter().any(is_one)
    }
    deployer.kind == DeployerKind::ApplicationSet && has_one(&deployer.spec())
}
