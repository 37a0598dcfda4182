//! One policy with its bindings, and the evaluation of its expressions.

use std::borrow::Cow;
use std::sync::Arc;

use super::kyverno;
use super::matching::{self, Match, Resource};
use super::request::Request;
use super::set::{BINDING, Member, POLICY, Set};
use crate::checks::custom;
use crate::common::model::{Fault, Object, ObjectId};
use crate::kubernetes::schema::cel::{Error, Program, Value};
use crate::kubernetes::selector;
use crate::text::budget::Budget;
use crate::text::path::{FieldPath, Step};
use crate::text::yaml::Node;

pub(super) struct Policy<'a> {
    object: &'a Object,
    pub id: Option<ObjectId>,
    pub is_deployed_here: bool,
    pub bindings: Vec<Binding<'a>>,
    /// The objects of its `paramKind`.
    candidates: Vec<&'a Object>,
    conditions: Vec<Expression<'a>>,
    variables: Vec<Expression<'a>>,
    validations: Vec<Expression<'a>>,
    /// The `spec` and the conditions of each of Kyverno's exceptions to it.
    exceptions: Vec<(Node<'a>, Vec<Expression<'a>>)>,
    /// The resources that it is for, if Kyverno has derived it from a policy for pods.
    pub derived_for: Option<Vec<&'static str>>,
}

/// The `spec` of a binding. A policy of Kyverno is its own.
pub(super) struct Binding<'a>(Node<'a>);

/// An entry of `matchConditions`, `variables` or `validations`.
struct Expression<'a> {
    entry: Node<'a>,
    program: Arc<Program>,
    message_program: Option<Arc<Program>>,
}

#[derive(Default)]
pub(super) struct Verdict<'a> {
    pub denials: Vec<Denial<'a>>,
    /// Why expressions could not be evaluated.
    pub unknown: Vec<Cow<'static, str>>,
    /// Says where the budget ran out.
    pub over_budget: Option<Fault>,
}

pub(super) struct Denial<'a> {
    pub message: String,
    pub program: &'a Program,
    /// The part of the object that the expression reads.
    pub field: FieldPath,
    /// Where the expression stands in the policy.
    pub written: FieldPath,
    /// It failed, which a `failurePolicy` of `Fail` takes as a denial.
    pub is_failure: bool,
}

impl<'a> Binding<'a> {
    pub fn constraints(&self) -> Option<Node<'a>> {
        self.0.get("matchResources")
    }

    fn has_action(&self, action: &str) -> bool {
        let mut listed = self.0.items_at("validationActions").map(Node::spelling).peekable();
        // Only Kyverno has a default.
        if listed.peek().is_none() {
            action == "Deny" && self.0.get("policyName").is_none()
        } else {
            listed.any(|it| it == action)
        }
    }

    pub fn denies(&self) -> bool {
        self.has_action("Deny")
    }
}

impl<'a> Policy<'a> {
    /// The policies that have a binding which denies or warns. Of two with one name, the first counts.
    pub fn all_in(sets: &[&'a Set], is_deployed_here: bool) -> Vec<Self> {
        let mut policies: Vec<Self> = Vec::new();
        for kind in [POLICY].into_iter().chain(kyverno::POLICIES) {
            for member in sets.iter().flat_map(|set| set.all(kind)) {
                let spec = member.object.root().get("spec").filter(|spec| kyverno::is_for_admission(*spec));
                let Some(spec) = spec.filter(|_| !policies.iter().any(|known| known.is(&member.object))) else {
                    continue;
                };
                policies.push(Self::new(member, sets, is_deployed_here, None));
                for (template, resources) in if kind == POLICY { Vec::new() } else { kyverno::derived_for(spec) } {
                    let derived = Self::new(member, sets, is_deployed_here, Some(template));
                    policies.push(Self { derived_for: Some(resources), ..derived });
                }
            }
        }
        policies.retain(|policy| !policy.bindings.is_empty() && policy.constraints().is_some());
        policies
    }

    /// `template` is the path of the pod template, for a derived policy.
    fn new(member: &'a Member, sets: &[&'a Set], is_deployed_here: bool, template: Option<&str>) -> Self {
        let object = &member.object;
        let all = |kind| sets.iter().flat_map(move |set| set.all(kind)).map(|member| &member.object);
        let spec_of = |object: &'a Object| object.root().get("spec");
        let mut bindings: Vec<_> = match object.kind() {
            POLICY => all(BINDING)
                .filter_map(spec_of)
                .filter(|it| it.str_at("policyName") == object.name())
                .map(Binding)
                .collect(),
            _ => Vec::from_iter(spec_of(object).map(Binding)),
        };
        bindings.retain(|binding| binding.denies() || binding.has_action("Warn"));
        let parameter_kind = object.root().dig(&["spec", "paramKind", "kind"]).and_then(Node::as_str);
        let own = |key| Expression::all_at(spec_of(object), key, template);
        let exceptions = all(kyverno::EXCEPTION).filter(|it| kyverno::is_exception_to(it, object)).filter_map(spec_of);
        Self {
            object,
            id: member.id,
            is_deployed_here,
            bindings,
            candidates: parameter_kind.into_iter().flat_map(all).collect(),
            conditions: own("matchConditions"),
            variables: own("variables"),
            validations: own("validations"),
            exceptions: exceptions
                .map(|spec| (spec, Expression::all_at(Some(spec), "matchConditions", None)))
                .collect(),
            derived_for: None,
        }
    }

    /// Whether a cluster could hold only one of the two.
    pub fn is(&self, other: &Object) -> bool {
        let own = self.object;
        (own.kind(), own.name()) == (other.kind(), other.name())
            && (own.kind() != kyverno::POLICIES[1] || own.namespace() == other.namespace())
    }

    pub fn object(&self) -> &'a Object {
        self.object
    }

    pub fn is_of_kyverno(&self) -> bool {
        self.object.kind() != POLICY
    }

    /// The text of an expression, with that of the variables if it reads any.
    pub fn with_variables(&self, program: &Program) -> String {
        let variables =
            self.variables.iter().map(|it| it.program.source()).filter(|_| program.source().contains("variables"));
        Vec::from_iter(variables.chain([program.source()])).join(" ")
    }

    pub fn name(&self) -> &'a str {
        self.object.name()
    }

    fn spec(&self, key: &str) -> Option<Node<'a>> {
        self.object.root().dig(&["spec", key]).filter(|value| !value.is_null())
    }

    pub fn constraints(&self) -> Option<Node<'a>> {
        self.spec("matchConstraints")
    }

    /// Whether the object is worth loading.
    pub fn concerns(&self, resource: &Resource<'_>) -> bool {
        if self.is_of_kyverno() && !kyverno::reaches(self.object, resource) {
            return false;
        }
        let Some(constraints) = self.constraints() else { return false };
        let Some(resources) = &self.derived_for else { return matching::by_rules(constraints, resource) != Match::No };
        let mut operations = constraints.items_at("resourceRules").flat_map(|rule| rule.items_at("operations"));
        matches!(resource.identity.api_version(), "apps/v1" | "batch/v1")
            && resources.contains(&&*resource.plural)
            && operations.any(|it| matches!(it.spelling(), "*" | "CREATE"))
    }

    pub fn selects(&self, binding: &Binding<'a>, request: &Request<'_>) -> Match {
        match self.constraints().filter(|_| self.derived_for.is_some()) {
            Some(constraints) => matching::by_selectors(constraints, request.resource, None, request.namespace),
            None => matching::of([self.constraints(), binding.constraints()].into_iter().flatten(), request),
        }
    }

    /// What the exceptions that match allow, as the variable `exceptions`. `None` if one lifts the whole policy.
    fn allowed<'v>(&'v self, globals: &[(&str, Value<'v>)], budget: &Budget) -> Result<Option<Value<'v>>, Error> {
        let (mut images, mut values) = (Vec::new(), Vec::new());
        for (spec, conditions) in &self.exceptions {
            let results: Vec<_> = conditions.iter().map(|condition| condition.test(globals, budget)).collect();
            if results.contains(&Ok(false)) {
                continue;
            }
            if results.iter().any(Result::is_err) {
                return Err(Error::unknown("a condition of an exception to it has no result"));
            }
            let listed = |key| spec.items_at(key).map(|it| Value::from(it.spelling()));
            if listed("images").chain(listed("allowedValues")).next().is_none() {
                return Ok(None);
            }
            images.extend(listed("images"));
            values.extend(listed("allowedValues"));
        }
        Ok(Some(Value::map([("allowedImages", Value::list(images)), ("allowedValues", Value::list(values))])))
    }

    /// What `params` is in each evaluation that the binding asks for; `None` if none was rendered.
    pub fn parameters(&self, binding: &Binding<'_>, request: &Request<'_>) -> Option<Vec<Option<&'a Object>>> {
        let Some((kind, reference)) =
            self.spec("paramKind").zip(binding.0.get("paramRef").filter(|node| node.is_map()))
        else {
            return Some(vec![None]);
        };
        let namespace = Some(reference.str_at("namespace")).filter(|namespace| !namespace.is_empty());
        let namespace = namespace.unwrap_or(request.resource.namespace());
        let is_meant = |candidate: &&&Object| {
            let is_selected = match reference.get("selector").filter(|selector| selector.is_map()) {
                Some(selector) => selector::matches(selector, candidate.root().dig(&["metadata", "labels"])),
                None => candidate.name() == reference.str_at("name"),
            };
            is_selected
                && candidate.api_version() == kind.str_at("apiVersion")
                && ["", namespace].contains(&candidate.namespace())
        };
        let found: Vec<_> = self.candidates.iter().filter(is_meant).map(|candidate| Some(*candidate)).collect();
        (!found.is_empty()).then_some(found)
    }

    /// `may_quote`: no Secret is involved, so a computed message may be shown.
    pub fn evaluate<'v>(
        &'v self,
        mut globals: Vec<(&str, Value<'v>)>,
        may_quote: bool,
        budget: &Budget,
    ) -> Verdict<'v> {
        let mut verdict = Verdict::default();
        // An earlier binding or parameter has used up the budget.
        if let Err(Error::Unknown(reason)) = budget.check().map_err(Error::from) {
            return Verdict { unknown: vec![reason], ..verdict };
        }
        if self.is_of_kyverno() {
            match self.allowed(&globals, budget) {
                Ok(Some(allowed)) => globals.push(("exceptions", allowed)),
                Err(Error::Unknown(reason)) => return Verdict { unknown: vec![reason], ..verdict },
                _ => return verdict,
            }
        }
        let mut is_matched = true;
        for condition in &self.conditions {
            match condition.test(&globals, budget) {
                Ok(true) => {}
                Ok(false) => return Verdict::default(),
                Err(error) => {
                    is_matched = false;
                    self.record(error, condition, budget, &mut verdict);
                }
            }
        }
        if !verdict.unknown.is_empty() {
            return Verdict { denials: Vec::new(), ..verdict };
        }
        if !is_matched {
            return verdict;
        }
        // Each variable sees those before it. One that fails matters only to what reads it.
        let mut variables = Value::map([]);
        for variable in &self.variables {
            globals.push(("variables", variables.clone()));
            let value = variable.program.eval(&globals, budget).unwrap_or_else(Value::from);
            globals.pop();
            variables.set(&[variable.entry.str_at("name")], value);
        }
        globals.push(("variables", variables));
        for validation in &self.validations {
            match validation.test(&globals, budget) {
                Ok(true) => {}
                Ok(false) => {
                    let program = if may_quote { validation.message_program.as_ref() } else { None };
                    let fixed = Some(validation.entry.str_at("message").trim()).filter(|message| !message.is_empty());
                    let message = program.and_then(|program| program.message(&globals, budget));
                    let message = message.unwrap_or_else(|| fixed.unwrap_or("a validation is false").into());
                    verdict.denials.push(self.denial(validation, message));
                }
                Err(error) => self.record(error, validation, budget, &mut verdict),
            }
            // Kyverno stops there, so a later expression may count on an earlier one.
            if self.is_of_kyverno() && !verdict.denials.is_empty() {
                break;
            }
        }
        verdict
    }

    fn record<'v>(&'v self, error: Error, expression: &'v Expression<'_>, budget: &Budget, verdict: &mut Verdict<'v>) {
        match error {
            Error::Unknown(reason) => {
                verdict.unknown.push(reason);
                if verdict.over_budget.is_none() {
                    let field = self.denial(expression, String::new()).field;
                    verdict.over_budget = custom::over_budget(&expression.program, field, budget);
                }
            }
            Error::Failed(_) if self.spec("failurePolicy").and_then(Node::as_str) == Some("Ignore") => {}
            Error::Failed(reason) => {
                let denial = self.denial(expression, format!("an expression fails, because {reason}"));
                verdict.denials.push(Denial { is_failure: true, ..denial });
            }
        }
    }

    fn denial<'v>(&'v self, expression: &'v Expression<'_>, message: String) -> Denial<'v> {
        let program = &*expression.program;
        let through_variable = || {
            let read = program.deepest_field("variables")?;
            let (Step::Key(name), below) = read.steps().split_first()? else { return None };
            let variable = self.variables.iter().find(|variable| variable.entry.str_at("name") == name)?;
            let start = variable.program.deepest_field("object")?;
            Some(FieldPath([start.steps(), below].concat()))
        };
        let field = program.deepest_field("object").or_else(through_variable).unwrap_or_default();
        let written = expression.entry.path_from(self.object.root()).key("expression");
        Denial { message, program, field, written, is_failure: false }
    }
}

impl<'a> Expression<'a> {
    fn all_at(spec: Option<Node<'a>>, key: &str, template: Option<&str>) -> Vec<Self> {
        let program = |source: &str| match template {
            Some(template) => Program::shared(&kyverno::derive(source, template)),
            None => Program::shared(source),
        };
        let expression = |entry: Node<'a>| Self {
            entry,
            program: program(entry.str_at("expression")),
            message_program: entry.get("messageExpression").and_then(Node::as_str).map(program),
        };
        spec.into_iter().flat_map(|spec| spec.items_at(key)).map(expression).collect()
    }

    fn test<'v>(&'v self, variables: &[(&str, Value<'v>)], budget: &Budget) -> Result<bool, Error> {
        self.program.eval(variables, budget)?.to_bool()
    }
}
