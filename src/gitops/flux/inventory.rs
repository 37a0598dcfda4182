//! An object of Flux, and the sources, ConfigMaps and Secrets of its cluster, as far as they have been rendered.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::gitops::checkout::Checkout;
use crate::gitops::draft::lay;
use crate::gitops::field::Field;
use crate::model::{Object, OwnerEdits};
use crate::syntax::go::decode_base64_text;

#[derive(Clone, Debug)]
pub struct Reference {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Reference {
    /// From a field with `kind`, `name` and perhaps `namespace`, in an object of the namespace `own`.
    pub fn new(field: &Field<'_>, own: &str) -> Self {
        let namespace = field.at("namespace").given().unwrap_or(own).into();
        Self { kind: field.at("kind").text().into(), namespace, name: field.at("name").text().into() }
    }

    pub fn is_secret(&self) -> bool {
        self.kind == "Secret"
    }
}

pub struct InventoryItem {
    pub object: Object,
    pub namespace: String,
    unknown_variables: Vec<String>,
}

#[derive(Default)]
pub struct Inventory {
    /// By kind and name.
    objects: FxHashMap<(String, String), Vec<InventoryItem>>,
}

impl Inventory {
    pub fn add(&mut self, object: &Object, namespace: &str, unknown_variables: &[String]) {
        let mut hold = |kind: &str, name: &str| {
            let (object, namespace) = (object.clone(), namespace.into());
            let item = InventoryItem { object, namespace, unknown_variables: unknown_variables.into() };
            self.objects.entry((kind.into(), name.into())).or_default().push(item);
        };
        match (object.group(), object.kind()) {
            ("", "ConfigMap" | "Secret") | ("source.toolkit.fluxcd.io", _) => hold(object.kind(), object.name()),
            ("source.extensions.fluxcd.io", "ArtifactGenerator") => {
                for artifact in Field::root(object.root()).at("spec").at("artifacts").items() {
                    hold("ExternalArtifact", artifact.at("name").text());
                }
            }
            _ => {}
        }
    }

    /// The last one rendered. What is applied by hand may get its namespace only then.
    pub fn get(&self, reference: &Reference) -> Option<&InventoryItem> {
        let namesakes = self.objects.get(&(reference.kind.clone(), reference.name.clone()))?;
        let exact = namesakes.iter().rfind(|item| item.namespace == reference.namespace);
        exact.or_else(|| namesakes.iter().rfind(|item| item.namespace.is_empty() || reference.namespace.is_empty()))
    }
}

impl InventoryItem {
    pub fn spec(&self) -> Field<'_> {
        Field::root(self.object.root()).at("spec")
    }

    /// The entries of a ConfigMap or Secret. A value that is encrypted, or waits for a variable, is `None`.
    pub fn data(&self) -> BTreeMap<String, Option<String>> {
        let root = Field::root(self.object.root());
        let is_known = |value: &String| {
            !value.contains("ENC[AES256_GCM,")
                && !self.unknown_variables.iter().any(|name| value.contains(&format!("${{{name}}}")))
        };
        let mut data = BTreeMap::new();
        for (field, is_encoded) in [("data", self.object.kind() == "Secret"), ("stringData", false)] {
            for (key, value) in root.at(field).entries() {
                let value = if is_encoded { decode_base64_text(value.scalar()) } else { Some(value.scalar().into()) };
                data.insert(key.into(), value.filter(is_known));
            }
        }
        data
    }
}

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

pub fn lay_common_metadata(overlay: &mut OwnerEdits, spec: &Field<'_>) {
    let [labels, annotations] = ["labels", "annotations"].map(|key| spec.at("commonMetadata").at(key));
    lay(overlay, "labels", &labels, serde_json::json!([{"pairs": labels.json()}]));
    lay(overlay, "commonAnnotations", &annotations, annotations.json());
}
