//! What Argo CD builds from an Application or an ApplicationSet.

mod application;
mod directory;
mod generators;
mod helm;
mod kustomize;
mod set;
mod source;
mod template;

use super::checkout::Checkout;
use super::deployer::{Deployer, DeployerKind};
use super::draft::{NotFollowed, TargetDraft};
use application::Application;

pub fn describe(deployer: &Deployer, checkout: &Checkout<'_>) -> Vec<TargetDraft> {
    if deployer.kind == DeployerKind::ApplicationSet {
        return set::describe(&deployer.spec(), deployer, checkout);
    }
    let application = Application { spec: deployer.spec(), name: deployer.object.name(), checkout };
    if application.sources().iter().any(|source| source.at("path").text().contains("{{")) {
        let reason = NotFollowed::gap("an Application's path is a template", "check the file once it is filled in");
        return vec![TargetDraft::not_followed(deployer.label(), reason)];
    }
    source::deployments(&application, &deployer.namespace)
}
