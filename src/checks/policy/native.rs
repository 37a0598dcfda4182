//! Kubernetes' own ValidatingAdmissionPolicy, with its bindings.

use std::rc::Rc;

use super::engine::matching::{self, listed};
use super::engine::{Match, Member, Parameters, Policy, Request, Resource, Sets, Validations, Verdict, set};
use crate::checks::lookup::Selectors;
use crate::kubernetes::defaults::NAME_LABEL;
use crate::kubernetes::selector;
use crate::text::budget::Budget;
use crate::text::yaml::Node;

struct Native<'a> {
    constraints: Node<'a>,
    /// The `spec` of each binding that denies or warns.
    bindings: Vec<Node<'a>>,
    by_object: Selectors,
    by_namespace: Selectors,
    /// No binding asks more of a namespace than its name.
    needs_only_names: bool,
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
    let selectors = |key| bindings.iter().map(move |binding| binding.dig(&["matchResources", key]));
    Some(Box::new(Native {
        by_object: Selectors::new(selectors("objectSelector")),
        by_namespace: Selectors::new(selectors("namespaceSelector")),
        needs_only_names: selectors("namespaceSelector")
            .flatten()
            .flat_map(selector::keys)
            .all(|key| key == NAME_LABEL),
        constraints: spec.get("matchConstraints").filter(|constraints| constraints.is_map())?,
        bindings,
        parameters: Parameters::of(spec, sets),
        validations: Validations::of(spec, &member.object, &str::to_owned),
    }))
}

impl<'a> Native<'a> {
    /// At least those that match.
    fn bindings_for(&self, request: &Request<'_>) -> impl Iterator<Item = Node<'a>> {
        let mut groups = self.by_object.for_labels(selector::pairs(request.labels()));
        let (name, namespace) = (request.resource.namespace_or_self(), request.namespace_or_self());
        let has_namespace = request.resource.is_namespaced || request.resource.is_namespace();
        if has_namespace && (namespace.is_some() || (self.needs_only_names && !name.is_empty())) {
            let mut labels = matching::pairs(namespace.and_then(|it| it.root().dig(&["metadata", "labels"])));
            labels.push((NAME_LABEL, name));
            let count = |groups: &Vec<&[usize]>| groups.iter().map(|group| group.len()).sum::<usize>();
            groups = std::cmp::min_by_key(groups, self.by_namespace.for_labels(labels), count);
        }
        let mut positions = groups.concat();
        positions.sort_unstable();
        positions.into_iter().map(|position| self.bindings[position])
    }
}

impl Policy for Native<'_> {
    fn concerns(&self, resource: &Resource<'_>) -> bool {
        matching::by_rules(self.constraints, resource) != Match::No
    }

    fn judge(&self, request: &Request<'_>, budget: &Rc<Budget>) -> Verdict {
        let mut verdict = Verdict::default();
        for binding in self.bindings_for(request) {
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
        verdict.unknown.dedup();
        verdict
    }
}
