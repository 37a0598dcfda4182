//! An object of Flux while it is followed.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::installation::Installation;
use crate::common::model::OwnerEdits;
use crate::plan::deployers::gitops::checkout::Checkout;
use crate::plan::deployers::gitops::draft::lay;
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::inventory::Inventory;
use crate::render::substitute::OPT_OUT;

/// An object of Flux, and what its references are resolved in.
pub struct FluxObject<'a> {
    pub spec: Field<'a>,
    pub name: &'a str,
    pub namespace: &'a str,
    /// The file that it is written in.
    pub file: Option<PathBuf>,
    /// Whether another object deploys it. Otherwise it is in an entry point.
    pub is_deployed: bool,
    pub inventory: &'a Inventory,
    pub installation: &'a Installation,
    pub checkout: &'a Checkout<'a>,
}

impl<'a> FluxObject<'a> {
    pub fn with_spec(&self, spec: Field<'a>) -> Self {
        Self { spec, file: self.file.clone(), ..*self }
    }
}

/// Flux sets it after it has substituted variables, so those in it are escaped if there `will_be_substitution`.
pub fn lay_common_metadata(overlay: &mut OwnerEdits, spec: &Field<'_>, will_be_substitution: bool) {
    let pairs = |map: &Field<'_>| -> Value {
        let entries = map.entries().into_iter().filter(|(key, _)| !will_be_substitution || *key != OPT_OUT);
        let text = |value: &Field<'_>| value.scalar().replace('$', if will_be_substitution { "$$" } else { "$" });
        entries.map(|(key, value)| (key, text(&value))).collect()
    };
    let [labels, annotations] = ["labels", "annotations"].map(|key| spec.at("commonMetadata").at(key));
    lay(overlay, "labels", &labels, json!([{"pairs": pairs(&labels)}]));
    lay(overlay, "commonAnnotations", &annotations, pairs(&annotations));
    overlay.spares_pod_templates = true;
}
