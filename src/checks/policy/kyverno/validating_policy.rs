//! ValidatingPolicy: a ValidatingAdmissionPolicy that is its own binding, with exceptions and rules for workloads.

use std::rc::Rc;

use super::autogen::{WORKLOADS, Workloads};
use super::installation::{self, Installation};
use crate::checks::policy::engine::matching::{self, listed};
use crate::checks::policy::engine::{Match, Member, Policy, Request, Resource, Sets, Validations, Verdict, set};
use crate::kubernetes::schema::cel::Value;
use crate::text::budget::Budget;
use crate::text::yaml::Node;

struct ValidatingPolicy<'a> {
    member: &'a Member,
    spec: Node<'a>,
    constraints: Node<'a>,
    only_warns: bool,
    validations: Validations<'a>,
    derived: Vec<(&'static Workloads, Validations<'a>)>,
    /// The `spec` and the conditions of each exception to it.
    exceptions: Vec<(Node<'a>, Validations<'a>)>,
    installation: Installation<'a>,
}

pub fn compile<'a>(member: &'a Member, sets: Sets<'a, '_>) -> Option<Box<dyn Policy + 'a>> {
    let (policy, spec) = (&member.object, member.spec()?);
    let constraints = spec.get("matchConstraints").filter(|constraints| constraints.is_map())?;
    let actions: Vec<_> = listed(spec, "validationActions").collect();
    let denies = actions.is_empty() || actions.contains(&"Deny");
    if !is_for_admission(spec) || !(denies || actions.contains(&"Warn")) {
        return None;
    }
    let validations =
        |rewrite: &dyn Fn(&str) -> String| Validations::of(spec, policy, rewrite).stopping_at_first_denial();
    let mut derived = Vec::new();
    if is_only_for_pods(constraints) {
        derived.extend(WORKLOADS.iter().map(|workloads| (workloads, validations(&|it| derive(it, workloads)))));
    }
    let mut exceptions = Vec::new();
    for exception in installation::exceptions(set::KYVERNO_CEL, sets) {
        let is_this = |it: Node<'_>| it.str_at("name") == policy.name() && it.str_at("kind") == policy.kind();
        if let Some(spec) = exception.spec().filter(|spec| spec.items_at("policyRefs").any(is_this)) {
            exceptions.push((spec, Validations::of(spec, &exception.object, &str::to_owned)));
        }
    }
    Some(Box::new(ValidatingPolicy {
        member,
        spec,
        constraints,
        only_warns: !denies,
        validations: validations(&str::to_owned),
        derived,
        exceptions,
        installation: Installation::of(sets),
    }))
}

fn is_for_admission(spec: Node<'_>) -> bool {
    spec.get("evaluation").is_none_or(|it| {
        it.str_at("mode") != "JSON" && it.dig(&["admission", "enabled"]).and_then(Node::as_bool) != Some(false)
    })
}

/// Kyverno derives policies for workloads from one that matches the creation of all pods, and nothing else.
fn is_only_for_pods(constraints: Node<'_>) -> bool {
    let is_for_pods = |rule: Node<'_>| {
        listed(rule, "apiGroups").eq([""])
            && listed(rule, "apiVersions").eq(["v1"])
            && listed(rule, "resources").eq(["pods"])
            && listed(rule, "resourceNames").next().is_none()
            && listed(rule, "operations").any(|operation| matches!(operation, "*" | "CREATE"))
    };
    let is_narrowed = constraints.items_at("excludeResourceRules").count() > 0
        || constraints.get("objectSelector").is_some_and(|it| it.entries().any(|(_, terms)| terms.len() > 0));
    !is_narrowed && constraints.items_at("resourceRules").map(is_for_pods).eq([true])
}

/// Only the namespace is still read from the workload.
fn derive(expression: &str, workloads: &Workloads) -> String {
    let of_template = format!("bject.{}.metadata.namespace", workloads.template);
    workloads.derive(expression, "").replace(&of_template, "bject.metadata.namespace")
}

impl<'a> ValidatingPolicy<'a> {
    fn derived_for(&self, resource: &Resource<'_>) -> Option<&Validations<'a>> {
        let chosen = self.spec.dig(&["autogen", "podControllers", "controllers"]).filter(|it| it.is_list());
        let is_chosen = chosen.is_none_or(|chosen| chosen.items().any(|it| it.spelling() == resource.plural));
        let (_, validations) = self.derived.iter().find(|(workloads, _)| workloads.has(resource))?;
        (is_chosen && matches!(resource.identity.api_version(), "apps/v1" | "batch/v1")).then_some(validations)
    }
}

impl Policy for ValidatingPolicy<'_> {
    fn namespaces(&self) -> Vec<&str> {
        let is_limited = self.member.object.kind() == "NamespacedValidatingPolicy" && !self.member.namespace.is_empty();
        if is_limited { vec![&self.member.namespace] } else { Vec::new() }
    }

    fn concerns(&self, resource: &Resource<'_>) -> bool {
        let is_in_reach = self.member.object.kind() == "ValidatingPolicy"
            || (resource.is_namespaced && resource.namespace() == self.member.namespace);
        is_in_reach && (self.covers_pods_of(resource) || matching::by_rules(self.constraints, resource) != Match::No)
    }

    fn covers_pods_of(&self, workload: &Resource<'_>) -> bool {
        self.derived_for(workload).is_some()
    }

    fn judge(&self, request: &Request<'_>, budget: &Rc<Budget>) -> Verdict {
        let (validations, matched) = match self.derived_for(request.resource) {
            Some(derived) => {
                (derived, matching::by_selectors(self.constraints, request.resource, None, request.namespace))
            }
            None => (&self.validations, matching::of([self.constraints].into_iter(), request)),
        };
        if let Some(reason) = matched.obstacle() {
            return Verdict::unknown(reason);
        }
        let mut verdict = Verdict::default();
        let matched = matched.min(self.installation.reaches(request));
        if matched == Match::No {
            return verdict;
        }
        let mut globals = request.variables();
        let (mut images, mut values) = (Vec::new(), Vec::new());
        for (spec, conditions) in &self.exceptions {
            match conditions.conditions_hold(&globals, budget) {
                Some(true) => {}
                Some(false) => continue,
                None => return Verdict::unknown("a condition of an exception to it has no result"),
            }
            // An exception that allows no particular value lifts the whole policy.
            if listed(*spec, "images").chain(listed(*spec, "allowedValues")).next().is_none() {
                return verdict;
            }
            images.extend(listed(*spec, "images").map(Value::from));
            values.extend(listed(*spec, "allowedValues").map(Value::from));
        }
        let allowed = Value::map([("allowedImages", Value::list(images)), ("allowedValues", Value::list(values))]);
        globals.extend([("exceptions", allowed), ("params", Value::Null)]);
        verdict.add(
            validations.evaluate(globals, Value::map([]), request.may_quote(), budget),
            matched,
            self.only_warns,
        );
        verdict
    }
}
