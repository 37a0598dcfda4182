//! A CustomResourceDefinition, each of whose versions is compiled when an object first needs it.

use std::sync::OnceLock;

use super::{Tree, field_path};
use crate::common::model::Object;
use crate::text::path::FieldPath;
use crate::text::yaml::{Document, Node};

#[derive(Debug)]
pub struct Definition {
    object: Object,
    /// One for each entry of `spec.versions`.
    trees: Vec<OnceLock<Tree>>,
    minor: u8,
}

/// One version of a kind, ready for checking objects.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub tree: &'a Tree,
    /// Holds the tree's defaults and enums.
    pub document: &'a Document,
    /// Its entry of `spec.versions`; a JSON Schema has none.
    pub entry: Option<Node<'a>>,
}

impl Definition {
    /// `None` if the object is not an `apiextensions.k8s.io/v1` CRD that names a group and a kind.
    pub fn new(object: Object, minor: u8) -> Option<Self> {
        if object.api_version() != "apiextensions.k8s.io/v1" || object.kind() != "CustomResourceDefinition" {
            return None;
        }
        let versions = object.root().dig(&["spec", "versions"])?.items().len();
        let definition = Self { object, trees: (0..versions).map(|_| OnceLock::new()).collect(), minor };
        (!definition.group().is_empty() && !definition.kind().is_empty()).then_some(definition)
    }

    fn text_at(&self, keys: &[&str]) -> &str {
        self.object.root().dig(keys).and_then(Node::as_str).unwrap_or_default()
    }

    pub fn group(&self) -> &str {
        self.text_at(&["spec", "group"])
    }

    pub fn kind(&self) -> &str {
        self.text_at(&["spec", "names", "kind"])
    }

    pub fn plural(&self) -> &str {
        self.text_at(&["spec", "names", "plural"])
    }

    pub fn is_namespaced(&self) -> bool {
        self.text_at(&["spec", "scope"]) != "Cluster"
    }

    /// Whether the two are written alike, so that one can stand for both.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.object.root().get("spec").map(Node::written) == other.object.root().get("spec").map(Node::written)
    }

    fn served(&self) -> impl Iterator<Item = (Node<'_>, &OnceLock<Tree>)> {
        let entries = self.object.root().dig(&["spec", "versions"]).into_iter().flat_map(Node::items);
        entries.zip(&self.trees).filter(|(entry, _)| entry.is_true_at("served"))
    }

    pub fn served_versions(&self) -> impl Iterator<Item = &str> {
        self.served().map(|(entry, _)| entry.str_at("name"))
    }

    /// A version that is served and has a schema.
    pub fn version(&self, name: &str) -> Option<Version<'_>> {
        let (entry, tree) = self.served().find(|(entry, _)| entry.str_at("name") == name)?;
        let schema = entry.dig(&["schema", "openAPIV3Schema"]).filter(|schema| schema.is_map())?;
        let tree = tree.get_or_init(|| Tree::of_resource(schema, self.minor));
        Some(Version { tree, document: self.object.document(), entry: Some(entry) })
    }
}

impl Version<'_> {
    /// Whether the server drops `status` from an object that is applied. A JSON Schema does not
    /// say; nearly every kind does.
    pub fn drops_status(&self) -> bool {
        self.entry.is_none_or(|entry| entry.dig(&["subresources", "status"]).is_some_and(Node::is_map))
    }

    /// The field that the scale subresource reads the wanted number of replicas from.
    pub fn replicas_field(&self) -> Option<FieldPath> {
        field_path::parse(self.entry?.dig(&["subresources", "scale", "specReplicasPath"])?.as_str()?)
    }
}
