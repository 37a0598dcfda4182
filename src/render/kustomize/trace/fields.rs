//! The fields that each of kustomize's transformers sets.

use super::resource::ReplayedObject;
use crate::text::trace::{Origin, Value};

const WORKLOADS: &str = "Deployment ReplicaSet DaemonSet StatefulSet";
const POD_OWNERS: &str = "Deployment ReplicaSet DaemonSet StatefulSet ReplicationController Job";

/// Kinds (any if empty), path, and whether the field is made where it is missing.
type Table = &'static [(&'static str, &'static str, bool)];

const LABELS: Table = &[("", "metadata/labels", true)];

const TEMPLATE_LABELS: Table = &[
    (POD_OWNERS, "spec/template/metadata/labels", true),
    ("StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels", true),
    ("CronJob", "spec/jobTemplate/metadata/labels", true),
    ("CronJob", "spec/jobTemplate/spec/template/metadata/labels", true),
];

const SELECTORS: Table = &[
    ("Service ReplicationController", "spec/selector", true),
    (WORKLOADS, "spec/selector/matchLabels", true),
    ("Job PodDisruptionBudget", "spec/selector/matchLabels", false),
    ("CronJob", "spec/jobTemplate/spec/selector/matchLabels", false),
    ("NetworkPolicy", "spec/podSelector/matchLabels", false),
    ("NetworkPolicy", "spec/ingress/from/podSelector/matchLabels", false),
    ("NetworkPolicy", "spec/egress/to/podSelector/matchLabels", false),
    ("Deployment StatefulSet", "spec/template/spec/topologySpreadConstraints/labelSelector/matchLabels", false),
    (
        "Deployment StatefulSet",
        "spec/template/spec/affinity/*/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
        false,
    ),
    (
        "Deployment StatefulSet",
        "spec/template/spec/affinity/*/preferredDuringSchedulingIgnoredDuringExecution/*/labelSelector/matchLabels",
        false,
    ),
];

const ANNOTATIONS: Table = &[
    ("", "metadata/annotations", true),
    (POD_OWNERS, "spec/template/metadata/annotations", true),
    ("CronJob", "spec/jobTemplate/metadata/annotations", true),
    ("CronJob", "spec/jobTemplate/spec/template/metadata/annotations", true),
];

const NAMESPACES: Table = &[
    ("Namespace", "metadata/name", true),
    ("APIService", "spec/service/namespace", true),
    ("CustomResourceDefinition", "spec/conversion/webhook/clientConfig/service/namespace", false),
];

const REPLICAS: Table = &[("Deployment ReplicaSet StatefulSet ReplicationController", "spec/replicas", true)];

#[derive(Clone)]
pub struct FieldSpec {
    kinds: String,
    path: Vec<String>,
    creates: bool,
}

impl FieldSpec {
    fn new(kinds: &str, path: &str, creates: bool) -> Self {
        let steps = path.trim_start_matches('/').replace("\\/", "\0");
        Self { kinds: kinds.into(), path: steps.split('/').map(|step| step.replace('\0', "/")).collect(), creates }
    }

    pub fn read(spec: &Value) -> Self {
        Self::new(spec.at("kind").as_str(), spec.at("path").as_str(), spec.at("create").is_true())
    }

    pub fn list(specs: &Value) -> Vec<Self> {
        specs.items().iter().map(Self::read).collect()
    }

    /// The built-in fields of a transformer, and what `configurations` add under its name.
    pub fn all(transformer: &str, added: &[(String, Self)]) -> Vec<Self> {
        let tables: &[Table] = match transformer {
            "namespace" => &[NAMESPACES],
            "labels" => &[LABELS],
            "templateLabels" => &[LABELS, TEMPLATE_LABELS],
            "commonLabels" => &[LABELS, TEMPLATE_LABELS, SELECTORS],
            "commonAnnotations" => &[ANNOTATIONS],
            "replicas" => &[REPLICAS],
            _ => &[],
        };
        let built_in = tables.iter().copied().flatten().map(|&(kinds, path, creates)| Self::new(kinds, path, creates));
        built_in.chain(added.iter().filter(|(name, _)| name == transformer).map(|(_, spec)| spec.clone())).collect()
    }

    /// Each field that it addresses in a resource, as a map and a key. `cause` is what made missing maps.
    pub fn slots(&self, resource: &ReplayedObject, cause: &Origin) -> Vec<(Value, &str)> {
        let kind = resource.root.at("kind");
        let Some((last, way)) = self.path.split_last() else { return Vec::new() };
        if !self.kinds.is_empty() && !self.kinds.split(' ').any(|listed| listed == kind.as_str()) {
            return Vec::new();
        }
        let mut maps = vec![resource.root.clone()];
        for step in way {
            let children = maps.iter().flat_map(|map| match map.get(step.trim_end_matches("[]")) {
                _ if step == "*" => map.children(),
                Some(list) if list.is_list() => list.items(),
                _ if self.creates && !step.ends_with("[]") => vec![map.ensure(&[step], cause)],
                child => child.into_iter().collect(),
            });
            maps = children.collect();
        }
        maps.into_iter().filter(|map| self.creates || map.get(last).is_some()).map(|map| (map, last.as_str())).collect()
    }
}
