//! Policies, with the objects that they read besides the one under admission.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::checks::Scope;
use crate::model::{Identity, Object};

pub(super) const POLICY: &str = "ValidatingAdmissionPolicy";
pub(super) const BINDING: &str = "ValidatingAdmissionPolicyBinding";

pub(super) struct Member {
    pub object: Object,
    /// Its number in its scope, if it was rendered.
    pub position: Option<usize>,
}

#[derive(Default)]
pub(super) struct Set {
    /// By kind.
    members: FxHashMap<String, Vec<Member>>,
}

fn is_policy_or_binding(identity: &Identity) -> bool {
    matches!(identity.kind(), POLICY | BINDING) && identity.group() == "admissionregistration.k8s.io"
}

pub(super) fn has_policies(scope: &dyn Scope) -> bool {
    scope.entries().iter().any(|entry| is_policy_or_binding(&entry.identity))
}

impl Set {
    pub fn given(objects: Vec<Object>) -> Self {
        let mut set = Self::default();
        objects.into_iter().for_each(|object| set.add(object, None));
        set
    }

    /// A scope's policies, bindings and namespaces, and whatever may be a parameter of those or of `given`.
    pub fn rendered(scope: &dyn Scope, given: &Self) -> Self {
        let mut set = Self::default();
        set.load(scope, |identity| is_policy_or_binding(identity) || identity.kind() == "Namespace");
        let policies = set.all(POLICY).chain(given.all(POLICY));
        let kinds = policies.filter_map(|policy| policy.object.root().dig(&["spec", "paramKind", "kind"])?.as_str());
        let kinds: FxHashSet<_> = kinds.filter(|kind| !set.members.contains_key(*kind)).map(str::to_owned).collect();
        set.load(scope, |identity| kinds.contains(identity.kind()));
        set
    }

    fn load(&mut self, scope: &dyn Scope, is_wanted: impl Fn(&Identity) -> bool) {
        for (position, _) in scope.entries().iter().enumerate().filter(|(_, entry)| is_wanted(&entry.identity)) {
            scope.load(position).into_iter().for_each(|object| self.add(object, Some(position)));
        }
    }

    fn add(&mut self, object: Object, position: Option<usize>) {
        self.members.entry(object.kind().into()).or_default().push(Member { object, position });
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn all(&self, kind: &str) -> impl Iterator<Item = &Member> + use<'_> {
        self.members.get(kind).into_iter().flatten()
    }

    pub fn named(&self, kind: &str, name: &str) -> Option<&Object> {
        self.all(kind).map(|member| &member.object).find(|object| object.name() == name)
    }
}
