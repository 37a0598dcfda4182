//! The places where labels and annotations stand, and which of them a controller reads.

use super::Key;
use crate::checks::Cursor;
use crate::kubernetes::workload::{is_pod, pod_of};
use crate::schema::builtin::is_builtin_group;
use crate::yaml::Node;

/// The metadata of an object, or of a pod template in it.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub metadata: Cursor<'a>,
    pub group: &'a str,
    pub kind: &'a str,
    pub is_template: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Map {
    Labels,
    Annotations,
}

impl Map {
    fn field(self) -> &'static str {
        match self {
            Self::Labels => "labels",
            Self::Annotations => "annotations",
        }
    }
}

pub const LABELS: &[Map] = &[Map::Labels];
pub const ANNOTATIONS: &[Map] = &[Map::Annotations];
pub const BOTH: &[Map] = &[Map::Labels, Map::Annotations];

pub fn each<'a>(root: Cursor<'a>, visit: &mut impl FnMut(Site<'a>)) {
    let object = root.object();
    let own = Site { metadata: root.at("metadata"), group: object.group(), kind: object.kind(), is_template: false };
    visit(own);
    let mut visit_template = |pod| visit(Site { metadata: root.to(pod).at("metadata"), is_template: true, ..own });
    match object.root().get("spec") {
        Some(spec) if own.group == "serving.knative.dev" => spec.get("template").into_iter().for_each(visit_template),
        Some(spec) if !is_builtin_group(own.group) => each_template(spec, &mut visit_template),
        _ if own.kind == "PodTemplate" => object.root().get("template").into_iter().for_each(visit_template),
        _ if own.kind == "Pod" => {}
        _ => pod_of(object).into_iter().for_each(visit_template),
    }
}

fn each_template<'a>(node: Node<'a>, visit: &mut impl FnMut(Node<'a>)) {
    if is_pod(node) {
        return visit(node);
    }
    node.items().chain(node.entries().map(|(_, value)| value)).for_each(|child| each_template(child, visit));
}

impl<'a> Site<'a> {
    pub(super) fn keys(self) -> impl Iterator<Item = Key<'a>> {
        BOTH.iter().flat_map(move |&map| {
            self.metadata.at(map.field()).entries().map(move |(text, field)| Key { site: self, map, text, field })
        })
    }

    pub fn annotations(self) -> Cursor<'a> {
        self.metadata.at("annotations")
    }

    /// An annotation, if it is a string.
    pub fn annotation(self, key: &'static str) -> Option<Cursor<'a>> {
        Some(self.annotations().at(key)).filter(|field| self.settled(*field).is_some())
    }

    /// The text of a value, unless it is a template that a custom resource's controller fills in for each pod.
    pub fn settled(self, field: Cursor<'a>) -> Option<&'a str> {
        let is_open = |text: &str| {
            self.is_template && (text.contains("{{") || text.contains('$')) && !is_builtin_group(self.group)
        };
        field.str().filter(|text| !is_open(text))
    }

    /// Whether it is the own metadata of an object of one of these kinds.
    pub fn is(self, kinds: &[&str]) -> bool {
        !self.is_template && kinds.contains(&self.kind)
    }

    pub fn is_pod(self) -> bool {
        self.is_template || self.kind == "Pod"
    }

    /// Whether it is the own metadata of a workload, which its pods do not inherit.
    pub fn is_workload(self) -> bool {
        self.is(&[
            "Deployment",
            "StatefulSet",
            "DaemonSet",
            "ReplicaSet",
            "ReplicationController",
            "Job",
            "CronJob",
            "Rollout",
        ])
    }
}

/// Where a key is read.
pub struct Place {
    pub maps: &'static [Map],
    pub is_home: fn(Site<'_>) -> bool,
    /// Where the key is not read, though its author must have thought so.
    pub is_trap: fn(Site<'_>) -> bool,
    /// Completes "it is read on".
    pub home: &'static str,
    /// The table lists every key that is read here, so any other in the domain is a mistake.
    pub has_no_other_keys: bool,
}

pub const ANYWHERE: Place =
    Place { maps: BOTH, is_home: |_| true, is_trap: |_| false, home: "", has_no_other_keys: false };

/// Annotations of the object itself, whatever its kind.
pub const OBJECT: Place = Place {
    maps: ANNOTATIONS,
    is_home: |site| !site.is_template,
    is_trap: |site| site.is_template && is_builtin_group(site.group),
    home: "the object's own metadata",
    ..ANYWHERE
};

pub const POD: Place = Place {
    maps: ANNOTATIONS,
    is_home: |site| site.is_pod(),
    is_trap: |site| site.is_workload(),
    home: "the pod template",
    ..ANYWHERE
};

pub const INGRESS: Place = Place {
    maps: ANNOTATIONS,
    is_home: |site| site.is(&["Ingress"]),
    is_trap: |site| site.is(&["Service"]),
    home: "an Ingress",
    ..ANYWHERE
};

impl Place {
    pub(super) fn reads(&self, key: Key<'_>) -> bool {
        self.maps.contains(&key.map) && (self.is_home)(key.site)
    }

    /// The message and help for a key that is not read where it stands. There are none if the object also has it
    /// in the right place, as it does when `commonAnnotations` or `commonLabels` put it everywhere.
    pub(super) fn astray(&self, key: Key<'_>) -> Option<(String, String)> {
        let is_home = (self.is_home)(key.site);
        let is_trapped = (self.is_trap)(key.site) && self.maps.contains(&key.map);
        if !(is_home || is_trapped) {
            return None;
        }
        let mut is_read_too = false;
        each(key.field.root(), &mut |site| {
            let mut maps = self.maps.iter().map(|map| site.metadata.at(map.field()));
            is_read_too |= (self.is_home)(site) && maps.any(|map| map.entry(key.text).is_some());
        });
        let (text, map) = (key.text, self.maps[0].field());
        (!is_read_too).then(|| match (is_home, key.site.is_template) {
            (true, _) => (format!("{text} is not read among the {}", key.map.field()), format!("move it to `{map}`")),
            (_, true) => (format!("{text} is not read on a pod template"), format!("it belongs on {}", self.home)),
            _ => {
                (format!("{text} is not read on the {} itself", key.site.kind), format!("it belongs on {}", self.home))
            }
        })
    }
}
