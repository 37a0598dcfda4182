//! The policies of every engine against the objects of a scope, evaluated as for the creation of each object.

mod admit;
mod blame;
mod mutators;
mod rules;

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::engine::set::{self, Set};
use super::engine::{Inventory, Member, Request, Resource, Sets};
use super::{gatekeeper, kyverno, native, unevaluated};
use crate::checks::cluster::Cluster;
use crate::checks::links::Kind;
use crate::checks::lookup::ByNamespace;
use crate::checks::{Scope, Verdict, Verdicts};
use crate::common::config::Settings;
use crate::common::model::{Fatal, Identity, Object, ObjectId, ScopeKey};
use crate::kubernetes::schema::catalog::files::{self, Broken};
use crate::kubernetes::{pod, workload};
use admit::Compiled;
pub use mutators::{Mutators, is_mutator};
pub use rules::RULES;

/// The policies that reach beyond the scope that they are in.
pub struct Policies {
    /// From `--policies`: they hold everywhere.
    given: Set,
    /// Rendered by targets of which it is not known what else their cluster holds.
    elsewhere: Vec<(ScopeKey, Set)>,
}

impl Policies {
    pub fn new(settings: &Settings) -> Result<Self, Fatal> {
        let mut objects = Vec::new();
        for place in &settings.policies {
            // A file may hold only parameters or namespaces, for the policies of another.
            let read = files::read(place, None, Broken::Refused, &settings.files);
            objects.extend(read.map_err(|reason| Fatal(format!("cannot use --policies {reason}")))?);
        }
        let given = Set::given(objects);
        let is_policy =
            |object: &Object| set::is_of_policy(&object.identity()) || unevaluated::gap_of(object).is_some();
        if !settings.policies.is_empty() && !given.objects().any(is_policy) {
            let kinds = "ValidatingAdmissionPolicy, and no policy of Kyverno or Gatekeeper";
            return Err(Fatal(format!("--policies names no {kinds}")));
        }
        Ok(Self { given, elsewhere: Vec::new() })
    }

    pub fn given(&self) -> &Set {
        &self.given
    }

    /// Notes a scope's policies for the other scopes.
    pub fn learn(&mut self, scope: &Scope<'_>) {
        if set::has_policies(scope) && !scope.is_cluster() {
            self.elsewhere.push((scope.key.clone(), Set::rendered(scope, &[&self.given])));
        }
    }

    pub fn foreign(&self) -> Foreign<'_> {
        let sets: Vec<_> = self.elsewhere.iter().map(|(_, set)| set).collect();
        let mut policies = Vec::new();
        for (key, set) in &self.elsewhere {
            policies.push((key, compile(Sets { near: &[set], far: &sets }, false)));
        }
        Foreign { sets, policies }
    }
}

/// The policies of [`Policies::learn`], compiled once for all scopes.
pub struct Foreign<'a> {
    sets: Vec<&'a Set>,
    policies: Vec<(&'a ScopeKey, Vec<Compiled<'a>>)>,
}

/// A cluster can hold only one policy with this key.
fn key_of(member: &Member) -> [&str; 3] {
    let is_namespaced = matches!(member.object.kind(), "Policy" | "NamespacedValidatingPolicy");
    [member.object.kind(), if is_namespaced { &member.namespace } else { "" }, member.object.name()]
}

/// The policies that deny or warn. Of two with one name, the first counts.
fn compile<'a>(sets: Sets<'a, '_>, is_deployed_here: bool) -> Vec<Compiled<'a>> {
    let mut seen = FxHashSet::default();
    let mut policies = Vec::new();
    for member in sets.near.iter().flat_map(|&set| set.members()).filter(|&member| seen.insert(key_of(member))) {
        let policy = match (member.object.group(), member.object.kind()) {
            (set::NATIVE, "ValidatingAdmissionPolicy") => native::compile(member, sets),
            (set::KYVERNO, "ClusterPolicy" | "Policy") => kyverno::cluster_policy::compile(member, sets),
            (set::KYVERNO_CEL, "ValidatingPolicy" | "NamespacedValidatingPolicy") => {
                kyverno::validating_policy::compile(member, sets)
            }
            (set::CONSTRAINTS, _) => gatekeeper::compile(member, sets),
            _ => None,
        };
        policies.extend(policy.map(|policy| Compiled { member, policy, is_deployed_here }));
    }
    policies
}

pub fn check(cluster: &Cluster<'_>, extra: &Policies, foreign: &Foreign<'_>, mutators: &Mutators<'_>) -> Verdicts {
    let scope = cluster.index.scope;
    let recorded = cluster.recorded.map(|recorded| recorded.scope);
    let has_foreign = !scope.is_cluster() && foreign.policies.iter().any(|(_, policies)| !policies.is_empty());
    if extra.given.is_empty() && !has_foreign && ![scope].into_iter().chain(recorded).any(set::has_policies) {
        return Vec::new();
    }
    let recorded = recorded.map(Set::recorded).unwrap_or_default();
    let own = Set::rendered(scope, &[&extra.given, &recorded]);
    let sets = Sets { near: &[&own, &extra.given, &recorded], far: &foreign.sets };
    let own_policies = compile(sets, true);
    let mut policies = Vec::from_iter(&own_policies);
    if has_foreign {
        let mut seen: FxHashSet<_> = sets.near.iter().flat_map(|set| set.members()).map(key_of).collect();
        let others = foreign.policies.iter().filter(|(key, _)| *key != scope.key).flat_map(|(_, others)| others);
        policies.extend(others.filter(|other| seen.insert(key_of(other.member))));
    }
    let mut gaps: Vec<_> = extra.given.objects().filter_map(unevaluated::gap_of).collect();
    gaps.sort();
    let mut verdicts: Verdicts = gaps.into_iter().map(|gap| (scope.ids[0], gap.into())).collect();
    if !policies.is_empty() {
        let mut namespaces = FxHashMap::default();
        for member in sets.all("", "Namespace") {
            namespaces.entry(member.object.name()).or_insert(&member.object);
        }
        let inventory = Inventory { scope, given: &extra.given, for_rego: OnceLock::new() };
        let by_namespace = ByNamespace::new(policies.iter().map(|it| it.policy.namespaces()));
        let admission = Admission { cluster, policies: &policies, by_namespace, namespaces, inventory, mutators };
        verdicts.par_extend(scope.ids.par_iter().filter_map(|&id| admission.review(id)));
    }
    verdicts
}

struct Admission<'a> {
    cluster: &'a Cluster<'a>,
    policies: &'a [&'a Compiled<'a>],
    by_namespace: ByNamespace,
    namespaces: FxHashMap<&'a str, &'a Object>,
    inventory: Inventory<'a>,
    mutators: &'a Mutators<'a>,
}

impl Admission<'_> {
    /// Puts an object before the policies, and then a pod that it would make.
    fn review(&self, id: ObjectId) -> Option<(ObjectId, Verdict)> {
        let (cluster, store) = (self.cluster, self.cluster.store);
        let written = &store[id].identity;
        let namespace = if cluster.is_placed(id) { store.namespace(id).unwrap_or_default() } else { "" };
        let identity = Identity::new([written.api_version(), written.kind(), namespace, written.name()]);
        let definitions =
            cluster.surroundings.catalog.definitions(written.group(), written.kind(), store.around(id).target);
        let resource = Resource::new(&identity, definitions.first().map(|(_, definition)| *definition));
        let pod_identity = Identity::new(["v1", "Pod", namespace, ""]);
        let pod_resource = Resource::new(&pod_identity, None);
        let has_pods =
            is_rollout(written) || (written.kind() != "Pod" && pod::is_workload(written.group(), written.kind()));

        let positions = self.by_namespace.get(resource.namespace_or_self());
        let all = || positions.iter().map(|&position| self.policies[position]);
        let of_object: Vec<_> = all().filter(|it| it.policy.concerns(&resource)).collect();
        // One sample policy among a repository's examples would otherwise speak of every workload in it.
        let judges_pods = |it: &&Compiled<'_>| {
            has_pods && it.is_deployed_here && it.policy.concerns(&pod_resource) && !it.policy.covers_pods_of(&resource)
        };
        let mut of_pod: Vec<_> = all().filter(judges_pods).collect();
        if of_object.is_empty() && of_pod.is_empty() {
            return None;
        }
        let holder = self.namespaces.get(resource.namespace()).copied();
        store.inspect(id, |root| {
            if !of_object.is_empty() {
                // A LimitRange fills in a Pod before the policies see it.
                let ranges = if written.kind() == "Pod" { cluster.all_of(id, Kind::LimitRange) } else { [].into() };
                let limited = if ranges.is_empty() { None } else { cluster.pod_of(id, root.object(), &ranges) };
                let object =
                    limited.as_ref().filter(|(_, has_defaults)| *has_defaults).map_or(root.object(), |it| &it.0);
                let request = Request::new(root, object, &resource, &definitions, holder, &self.inventory);
                for policy in of_object {
                    // What a policy says of a workload, it would say again of the pods.
                    if !policy.admit(&request, self.mutators) {
                        of_pod.retain(|other| !std::ptr::eq(*other, policy));
                    }
                }
            }
            if !of_pod.is_empty()
                && let Some(template) = workload::pod_of(root.object())
                && let Some(pod) = self.pod_of(id, root.object())
            {
                let request = Request::new(root.to(template), &pod, &pod_resource, &[], holder, &self.inventory);
                for policy in of_pod {
                    policy.admit(&request, self.mutators);
                }
            }
        })
    }

    fn pod_of(&self, id: ObjectId, workload: &Object) -> Option<Object> {
        let mut deployment = None;
        if is_rollout(&workload.identity()) {
            let mut json = workload.root().to_json();
            (json["apiVersion"], json["kind"]) = ("apps/v1".into(), "Deployment".into());
            deployment = Object::from_json(&json);
        }
        let ranges = self.cluster.all_of(id, Kind::LimitRange);
        Some(self.cluster.pod_of(id, deployment.as_ref().unwrap_or(workload), &ranges)?.0)
    }
}

/// Argo Rollouts makes pods from the template through ReplicaSets, as a Deployment does.
fn is_rollout(identity: &Identity) -> bool {
    (identity.group(), identity.kind()) == ("argoproj.io", "Rollout")
}
