//! Conditions, variables and validations in CEL, which all three engines take from ValidatingAdmissionPolicy.

use std::sync::Arc;

use super::matching::Match;
use super::request::Request;
use super::set::{Member, Sets};
use super::verdict::{Denial, Verdict};
use crate::checks::custom;
use crate::checks::facts::hash;
use crate::checks::lookup::Lookup;
use crate::common::model::Object;
use crate::kubernetes::schema::cel::{Error, Program, Value};
use crate::kubernetes::selector;
use crate::text::budget::Budget;
use crate::text::path::{FieldPath, Step};
use crate::text::yaml::Node;

#[derive(Default)]
pub struct Validations<'a> {
    conditions: Vec<Expression<'a>>,
    variables: Vec<Expression<'a>>,
    validations: Vec<Expression<'a>>,
    ignores_failures: bool,
    stops_at_first_denial: bool,
}

struct Expression<'a> {
    entry: Node<'a>,
    written: FieldPath,
    program: Arc<Program>,
    message_program: Option<Arc<Program>>,
}

impl<'a> Expression<'a> {
    fn all_in(list: Option<Node<'a>>, policy: &Object, rewrite: &dyn Fn(&str) -> String) -> Vec<Self> {
        let program = |source: &str| Program::shared(&rewrite(source));
        let expression = |entry: Node<'a>| Self {
            entry,
            written: entry.path_from(policy.root()).key("expression"),
            program: program(entry.str_at("expression")),
            message_program: entry.get("messageExpression").and_then(Node::as_str).map(program),
        };
        list.into_iter().flat_map(Node::items).map(expression).collect()
    }

    fn test<'v>(&'v self, variables: &[(&str, Value<'v>)], budget: &Budget) -> Result<bool, Error> {
        self.program.eval(variables, budget)?.to_bool()
    }
}

impl<'a> Validations<'a> {
    /// From the lists `matchConditions`, `variables` and `validations` in a part of a policy.
    pub fn of(part: Node<'a>, policy: &Object, rewrite: &dyn Fn(&str) -> String) -> Self {
        let lists = ["matchConditions", "variables", "validations"].map(|key| part.get(key));
        Self::new(lists, policy, rewrite).ignoring_failures(part.str_at("failurePolicy") == "Ignore")
    }

    /// From the lists of conditions, variables and validations.
    pub fn new(lists: [Option<Node<'a>>; 3], policy: &Object, rewrite: &dyn Fn(&str) -> String) -> Self {
        let [conditions, variables, validations] = lists.map(|list| Expression::all_in(list, policy, rewrite));
        Self { conditions, variables, validations, ..Self::default() }
    }

    pub fn ignoring_failures(self, ignores_failures: bool) -> Self {
        Self { ignores_failures, ..self }
    }

    /// A later expression may then count on an earlier one.
    pub fn stopping_at_first_denial(self) -> Self {
        Self { stops_at_first_denial: true, ..self }
    }

    /// Whether all conditions hold. `None` if one has no result, and none is false.
    pub fn conditions_hold<'v>(&'v self, globals: &[(&str, Value<'v>)], budget: &Budget) -> Option<bool> {
        let results: Vec<_> = self.conditions.iter().map(|condition| condition.test(globals, budget)).collect();
        if results.contains(&Ok(false)) { Some(false) } else { results.iter().all(Result::is_ok).then_some(true) }
    }

    /// `variables` is a map of those that the engine itself declares.
    /// `may_quote`: no Secret is involved, so a computed message may be shown.
    pub fn evaluate<'v>(
        &'v self,
        mut globals: Vec<(&str, Value<'v>)>,
        mut variables: Value<'v>,
        may_quote: bool,
        budget: &Budget,
    ) -> Verdict {
        // An earlier binding or parameter has used up the budget.
        if let Err(Error::Unknown(reason)) = budget.check().map_err(Error::from) {
            return Verdict::unknown(reason);
        }
        let mut verdict = Verdict::default();
        let mut is_matched = true;
        globals.push(("variables", variables.clone()));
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
            verdict.denials.clear();
        }
        if !is_matched {
            return verdict;
        }
        // Each variable sees those before it. One that fails matters only to what reads it.
        for variable in &self.variables {
            let value = variable.program.eval(&globals, budget).unwrap_or_else(Value::from);
            globals.pop();
            variables.set(&[variable.entry.str_at("name")], value);
            globals.push(("variables", variables.clone()));
        }
        for validation in &self.validations {
            match validation.test(&globals, budget) {
                Ok(true) => {}
                Ok(false) => {
                    let program = if may_quote { validation.message_program.as_ref() } else { None };
                    let message = program.and_then(|program| program.message(&globals, budget));
                    let message = message.unwrap_or_else(|| validation.entry.str_at("message").trim().into());
                    verdict.denials.push(self.denial(validation, message));
                }
                Err(error) => self.record(error, validation, budget, &mut verdict),
            }
            if self.stops_at_first_denial && !verdict.denials.is_empty() {
                break;
            }
        }
        verdict
    }

    fn record(&self, error: Error, expression: &Expression<'_>, budget: &Budget, verdict: &mut Verdict) {
        match error {
            Error::Unknown(reason) => {
                verdict.unknown.push(reason);
                if verdict.over_budget.is_none() {
                    let program = &expression.program;
                    verdict.over_budget = custom::over_budget(program, self.field_of(program), budget);
                }
            }
            Error::Failed(_) if self.ignores_failures => {}
            Error::Failed(reason) => {
                let denial = self.denial(expression, format!("an expression fails, because {reason}"));
                verdict.denials.push(Denial { is_failure: true, ..denial });
            }
        }
    }

    /// The deepest field that an expression names, directly or through a variable.
    fn field_of(&self, program: &Program) -> FieldPath {
        let through_variable = || {
            let read = program.deepest_field("variables")?;
            let (Step::Key(name), below) = read.steps().split_first()? else { return None };
            let variable = self.variables.iter().find(|variable| variable.entry.str_at("name") == name)?;
            let start = variable.program.deepest_field("object")?;
            Some(FieldPath([start.steps(), below].concat()))
        };
        program.deepest_field("object").or_else(through_variable).unwrap_or_default()
    }

    fn denial(&self, expression: &Expression<'_>, message: String) -> Denial {
        let program = &*expression.program;
        let mut demand = vec![program.source()];
        if program.source().contains("variables") {
            demand.extend(self.variables.iter().map(|variable| variable.program.source()));
        }
        Denial {
            message,
            check: program.source().into(),
            requirement: Some(program.summary()),
            demand: demand.join(" "),
            field: Some(self.field_of(program)),
            written: expression.written.clone(),
            ..Denial::default()
        }
    }
}

/// The `paramKind` of a policy, with the rendered objects of that kind.
#[derive(Default)]
pub struct Parameters<'a> {
    kind: Option<Node<'a>>,
    candidates: Vec<&'a Member>,
    /// The candidates by their namespace, and by that with their name.
    by_place: Lookup,
}

impl<'a> Parameters<'a> {
    /// `part` holds `paramKind`.
    pub fn of(part: Node<'a>, sets: Sets<'a, '_>) -> Self {
        let kind = part.get("paramKind").filter(|kind| kind.is_map());
        let candidates: Vec<_> = kind.map(|kind| sets.of_kind(kind.str_at("kind")).collect()).unwrap_or_default();
        let keys = |member: &&Member| [None, Some(member.object.name())].map(|name| hash((&*member.namespace, name)));
        Self { kind, by_place: Lookup::new(candidates.iter().map(keys)), candidates }
    }

    /// Evaluates once for each object that a `paramRef` selects.
    pub fn evaluate(
        &self,
        validations: &Validations<'_>,
        reference: Option<Node<'_>>,
        request: &Request<'_>,
        globals: &[(&'static str, Value<'_>)],
        budget: &Budget,
    ) -> Verdict {
        let parameters = match self.kind.zip(reference.filter(|reference| reference.is_map())) {
            Some((kind, reference)) => self.selected(kind, reference, request).into_iter().map(Some).collect(),
            None => vec![None],
        };
        if parameters.is_empty() {
            return Verdict::unknown("its parameters were not rendered");
        }
        let mut verdict = Verdict::default();
        for parameter in parameters {
            let json = parameter.map(|parameter| parameter.root().to_json());
            let mut globals = globals.to_vec();
            globals.push(("params", json.as_ref().map_or(Value::Null, Value::from)));
            let may_quote = request.may_quote() && parameter.is_none_or(|object| object.kind() != "Secret");
            verdict.add(validations.evaluate(globals, Value::map([]), may_quote, budget), Match::Yes, false);
        }
        verdict
    }

    fn selected(&self, kind: Node<'_>, reference: Node<'_>, request: &Request<'_>) -> Vec<&'a Object> {
        let namespace = Some(reference.str_at("namespace")).filter(|namespace| !namespace.is_empty());
        let namespace = namespace.unwrap_or(request.resource.namespace());
        let is_meant = |candidate: &&Member| {
            let object = &candidate.object;
            let is_selected = match reference.get("selector").filter(|selector| selector.is_map()) {
                Some(selector) => selector::matches(selector, object.root().dig(&["metadata", "labels"])),
                None => object.name() == reference.str_at("name"),
            };
            is_selected
                && object.api_version() == kind.str_at("apiVersion")
                && ["", namespace].contains(&candidate.namespace.as_str())
        };
        let name =
            if reference.get("selector").is_some_and(Node::is_map) { None } else { Some(reference.str_at("name")) };
        let near = self.by_place.any_of([hash(("", name)), hash((namespace, name))]);
        near.into_iter()
            .map(|position| self.candidates[position])
            .filter(is_meant)
            .map(|candidate| &candidate.object)
            .collect()
    }
}
