//! What Flux builds from its objects.

mod inventory;
mod kustomization;
mod order;
mod release;
mod source;

use std::path::PathBuf;

pub use inventory::{Inventory, Reference};
pub use order::{check_order, dependencies};

use super::checkout::Checkout;
use super::deployment::{Deployer, Deployment, Stop, lay};
use super::field::Field;
use super::walk::{self, Pending};
use crate::model::{Overlay, Recipe};

/// An object of Flux, and what its references are resolved in.
struct Subject<'a> {
    spec: Field<'a>,
    name: &'a str,
    namespace: &'a str,
    /// The file that it is written in.
    file: Option<PathBuf>,
    inventory: &'a Inventory,
    checkout: &'a Checkout<'a>,
}

pub fn describe(pending: &Pending, inventory: &Inventory, checkout: &Checkout<'_>) -> Option<Deployment> {
    let spec = Field::root(pending.object.root()).at("spec");
    let file = walk::file_of(&pending.object, &checkout.repository);
    let subject =
        Subject { spec, file, name: pending.object.name(), namespace: &pending.namespace, inventory, checkout };
    let (label, build) = (pending.label(), Recipe::Kustomize(Default::default()));
    let mut deployment = match pending.kind {
        Deployer::Kustomization => Deployment::new(label, build, |out| kustomization::describe(&subject, out)),
        Deployer::HelmRelease => {
            Deployment::new(label, Recipe::Helm(Default::default()), |out| release::describe(&subject, out))
        }
        Deployer::FluxInstance if subject.spec.at("sync").is_set() => {
            Deployment::new(label, build, |out| kustomization::describe_sync(&subject, out))
        }
        Deployer::ResourceSet => {
            let remedy = "pipe `flux-operator build resourceset` into `kubevet -`";
            Deployment::stopped(label, Stop::gap("the templates of a ResourceSet are not expanded", remedy))
        }
        _ => return None,
    };
    let access = subject.spec.at("kubeConfig");
    let access = ["secretRef", "configMapRef"].iter().find_map(|kind| access.at(kind).at("name").given());
    deployment.destination = access.map(|name| format!("kubeconfig {}/{name}", pending.namespace));
    Some(deployment)
}

/// The objects that a Kustomization or HelmRelease is built from and that have not been seen yet.
pub fn missing(pending: &Pending, inventory: &Inventory) -> Vec<Reference> {
    if !matches!(pending.kind, Deployer::Kustomization | Deployer::HelmRelease) {
        return Vec::new();
    }
    let spec = Field::root(pending.object.root()).at("spec");
    let sources = [spec.at("sourceRef"), spec.at("chartRef"), spec.at("chart").at("spec").at("sourceRef")];
    let data = [spec.at("postBuild").at("substituteFrom"), spec.at("valuesFrom")];
    let fields = sources.into_iter().filter(Field::is_set).chain(data.iter().flat_map(Field::items));
    let references = fields.map(|field| Reference::new(&field, &pending.namespace));
    references.filter(|reference| !source::is_bootstrap(reference) && inventory.get(reference).is_none()).collect()
}

fn lay_common_metadata(overlay: &mut Overlay, spec: &Field<'_>) {
    let [labels, annotations] = ["labels", "annotations"].map(|key| spec.at("commonMetadata").at(key));
    lay(overlay, "labels", &labels, serde_json::json!([{"pairs": labels.json()}]));
    lay(overlay, "commonAnnotations", &annotations, annotations.json());
}
