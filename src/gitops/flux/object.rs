//! What Kustomizations and HelmReleases have in common.

use std::path::PathBuf;

use super::inventory::Inventory;
use crate::gitops::checkout::Checkout;
use crate::gitops::deployment::lay;
use crate::gitops::field::Field;
use crate::model::Overlay;

/// An object of Flux, and what its references are resolved in.
pub struct FluxObject<'a> {
    pub spec: Field<'a>,
    pub name: &'a str,
    pub namespace: &'a str,
    /// The file that it is written in.
    pub file: Option<PathBuf>,
    pub inventory: &'a Inventory,
    pub checkout: &'a Checkout<'a>,
}

pub fn lay_common_metadata(overlay: &mut Overlay, spec: &Field<'_>) {
    let [labels, annotations] = ["labels", "annotations"].map(|key| spec.at("commonMetadata").at(key));
    lay(overlay, "labels", &labels, serde_json::json!([{"pairs": labels.json()}]));
    lay(overlay, "commonAnnotations", &annotations, annotations.json());
}
