//! ValidatingAdmissionPolicies and their bindings, evaluated as for the creation of each object.

mod matching;
mod policy;
mod request;
mod set;

use std::iter;

use crate::checks::{Cursor, Scope, Verdicts, custom};
use crate::config::Settings;
use crate::model::{Fatal, Fault, Gap, Rule, ScopeKey, Severity};
use crate::schema::catalog::Catalog;
use crate::schema::catalog::files::{self, Broken};
use crate::schema::cel::{self, Value};
use matching::{Match, Resource};
use policy::{Denial, Policy};
use request::Request;
use set::{BINDING, POLICY, Set};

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
    summary: "A ValidatingAdmissionPolicy denies the object.",
    explanation: "A policy that is bound in the same deployment, or given with `--policies`, denies the creation of \
        the object. It is a warning where the binding only warns, where the policy comes from an unrelated \
        target, or where the verdict rests on something that was not rendered, such as a namespace's labels.",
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
            let read = files::read(place, None, Broken::Refused);
            objects.extend(read.map_err(|reason| Fatal(format!("cannot use --policies {reason}")))?);
        }
        let given = Set::given(objects);
        if !settings.policies.is_empty() && given.all(POLICY).chain(given.all(BINDING)).next().is_none() {
            return Err(Fatal(format!("--policies names no {POLICY}")));
        }
        Ok(Self { given, elsewhere: Vec::new() })
    }

    /// Notes a scope's policies for the other scopes.
    pub fn learn(&mut self, scope: &Scope<'_>) {
        if set::has_policies(scope) && !is_cluster(scope) {
            self.elsewhere.push((scope.key.clone(), Set::rendered(scope, &self.given)));
        }
    }
}

fn is_cluster(scope: &Scope<'_>) -> bool {
    matches!(scope.key, ScopeKey::Cluster(_))
}

pub fn check(scope: &Scope<'_>, extra: &Policies, catalog: &Catalog) -> Verdicts {
    if extra.given.is_empty() && extra.elsewhere.is_empty() && !set::has_policies(scope) {
        return Vec::new();
    }
    let own = Set::rendered(scope, &extra.given);
    let near = [&own, &extra.given];
    let mut policies = Policy::all_in(&near, true);
    for (_, set) in extra.elsewhere.iter().filter(|(key, _)| key != scope.key && !is_cluster(scope)) {
        let mut foreign = Policy::all_in(&[set], false);
        foreign.retain(|policy| policies.iter().all(|known| known.name() != policy.name()));
        policies.extend(foreign);
    }
    let mut verdicts = Vec::new();
    for &id in &scope.ids {
        let identity = &scope.store[id].identity;
        let definitions = catalog.definitions(identity.group(), identity.kind(), scope.store.around(id).target);
        let resource = Resource::new(identity, definitions.first().map(|(_, definition)| *definition));
        let concerned: Vec<_> = policies.iter().filter(|policy| policy.concerns(&resource)).collect();
        if !concerned.is_empty() {
            verdicts.extend(scope.store.inspect(id, |root| {
                let namespace = near.iter().find_map(|set| set.named("Namespace", resource.namespace()));
                let request = Request::new(root.object(), &resource, &definitions, namespace, root.context().settings);
                for policy in concerned {
                    admit(root, policy, &request);
                }
            }));
        }
    }
    verdicts
}

fn admit(root: Cursor<'_>, policy: &Policy<'_>, request: &Request<'_>) {
    let unchecked = |reason: &str| {
        let reason = format!("the policy {} was not evaluated: {reason}", policy.name());
        root.unchecked(Gap::new(reason, "add what it needs with --policies, or check with a server-side dry run"));
    };
    let mut faults: Vec<Fault> = Vec::new();
    let budget = cel::budget(root.object().root().written().len());
    for binding in &policy.bindings {
        let selection = matching::of([policy.constraints(), binding.constraints()].into_iter().flatten(), request);
        let doubt = match selection {
            Match::No => continue,
            Match::OtherVersion => return unchecked("it reads another version of the kind"),
            Match::IfNamespaceIsSelected => Some("if it selects the namespace, whose labels were not rendered"),
            Match::Yes if !policy.is_deployed_here => Some("if it is deployed to the same cluster"),
            Match::Yes if root.context().render.completeness.is_fragment || custom::is_unfinished(root) => {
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
            for denial in verdict.denials {
                let doubt = doubt
                    .or((denial.is_failure && !request.has_defaults).then_some("unless the server fills the field in"));
                let fault = fault(policy, denial, binding.denies(), doubt);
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

fn fault(policy: &Policy<'_>, denial: Denial<'_>, is_enforced: bool, doubt: Option<&str>) -> Fault {
    let name = policy.name();
    let consequence = match (is_enforced, doubt) {
        (true, None) => "denies the object".into(),
        (true, Some(doubt)) => format!("denies the object {doubt}"),
        (false, _) => "warns of the object".into(),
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
