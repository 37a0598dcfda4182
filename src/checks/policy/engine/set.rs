//! Policies, with the objects that they read besides the one under admission.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::checks::{Scope, links};
use crate::common::model::{Identity, Object, ObjectId, Unknown, has_mark};
use crate::text::yaml::Node;

pub const NATIVE: &str = "admissionregistration.k8s.io";
pub const KYVERNO: &str = "kyverno.io";
pub const KYVERNO_CEL: &str = "policies.kyverno.io";
pub const TEMPLATES: &str = "templates.gatekeeper.sh";
pub const CONSTRAINTS: &str = "constraints.gatekeeper.sh";

/// The name of the ConfigMap with Kyverno's own settings.
pub const KYVERNO_SETTINGS: &str = "kyverno";

/// Where a policy names the kind of its parameters.
const PARAMETER_KINDS: [&str; 2] = ["spec.paramKind.kind", "spec.rules[].validate.cel.paramKind.kind"];
/// Where a policy names a ConfigMap that it reads.
const CONFIG_MAPS: [&str; 2] =
    ["spec.rules[].context[].configMap.name", "spec.rules[].validate.foreach[].context[].configMap.name"];

/// Whether an object is a policy that kubevet evaluates, or says where and how such a policy applies.
pub fn is_of_policy(identity: &Identity) -> bool {
    let kind = identity.kind();
    match identity.group() {
        NATIVE => matches!(kind, "ValidatingAdmissionPolicy" | "ValidatingAdmissionPolicyBinding"),
        KYVERNO => matches!(kind, "ClusterPolicy" | "Policy" | "PolicyException"),
        KYVERNO_CEL => matches!(kind, "ValidatingPolicy" | "NamespacedValidatingPolicy" | "PolicyException"),
        TEMPLATES | CONSTRAINTS | "config.gatekeeper.sh" | "expansion.gatekeeper.sh" => true,
        _ => false,
    }
}

/// The Deployment that admits objects. Its flags say whether exceptions count.
pub fn is_kyverno_controller(identity: &Identity) -> bool {
    identity.kind() == "Deployment" && identity.name().ends_with("kyverno-admission-controller")
}

pub fn has_policies(scope: &Scope<'_>) -> bool {
    scope.ids.iter().any(|&id| is_of_policy(&scope.store[id].identity))
}

pub struct Member {
    pub object: Object,
    /// `None` if it comes from `--policies`.
    pub id: Option<ObjectId>,
    /// Where it is applied, which the object itself need not say. Empty if that is not known.
    pub namespace: String,
    /// The cluster may get it with other content: it is a fragment, or holds a value that is not known.
    pub may_differ: bool,
    /// The marks of the unknown values that it holds.
    pub marks: Vec<String>,
}

impl Member {
    pub fn spec(&self) -> Option<Node<'_>> {
        self.object.root().get("spec")
    }
}

#[derive(Default)]
pub struct Set {
    /// By kind.
    members: BTreeMap<String, Vec<Member>>,
}

impl Set {
    pub fn given(objects: Vec<Object>) -> Self {
        let mut set = Self::default();
        for object in objects {
            set.add(Member {
                namespace: object.namespace().into(),
                object,
                id: None,
                may_differ: false,
                marks: Vec::new(),
            });
        }
        set
    }

    /// A cluster file has no values, so none of its objects can serve as a parameter.
    pub fn recorded(file: &Scope<'_>) -> Self {
        let mut set = Self::default();
        set.load(file, |identity| is_of_policy(identity) || identity.kind() == "Namespace");
        set
    }

    /// A scope's policies and namespaces, and whatever those policies or the ones in `others` may read.
    pub fn rendered(scope: &Scope<'_>, others: &[&Self]) -> Self {
        let mut set = Self::recorded(scope);
        let named_at = |paths: [&str; 2]| -> FxHashSet<String> {
            let policies = set.objects().chain(others.iter().flat_map(|other| other.objects()));
            let names = policies.flat_map(|policy| paths.map(|path| links::follow(policy.root(), path))).flatten();
            names.map(|name| name.spelling().to_owned()).collect()
        };
        let (mut kinds, config_maps) = (named_at(PARAMETER_KINDS), named_at(CONFIG_MAPS));
        kinds.retain(|kind| !set.members.contains_key(kind));
        set.load(scope, |it| {
            kinds.contains(it.kind())
                || is_kyverno_controller(it)
                || it.kind() == "ConfigMap" && (it.name() == KYVERNO_SETTINGS || config_maps.contains(it.name()))
        });
        set
    }

    fn load(&mut self, scope: &Scope<'_>, is_wanted: impl Fn(&Identity) -> bool) {
        for &id in &scope.ids {
            if is_wanted(&scope.store[id].identity)
                && let Some(object) = scope.store.load(id)
            {
                let namespace = scope.store.namespace(id).unwrap_or_default().into();
                let doubts = &scope.store.around(id).render.doubts;
                let mut marks: Vec<_> = doubts.iter().filter_map(|doubt| doubt.unknown.mark()).collect();
                let text = if marks.is_empty() { String::new() } else { object.root().to_json().to_string() };
                marks.retain(|mark| has_mark(&text, mark));
                let may_differ = !marks.is_empty() || doubts.has(&Unknown::Values) || doubts.may_add();
                self.add(Member { object, id: Some(id), namespace, may_differ, marks });
            }
        }
    }

    fn add(&mut self, member: Member) {
        self.members.entry(member.object.kind().into()).or_default().push(member);
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values().flatten()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.members().map(|member| &member.object)
    }
}

/// The sets that are in one cluster, and those that may be. An earlier set counts before a later one.
#[derive(Clone, Copy)]
pub struct Sets<'a, 's> {
    pub near: &'s [&'a Set],
    pub far: &'s [&'a Set],
}

impl<'a, 's> Sets<'a, 's> {
    pub fn of_kind(self, kind: &'s str) -> impl Iterator<Item = &'a Member> + use<'a, 's> {
        self.near.iter().flat_map(move |&set| set.members.get(kind).into_iter().flatten())
    }

    pub fn all(self, group: &'s str, kind: &'s str) -> impl Iterator<Item = &'a Member> + use<'a, 's> {
        self.of_kind(kind).filter(move |member| member.object.group() == group)
    }

    pub fn with_far(self) -> [Self; 2] {
        [self, Self { near: self.far, far: &[] }]
    }
}
