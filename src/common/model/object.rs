//! A Kubernetes object in a parsed document.

use std::fmt;
use std::sync::Arc;

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::text::path::{FieldPath, Step};
use crate::text::source::Source;
use crate::text::yaml::{self, Document, Node, NodeId};

/// The annotations that give an object a turn of its own in a rollout.
pub const HELM_HOOK: &str = "helm.sh/hook";
pub const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
pub const ARGO_WAVE: &str = "argocd.argoproj.io/sync-wave";

/// Names an object among all that a run has read. Ids sort by target, and then as the objects are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub target: u32,
    pub object: u32,
}

impl ObjectId {
    pub fn new(target: usize, object: usize) -> Self {
        Self { target: target as u32, object: object as u32 }
    }
}

#[derive(Clone, Debug)]
pub struct Object {
    document: Arc<Document>,
    root: NodeId,
    /// Nearly every check asks for the kind.
    identity: Identity,
}

impl Object {
    /// The root of a document, or the items of a list there. To kubectl any map with `items` is a list.
    pub fn all_in(document: &Arc<Document>) -> impl Iterator<Item = Self> {
        let root = document.root();
        let list = root.get("items").filter(|items| items.is_list() || items.is_null());
        let single = (list.is_none() && !root.is_null()).then_some(root);
        let roots = single.into_iter().chain(list.into_iter().flat_map(Node::items));
        roots.map(|root| Self { document: document.clone(), root: root.id(), identity: identity_of(root) })
    }

    /// A whole document, whatever it holds, such as a file inside a ConfigMap.
    pub fn of_document(document: Arc<Document>) -> Self {
        Self { root: document.root().id(), identity: Identity::new([""; 4]), document }
    }

    /// The objects of every document that can be read.
    pub fn read_all(source: &Arc<Source>) -> Vec<Self> {
        let mut objects = Vec::new();
        for document in yaml::documents(source).flatten() {
            objects.extend(Self::all_in(&Arc::new(document)));
        }
        objects
    }

    /// An object that kubevet makes up, such as the pod of a workload. `None` past the limits on YAML.
    pub fn from_json(json: &serde_json::Value) -> Option<Self> {
        Self::read_all(&Source::generated(json.to_string())).pop()
    }

    pub fn root(&self) -> Node<'_> {
        self.document.node(self.root)
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    /// Empty when missing, as are `kind`, `name` and `namespace`.
    pub fn api_version(&self) -> &str {
        self.identity.api_version()
    }

    pub fn group(&self) -> &str {
        self.identity.group()
    }

    pub fn kind(&self) -> &str {
        self.identity.kind()
    }

    pub fn name(&self) -> &str {
        self.identity.name()
    }

    pub fn namespace(&self) -> &str {
        self.identity.namespace()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.root().dig(&["metadata", "annotations", key]).map(Node::spelling)
    }

    pub fn identity(&self) -> Identity {
        self.identity.clone()
    }

    /// The group and kind that it defines, if it is a CustomResourceDefinition.
    pub fn defined_kind(&self) -> Option<(&str, &str)> {
        let is_definition = self.kind() == "CustomResourceDefinition" && self.group() == "apiextensions.k8s.io";
        if !is_definition {
            return None;
        }
        let spec = self.root().get("spec")?;
        Some((spec.str_at("group"), spec.get("names")?.str_at("kind")))
    }

    /// What a CRD makes a cluster serve, as helm names it: `group/version`, and that with `/Kind`.
    pub fn defined_apis(&self) -> Vec<String> {
        let Some((group, kind)) = self.defined_kind() else { return Vec::new() };
        let versions = self.root().dig(&["spec", "versions"]).into_iter().flat_map(Node::items);
        let served = versions.filter(|version| version.is_true_at("served")).map(|version| version.str_at("name"));
        served.flat_map(|version| [format!("{group}/{version}"), format!("{group}/{version}/{kind}")]).collect()
    }

    /// The file that a renderer made it from, as the `# Source:` comment above it says.
    pub fn origin(&self) -> Option<&str> {
        let mut comments = self.document.text().lines().take_while(|line| line.is_empty() || line.starts_with('#'));
        comments.find_map(|line| line.strip_prefix("# Source: "))
    }

    /// Whether a field may hold the values of a Secret, which no output may show. A misspelt or
    /// misindented `data` holds them too, so only the fields known not to are exempt.
    pub fn is_secret(&self, field: &FieldPath) -> bool {
        const METADATA: &str = "name generateName namespace labels annotations finalizers ownerReferences uid \
            resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink";
        let is_public = || match field.steps() {
            [Step::Key(first), Step::Key(key), ..] if first == "metadata" => METADATA.split(' ').any(|it| it == key),
            [Step::Key(key), ..] => matches!(&**key, "apiVersion" | "kind" | "metadata" | "type" | "immutable"),
            _ => false,
        };
        // Only a Secret has `stringData`, however its kind is spelt.
        (self.kind().eq_ignore_ascii_case("Secret") || self.root().get("stringData").is_some()) && !is_public()
    }
}

fn identity_of(root: Node<'_>) -> Identity {
    let (mut api_version, mut kind) = (root.str_at("apiVersion"), root.str_at("kind"));
    // A typed list, such as a `ConfigMapList`, lends a bare item its type.
    if api_version.is_empty()
        && kind.is_empty()
        && let Some(list) = root.parent().and_then(Node::parent)
    {
        (api_version, kind) = (list.str_at("apiVersion"), list.str_at("kind").trim_end_matches("List"));
    }
    let [namespace, name] = ["namespace", "name"].map(|key| root.get("metadata").map_or("", |it| it.str_at(key)));
    Identity::new([api_version, kind, namespace, name])
}

/// The group of an `apiVersion`; empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// An object's type and name, in one shared allocation: a run keeps one for every object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    text: Arc<str>,
    ends: [u32; 3],
    group_end: u32,
}

impl Identity {
    /// From the `apiVersion`, kind, namespace and name.
    pub fn new(parts: [&str; 4]) -> Self {
        let mut end = 0;
        let ends = [0, 1, 2].map(|part| {
            end += parts[part].len() as u32;
            end
        });
        Self { text: parts.concat().into(), ends, group_end: group_of(parts[0]).len() as u32 }
    }

    pub fn api_version(&self) -> &str {
        &self.text[..self.ends[0] as usize]
    }

    pub fn group(&self) -> &str {
        &self.text[..self.group_end as usize]
    }

    pub fn kind(&self) -> &str {
        &self.text[self.ends[0] as usize..self.ends[1] as usize]
    }

    pub fn namespace(&self) -> &str {
        &self.text[self.ends[1] as usize..self.ends[2] as usize]
    }

    pub fn name(&self) -> &str {
        &self.text[self.ends[2] as usize..]
    }
}

/// `Secret ci/registry`.
impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.kind().is_empty() { "object" } else { self.kind() })?;
        match (self.namespace(), self.name()) {
            (_, "") => Ok(()),
            ("", name) => write!(out, " {name}"),
            (namespace, name) => write!(out, " {namespace}/{name}"),
        }
    }
}

impl Serialize for Identity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(4))?;
        map.serialize_entry("apiVersion", self.api_version())?;
        map.serialize_entry("kind", self.kind())?;
        map.serialize_entry("namespace", &Some(self.namespace()).filter(|namespace| !namespace.is_empty()))?;
        map.serialize_entry("name", self.name())?;
        map.end()
    }
}

/// Whether the file of a `# Source:` comment is a chart's template. helm writes such a comment above every document of
/// a template, but only above the first of a file in `crds`.
pub fn is_template_origin(origin: &str) -> bool {
    origin.contains("/templates/")
}
