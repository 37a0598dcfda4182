//! The objects of a cluster that Flux and Argo CD read, as far as planning has rendered them.

use std::collections::BTreeMap;

use super::field::Field;
use crate::checks;
use crate::common::config::Settings;
use crate::common::model::Doubts;
use crate::common::model::Object;
use crate::text::syntax::go::decode_base64_text;

pub const CLUSTER_LABEL: &str = "argocd.argoproj.io/secret-type";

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
    pub name: String,
    pub namespace: String,
    /// The cluster does not deploy it, but a file of the repository has it. It is taken to be applied by hand.
    pub is_assumed: bool,
    unknown_variables: Vec<String>,
}

#[derive(Default)]
pub struct Inventory {
    /// By kind, then by name.
    objects: BTreeMap<String, BTreeMap<String, Vec<InventoryItem>>>,
    /// The kinds and names of the Secrets and ConfigMaps that a controller makes, whose content is not known.
    produced: Vec<(&'static str, String)>,
}

/// Whether planning has a use for it, other than to follow it.
pub fn is_read(object: &Object) -> bool {
    match (object.group(), object.kind()) {
        ("apps", "Deployment") => matches!(object.name(), "kustomize-controller" | "helm-controller"),
        ("fluxcd.controlplane.io", kind) => kind != "ResourceSet",
        ("", "ConfigMap" | "Secret") | ("argoproj.io", "AppProject") | ("source.toolkit.fluxcd.io", _) => true,
        _ => false,
    }
}

pub fn is_cluster_secret(object: &Object) -> bool {
    object.kind() == "Secret"
        && object.root().dig(&["metadata", "labels"]).is_some_and(|labels| labels.str_at(CLUSTER_LABEL) == "cluster")
}

impl Inventory {
    pub fn add(&mut self, object: &Object, namespace: &str, doubts: &Doubts, settings: &Settings) {
        let mut hold = |kind: &str, name: &str| {
            self.hold(
                kind,
                InventoryItem {
                    unknown_variables: doubts.variables().map(String::from).collect(),
                    ..InventoryItem::new(object, name, namespace)
                },
            );
        };
        if is_read(object) {
            hold(object.kind(), object.name());
        } else if (object.group(), object.kind()) == ("source.extensions.fluxcd.io", "ArtifactGenerator") {
            for artifact in Field::root(object.root()).at("spec").at("artifacts").items() {
                hold("ExternalArtifact", artifact.at("name").text());
            }
        }
        checks::creations(object, settings, |kind, name, _| self.produced.push((kind.name(), name.into())));
    }

    pub fn assume(&mut self, object: &Object) {
        self.hold(
            object.kind(),
            InventoryItem { is_assumed: true, ..InventoryItem::new(object, object.name(), object.namespace()) },
        );
    }

    fn hold(&mut self, kind: &str, item: InventoryItem) {
        self.objects.entry(kind.into()).or_default().entry(item.name.clone()).or_default().push(item);
    }

    /// By name, and of one name in the order of rendering.
    pub fn all(&self, kind: &str) -> impl Iterator<Item = &InventoryItem> + Clone + use<'_> {
        self.objects.get(kind).into_iter().flat_map(BTreeMap::values).flatten()
    }

    pub fn is_produced(&self, reference: &Reference) -> bool {
        self.produced.iter().any(|(kind, name)| *kind == reference.kind && *name == reference.name)
    }

    /// The last one rendered. What is applied by hand may get its namespace only then.
    pub fn get(&self, reference: &Reference) -> Option<&InventoryItem> {
        let namesakes = self.objects.get(&reference.kind)?.get(&reference.name)?;
        let exact = namesakes.iter().rfind(|item| item.namespace == reference.namespace);
        exact.or_else(|| namesakes.iter().rfind(|item| item.namespace.is_empty() || reference.namespace.is_empty()))
    }
}

impl InventoryItem {
    pub fn new(object: &Object, name: &str, namespace: &str) -> Self {
        let (object, name, namespace) = (object.clone(), name.into(), namespace.into());
        Self { object, name, namespace, is_assumed: false, unknown_variables: Vec::new() }
    }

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
