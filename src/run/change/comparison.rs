//! What a change does to the objects of one target.

use super::loss::{Fate, Loss};
use super::pair::Pair;
use crate::checks::update::{is_policy, reload};
use crate::common::model::{Fault, FieldChange, Gap, Identity, Lack, Object, TargetKind};
use crate::kubernetes::schema::builtin;

pub struct Comparison {
    pub pair: Pair,
    pub objects: Vec<ObjectChange>,
    /// What only one side has, where it is not known that the change adds or removes it.
    pub unmatched: Vec<Object>,
    /// Why a side could not be seen whole. Its absent objects are then not taken as added or removed.
    pub shortfall: Option<String>,
    /// Why today's side is not rendered at all, or lacks a part that the earlier one had.
    pub gap: Option<Gap>,
    pub was_rendered: bool,
    /// The settings or the values differ of a chart that a kustomization was built without.
    pub edits_absent_chart: bool,
    /// Those of the earlier render.
    pub earlier_gaps: Vec<Gap>,
    /// All of the earlier side is deleted, and what that is could not be rendered.
    pub unseen_loss: Option<Loss>,
}

pub struct ObjectChange {
    /// As it is now; as it was, if it is removed.
    pub object: Object,
    /// Where it lands. Empty if that is not known.
    pub namespace: String,
    pub edit: Edit,
    /// What becomes of the cluster's copy, if it is removed or goes to another owner.
    pub loss: Option<Loss>,
    /// What the cluster will refuse, lose or not notice.
    pub faults: Vec<Fault>,
    /// The workloads that mount this ConfigMap, and that nothing restarts.
    pub not_restarted: Vec<Identity>,
}

pub enum Edit {
    Added,
    Removed,
    Changed { before: Object, fields: Vec<FieldChange> },
}

impl Comparison {
    /// Whether a part of the edit may be in what a gap of today's render leaves out. A kustomization shows its edits in
    /// the objects that it does render, but the values of a chart may go to a dependency that is absent.
    pub fn may_be_behind(&self, gap: &Gap) -> bool {
        let holds_variable = |change: &ObjectChange| match &change.edit {
            Edit::Added => change.object.root().written().contains("${"),
            Edit::Removed => false,
            Edit::Changed { before, fields } => {
                let mut values = fields.iter().filter_map(|field| field.values(before, &change.object)[1]);
                values.any(|value| value.written().contains("${"))
            }
        };
        self.pair.target().recipe.kind() == TargetKind::Helm
            || self.objects.is_empty()
            || self.edits_absent_chart
            || !self.earlier_gaps.contains(gap)
            || (gap.lack == Lack::Other && self.objects.iter().any(holds_variable))
    }

    pub fn edits_policy(&self) -> bool {
        self.differing().any(|object| is_policy(object.group()))
    }

    /// Each form of each object that is not the same on both sides.
    pub fn differing(&self) -> impl Iterator<Item = &Object> {
        let forms = self.objects.iter().flat_map(|change| change.before().into_iter().chain([&change.object]));
        forms.chain(&self.unmatched)
    }
}

impl ObjectChange {
    /// With the namespace where it lands.
    pub fn identity(&self) -> Identity {
        Identity::new([self.object.api_version(), self.object.kind(), &self.namespace, self.object.name()])
    }

    /// Its earlier form, if it is on both sides.
    pub fn before(&self) -> Option<&Object> {
        if let Edit::Changed { before, .. } = &self.edit { Some(before) } else { None }
    }

    /// As the cluster holds it, unless it is added.
    pub fn earlier(&self) -> &Object {
        self.before().unwrap_or(&self.object)
    }

    pub fn fields(&self) -> &[FieldChange] {
        if let Edit::Changed { fields, .. } = &self.edit { fields } else { &[] }
    }

    pub fn fate(&self) -> Option<Fate> {
        self.loss.as_ref().map(|loss| loss.fate)
    }

    /// One that only moves to another target has none.
    pub fn has_effect(&self) -> bool {
        self.before().is_none()
            || !self.fields().is_empty()
            || !self.faults.is_empty()
            || self.fate() == Some(Fate::Deleted)
    }

    /// Whether the change gives a workload new pods.
    pub fn restarts(&self) -> bool {
        reload::rolls(&self.object)
            && self.fields().iter().any(|change| change.field.keys().starts_with(&["spec", "template"]))
    }
}

/// Where an object of a target lands, as far as is known.
pub fn namespace_of<'a>(object: &'a Object, of_target: Option<&'a str>) -> &'a str {
    let (group, kind) = (object.group(), object.kind());
    if !builtin::seems_namespaced(group, kind) {
        ""
    } else if object.namespace().is_empty() {
        of_target.unwrap_or_default()
    } else {
        object.namespace()
    }
}
