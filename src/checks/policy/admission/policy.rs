//! One policy with its bindings, and the evaluation of its expressions.

use std::borrow::Cow;
use std::sync::Arc;

use super::matching::{self, Match, Resource};
use super::request::Request;
use super::set::{BINDING, Member, POLICY, Set};
use crate::budget::Budget;
use crate::checks::custom;
use crate::kubernetes::selector;
use crate::model::{Fault, Object, ObjectId};
use crate::path::{FieldPath, Step};
use crate::schema::cel::{Error, Program, Value};
use crate::yaml::Node;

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
}

/// The `spec` of a binding.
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
        self.0.get("validationActions").into_iter().flat_map(Node::items).any(|listed| listed.as_str() == Some(action))
    }

    pub fn denies(&self) -> bool {
        self.has_action("Deny")
    }
}

impl<'a> Policy<'a> {
    /// The policies that have a binding which denies or warns. Of two with one name, the first counts.
    pub fn all_in(sets: &[&'a Set], is_deployed_here: bool) -> Vec<Self> {
        let mut policies: Vec<Self> = Vec::new();
        for member in sets.iter().flat_map(|set| set.all(POLICY)) {
            if policies.iter().all(|known| known.name() != member.object.name()) {
                policies.push(Self::new(member, sets, is_deployed_here));
            }
        }
        policies.retain(|policy| !policy.bindings.is_empty() && policy.constraints().is_some());
        policies
    }

    fn new(member: &'a Member, sets: &[&'a Set], is_deployed_here: bool) -> Self {
        let object = &member.object;
        let all = |kind| sets.iter().flat_map(move |set| set.all(kind)).map(|member| &member.object);
        let specs = all(BINDING).filter_map(|binding| binding.root().get("spec"));
        let bindings = specs.filter(|spec| spec.str_at("policyName") == object.name()).map(Binding);
        let parameter_kind = object.root().dig(&["spec", "paramKind", "kind"]).and_then(Node::as_str);
        let expressions = |key| {
            let entries = object.root().dig(&["spec", key]).into_iter().flat_map(Node::items);
            let expression = |entry: Node<'a>| Expression {
                entry,
                program: Program::shared(entry.str_at("expression")),
                message_program: entry.get("messageExpression").and_then(Node::as_str).map(Program::shared),
            };
            entries.map(expression).collect()
        };
        Self {
            object,
            id: member.id,
            is_deployed_here,
            bindings: bindings.filter(|binding| binding.denies() || binding.has_action("Warn")).collect(),
            candidates: parameter_kind.into_iter().flat_map(all).collect(),
            conditions: expressions("matchConditions"),
            variables: expressions("variables"),
            validations: expressions("validations"),
        }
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
        self.constraints().is_some_and(|constraints| matching::by_rules(constraints, resource) != Match::No)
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

impl Expression<'_> {
    fn test<'v>(&'v self, variables: &[(&str, Value<'v>)], budget: &Budget) -> Result<bool, Error> {
        self.program.eval(variables, budget)?.to_bool()
    }
}
