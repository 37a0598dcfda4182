//! Policies, with the objects that they read besides the one under admission.

use rustc_hash::{FxHashMap, FxHashSet};

use super::kyverno;
use crate::checks::Scope;
use crate::common::model::{Identity, Object, ObjectId};

pub(super) const POLICY: &str = "ValidatingAdmissionPolicy";
pub(super) const BINDING: &str = "ValidatingAdmissionPolicyBinding";

pub(super) struct Member {
    pub object: Object,
    /// `None` if it comes from `--policies`.
    pub id: Option<ObjectId>,
}

#[derive(Default)]
pub struct Set {
    /// By kind.
    members: FxHashMap<String, Vec<Member>>,
}

pub(super) fn is_policy_or_binding(identity: &Identity) -> bool {
    match identity.kind() {
        POLICY | BINDING => identity.group() == "admissionregistration.k8s.io",
        kind => (kyverno::POLICIES.contains(&kind) || kind == kyverno::EXCEPTION) && identity.group() == kyverno::GROUP,
    }
}

pub(super) fn has_policies(scope: &Scope<'_>) -> bool {
    scope.ids.iter().any(|&id| is_policy_or_binding(&scope.store[id].identity))
}

impl Set {
    pub fn given(objects: Vec<Object>) -> Self {
        let mut set = Self::default();
        for object in objects {
            set.add(object, None);
        }
        set
    }

    /// A cluster file has no values, so none of its objects can serve as a parameter.
    pub fn recorded(file: &Scope<'_>) -> Self {
        let mut set = Self::default();
        set.load(file, |identity| is_policy_or_binding(identity) || identity.kind() == "Namespace");
        set
    }

    /// A scope's policies, bindings and namespaces, and whatever may be a parameter of those or of `others`.
    pub fn rendered(scope: &Scope<'_>, others: &[&Self]) -> Self {
        let mut set = Self::recorded(scope);
        let policies = set.all(POLICY).chain(others.iter().flat_map(|other| other.all(POLICY)));
        let kinds = policies.filter_map(|policy| policy.object.root().dig(&["spec", "paramKind", "kind"])?.as_str());
        let kinds: FxHashSet<_> = kinds.filter(|kind| !set.members.contains_key(*kind)).map(str::to_owned).collect();
        set.load(scope, |identity| kinds.contains(identity.kind()));
        set
    }

    fn load(&mut self, scope: &Scope<'_>, is_wanted: impl Fn(&Identity) -> bool) {
        for &id in &scope.ids {
            if is_wanted(&scope.store[id].identity)
                && let Some(object) = scope.store.load(id)
            {
                self.add(object, Some(id));
            }
        }
    }

    fn add(&mut self, object: Object, id: Option<ObjectId>) {
        self.members.entry(object.kind().into()).or_default().push(Member { object, id });
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.members.values().flatten().map(|member| &member.object)
    }

    pub(super) fn all(&self, kind: &str) -> impl Iterator<Item = &Member> + use<'_> {
        self.members.get(kind).into_iter().flatten()
    }

    pub fn named(&self, kind: &str, name: &str) -> Option<&Object> {
        self.all(kind).map(|member| &member.object).find(|object| object.name() == name)
    }
}
