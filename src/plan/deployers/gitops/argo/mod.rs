//! What Argo CD builds from an Application or an ApplicationSet.

mod application;
mod clusters;
mod directory;
mod functions;
mod generators;
mod git;
mod helm;
mod kustomize;
mod parameters;
mod plugin;
pub mod project;
mod refusals;
mod set;
mod source;
mod template;

use super::checkout::Checkout;
use super::deployer::{Deployer, DeployerKind};
use super::draft::{NotFollowed, TargetDraft};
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
    deployer.kind == DeployerKind::ApplicationSet && generators::has_one("clusters", &deployer.spec())
}
