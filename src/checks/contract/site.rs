//! The places where labels and annotations stand, and which of them a controller reads.

use super::types::BadValue;
use crate::checks::Cursor;
use crate::common::model::{Fault, Rule, Severity};
use crate::common::model::{Help, Suggestion};
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::kubernetes::workload::each_template;
use crate::text::syntax::excerpt::shortened;

/// The metadata of an object, or of a pod template in it.
#[derive(Clone, Copy)]
pub struct Metadata<'a> {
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

const WORKLOADS: &[&str] =
    &["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob", "Rollout"];

pub fn each<'a>(root: Cursor<'a>, visit: &mut impl FnMut(Metadata<'a>)) {
    let object = root.object();
    let own =
        Metadata { metadata: root.at("metadata"), group: object.group(), kind: object.kind(), is_template: false };
    visit(own);
    each_template(object, &mut |pod| {
        visit(Metadata { metadata: root.to(pod).at("metadata"), is_template: true, ..own })
    });
}

impl<'a> Metadata<'a> {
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
        let is_unfilled = |text: &str| {
            self.is_template && (text.contains("{{") || text.contains('$')) && !is_builtin_group(self.group)
        };
        field.str().filter(|text| !is_unfilled(text))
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
        self.is(WORKLOADS)
    }
}

/// Where a key is read.
pub struct ReadAt {
    pub maps: &'static [Map],
    pub is_home: fn(Metadata<'_>) -> bool,
    /// Where the key is not read, though its author must have thought so.
    pub is_trap: fn(Metadata<'_>) -> bool,
    /// Completes "it is read on".
    pub home: &'static str,
    /// The table lists every key that is read here, so any other in the domain is a mistake.
    pub has_no_other_keys: bool,
}

pub const ANYWHERE: ReadAt =
    ReadAt { maps: BOTH, is_home: |_| true, is_trap: |_| false, home: "", has_no_other_keys: false };

/// Annotations of the object itself, whatever its kind.
pub const OBJECT: ReadAt = ReadAt {
    maps: ANNOTATIONS,
    is_home: |site| !site.is_template,
    is_trap: |site| site.is_template && is_builtin_group(site.group),
    home: "the object's own metadata",
    ..ANYWHERE
};

pub const POD: ReadAt = ReadAt {
    maps: ANNOTATIONS,
    is_home: |site| site.is_pod(),
    is_trap: |site| site.is_workload(),
    home: "the pod template",
    ..ANYWHERE
};

pub const INGRESS: ReadAt = ReadAt {
    maps: ANNOTATIONS,
    is_home: |site| site.is(&["Ingress"]),
    is_trap: |site| site.is(&["Service"]),
    home: "an Ingress",
    ..ANYWHERE
};

impl ReadAt {
    pub(super) fn reads(&self, key: Key<'_>) -> bool {
        self.maps.contains(&key.map) && (self.is_home)(key.site)
    }
}

/// A label or annotation where it stands.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub site: Metadata<'a>,
    pub map: Map,
    pub text: &'a str,
    pub field: Cursor<'a>,
}

impl Key<'_> {
    pub fn judge(self, rule: &'static Rule, consequence: &str, check: impl FnOnce(&str) -> Result<(), BadValue>) {
        if let Some(Err(flaw)) = self.site.settled(self.field).map(check) {
            self.field.report(flaw.into_fault(rule, consequence));
        }
    }

    /// Reports a key that is not read where it stands, unless the object also has it in the right place, as it does
    /// when `commonAnnotations` or `commonLabels` put it everywhere.
    pub fn report_if_misplaced(self, rule: &'static Rule, place: &ReadAt) {
        let (where_it_is, help) = if (place.is_home)(self.site) {
            (format!("among the {}", self.map.field()), format!("move it to `{}`", place.maps[0].field()))
        } else if !(place.is_trap)(self.site) || !place.maps.contains(&self.map) {
            return;
        } else if self.site.is_template {
            ("on a pod template".into(), format!("it belongs on {}", place.home))
        } else {
            (format!("on the {} itself", self.site.kind), format!("it belongs on {}", place.home))
        };
        let mut is_read_too = false;
        each(self.field.root(), &mut |site| {
            let mut maps = place.maps.iter().map(|map| site.metadata.at(map.field()));
            is_read_too |= (place.is_home)(site) && maps.any(|map| map.entry(self.text).is_some());
        });
        if !is_read_too {
            let fault = Fault::new(rule, format!("{} is not read {where_it_is}", self.text));
            self.field.report(fault.severity(Severity::Warning).help(help).on_key());
        }
    }

    pub fn report_unknown(self, rule: &'static Rule, meant: Option<String>) {
        let help = Help::either(meant.map(Suggestion::RenameKey), "remove it, or look its name up");
        let fault = Fault::new(rule, format!("{} is no known key, so it is never read", shortened(self.text, 120)));
        self.field.report(fault.severity(Severity::Warning).help(help).on_key());
    }
}
