//! ValidatingAdmissionPolicies with their bindings, and Kyverno's ValidatingPolicies, evaluated as for the creation of each object.

mod kyverno;
mod matching;
mod mutators;
mod policy;
mod request;
mod set;

use std::iter;

use super::unevaluated;
use crate::checks::cluster::Cluster;
use crate::checks::links::Kind;
use crate::checks::{Cursor, Scope, Verdicts, custom};
use crate::common::config::Settings;
use crate::common::model::{Fatal, Fault, Gap, Identity, Object, Rule, ScopeKey, Severity};
use crate::kubernetes::pod;
use crate::kubernetes::schema::catalog::files::{self, Broken};
use crate::kubernetes::schema::cel::{self, Value};
use matching::{Match, Resource};
pub use mutators::{Mutators, is_mutator};
use policy::{Denial, Policy};
use request::Request;
use set::{POLICY, Set};

pub static RULES: &[&Rule] = &[&ADMISSION];

/// A policy, its binding, and then a ConfigMap with the given metadata.
macro_rules! example {
    ($metadata:literal) => {
        concat!(
            "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: require-team
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [\"\"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}
  validations:
    - expression: has(object.metadata.labels.team)
      message: every ConfigMap needs a team label
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: require-team
spec:
  policyName: require-team
  validationActions: [Deny]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels:
    ",
            $metadata,
            "\n"
        )
    };
}

static ADMISSION: Rule = Rule {
    id: "policy/admission",
    severity: Severity::Error,
    summary: "A ValidatingAdmissionPolicy, or a ValidatingPolicy of Kyverno, denies the object.",
    explanation: "A policy that is bound in the same deployment, or given with `--policies`, denies the creation of \
        the object. It is a warning where the binding only warns, where the policy comes from an unrelated \
        target, where a mutating policy or webhook may change the field, or where the verdict \
        rests on something that was not rendered, such as a namespace's labels.",
    failing: example!("app: shop"),
    passing: example!("team: payments"),
};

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
            |object: &Object| set::is_policy_or_binding(&object.identity()) || unevaluated::gap_of(object).is_some();
        if !settings.policies.is_empty() && !given.objects().any(is_policy) {
            return Err(Fatal(format!("--policies names no {POLICY}, and no policy of Kyverno")));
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
        Foreign(self.elsewhere.iter().map(|(key, set)| (key, Policy::all_in(&[set], false))).collect())
    }
}

/// The policies of [`Policies::learn`], compiled once for all scopes.
pub struct Foreign<'a>(Vec<(&'a ScopeKey, Vec<Policy<'a>>)>);

pub fn check(cluster: &Cluster<'_>, extra: &Policies, foreign: &Foreign<'_>, mutators: &Mutators<'_>) -> Verdicts {
    let (scope, store) = (cluster.index.scope, cluster.store);
    let recorded = cluster.recorded.map(|recorded| recorded.scope);
    if extra.given.is_empty()
        && extra.elsewhere.is_empty()
        && ![scope].into_iter().chain(recorded).any(set::has_policies)
    {
        return Vec::new();
    }
    let recorded = recorded.map(Set::recorded).unwrap_or_default();
    let own = Set::rendered(scope, &[&extra.given, &recorded]);
    let near = [&own, &extra.given, &recorded];
    let own_policies = Policy::all_in(&near, true);
    let mut policies = Vec::from_iter(&own_policies);
    for (_, others) in foreign.0.iter().filter(|(key, _)| *key != scope.key && !scope.is_cluster()) {
        let new: Vec<_> = others.iter().filter(|it| policies.iter().all(|known| !known.is(it.object()))).collect();
        policies.extend(new);
    }
    let concerned =
        |resource: &Resource<'_>| Vec::from_iter(policies.iter().copied().filter(|policy| policy.concerns(resource)));
    let namespace_of =
        |resource: &Resource<'_>| near.iter().find_map(|set| set.named("Namespace", resource.namespace()));
    let mut gaps: Vec<_> = extra.given.objects().filter_map(unevaluated::gap_of).collect();
    gaps.sort();
    let mut verdicts: Verdicts = gaps.into_iter().map(|gap| (scope.ids[0], gap.into())).collect();
    for &id in &scope.ids {
        let identity = &store[id].identity;
        let definitions =
            cluster.surroundings.catalog.definitions(identity.group(), identity.kind(), store.around(id).target);
        let resource = Resource::new(identity, definitions.first().map(|(_, definition)| *definition));
        let of_object = concerned(&resource);
        if !of_object.is_empty() {
            verdicts.extend(store.inspect(id, |root| {
                let request =
                    Request::new(root.object(), &resource, &definitions, namespace_of(&resource), cluster.settings);
                for policy in &of_object {
                    admit(root, policy, &request, mutators);
                }
            }));
        }
        if identity.kind() == "Pod" || !pod::is_workload(identity.group(), identity.kind()) {
            continue;
        }
        let identity = Identity::new(["v1", "Pod", store.namespace(id).unwrap_or_default(), ""]);
        let resource = Resource::new(&identity, None);
        let mut of_pod = concerned(&resource);
        // One sample policy among a repository's examples would otherwise speak of every workload in it.
        of_pod.retain(|policy| policy.is_deployed_here);
        of_pod.retain(|policy| !of_object.iter().any(|it| it.derived_for.is_some() && it.is(policy.object())));
        if !of_pod.is_empty() {
            verdicts.extend(store.inspect(id, |root| {
                let made = cluster.pod_of(id, root.object(), &cluster.all_of(id, Kind::LimitRange));
                let Some(((pod, _), template)) = made.zip(pod::template(root.object())) else { return };
                let request = Request::new(&pod, &resource, &[], namespace_of(&resource), cluster.settings);
                for policy in of_pod {
                    admit(root.to(template), policy, &request, mutators);
                }
            }));
        }
    }
    verdicts
}

/// `root` is the object of the request, or the template of the pod that the request is for.
fn admit(root: Cursor<'_>, policy: &Policy<'_>, request: &Request<'_>, mutators: &Mutators<'_>) {
    let unchecked = |reason: &str| {
        let reason = format!("the policy {} was not evaluated: {reason}", policy.name());
        root.unchecked(
            Gap::new(reason, "add what it needs with --policies, or check with a server-side dry run")
                .of(crate::common::model::Lack::Policy),
        );
    };
    let mut faults: Vec<Fault> = Vec::new();
    let budget = cel::budget(root.object().root().written().len());
    for binding in &policy.bindings {
        let doubt = match policy.selects(binding, request) {
            Match::No => continue,
            Match::OtherVersion => return unchecked("it reads another version of the kind"),
            Match::IfNamespaceIsSelected => Some("if it selects the namespace, whose labels were not rendered"),
            Match::Yes if !policy.is_deployed_here => Some("if it is deployed to the same cluster"),
            Match::Yes if root.context().render.doubts.may_add() || custom::is_unfinished(root) => {
                Some("unless what deploys it changes that")
            }
            Match::Yes => None,
        };
        let Some(parameters) = policy.parameters(binding, request) else {
            unchecked("its parameters were not rendered");
            continue;
        };
        for parameter in parameters {
            let json = parameter.map(|parameter| parameter.root().to_json());
            let mut variables = request.variables();
            variables.push(("params", json.as_ref().map_or(Value::Null, Value::from)));
            let is_secret = iter::once(root.object()).chain(parameter).any(|object| object.kind() == "Secret");
            let verdict = policy.evaluate(variables, !is_secret, &budget);
            faults.extend(verdict.over_budget);
            verdict.unknown.iter().for_each(|reason| unchecked(reason));
            if policy.is_of_kyverno()
                && !verdict.denials.is_empty()
                && kyverno::SPARED_NAMESPACES.contains(&request.resource.namespace())
            {
                let reason = format!(
                    "the policy {} denies an object in a namespace that Kyverno spares by default",
                    policy.name()
                );
                return root
                    .unchecked(Gap::new(reason, "leave that namespace out in the policy's `namespaceSelector`"));
            }
            for denial in verdict.denials {
                let is_of_pod = root.object().kind() != request.object.kind();
                let demand = policy.with_variables(denial.program);
                let mutation = mutators.doubt(root.object(), request.resource.namespace(), is_of_pod, &demand);
                let doubt = doubt
                    .or((denial.is_failure && !request.has_defaults).then_some("unless the server fills the field in"))
                    .or(mutation.as_deref());
                let subject = if is_of_pod { "its pods (FailedCreate)" } else { "the object" };
                let fault = fault(policy, denial, binding.denies(), subject, doubt);
                match faults.iter_mut().find(|known| known.message == fault.message) {
                    Some(known) if known.severity < fault.severity => *known = fault,
                    Some(_) => {}
                    None => faults.push(fault),
                }
            }
        }
    }
    for fault in faults {
        root.report(fault);
    }
}

fn fault(policy: &Policy<'_>, denial: Denial<'_>, is_enforced: bool, subject: &str, doubt: Option<&str>) -> Fault {
    let name = policy.name();
    let consequence = match (is_enforced, doubt) {
        (true, None) => format!("denies {subject}"),
        (true, Some(doubt)) => format!("denies {subject} {doubt}"),
        (false, _) => format!("warns of {}", subject.trim_end_matches(" (FailedCreate)")),
    };
    let severity = if is_enforced && doubt.is_none() { Severity::Error } else { Severity::Warning };
    let fault = Fault::new(&ADMISSION, format!("{name}: {}", denial.message))
        .help(format!("the policy {consequence}; it requires: {}", denial.program.summary()))
        .severity(severity)
        .at(denial.field);
    if policy.is_deployed_here && policy.id.is_some() {
        fault.related("the policy", policy.id, denial.written)
    } else {
        fault
    }
}
