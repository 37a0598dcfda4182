//! Kubernetes' own ValidatingAdmissionPolicy, with its bindings.

use std::rc::Rc;

use super::engine::matching::{self, listed};
use super::engine::{Match, Member, Parameters, Policy, Request, Resource, Sets, Validations, Verdict, set};
use crate::text::budget::Budget;
use crate::text::yaml::Node;

struct Native<'a> {
    constraints: Node<'a>,
    /// The `spec` of each binding that denies or warns.
    bindings: Vec<Node<'a>>,
    parameters: Parameters<'a>,
    validations: Validations<'a>,
}

pub fn compile<'a>(member: &'a Member, sets: Sets<'a, '_>) -> Option<Box<dyn Policy + 'a>> {
    let spec = member.spec()?;
    let is_binding = |binding: &Node<'_>| {
        binding.str_at("policyName") == member.object.name()
            && listed(*binding, "validationActions").any(|action| matches!(action, "Deny" | "Warn"))
    };
    let all = sets.all(set::NATIVE, "ValidatingAdmissionPolicyBinding");
    let bindings: Vec<_> = all.filter_map(Member::spec).filter(is_binding).collect();
    if bindings.is_empty() {
        return None;
    }
    Some(Box::new(Native {
        constraints: spec.get("matchConstraints").filter(|constraints| constraints.is_map())?,
        bindings,
        parameters: Parameters::of(spec, sets),
        validations: Validations::of(spec, &member.object, &str::to_owned),
    }))
}

impl Policy for Native<'_> {
    fn concerns(&self, resource: &Resource<'_>) -> bool {
        matching::by_rules(self.constraints, resource) != Match::No
    }

    fn judge(&self, request: &Request<'_>, budget: &Rc<Budget>) -> Verdict {
        let mut verdict = Verdict::default();
        for &binding in &self.bindings {
            let matched = matching::of([self.constraints].into_iter().chain(binding.get("matchResources")), request);
            if let Some(reason) = matched.obstacle() {
                verdict.unknown.push(reason.into());
            } else if matched != Match::No {
                let reference = binding.get("paramRef");
                let part =
                    self.parameters.evaluate(&self.validations, reference, request, &request.variables(), budget);
                verdict.add(part, matched, listed(binding, "validationActions").all(|action| action != "Deny"));
            }
        }
        verdict
    }
}
