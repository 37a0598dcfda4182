//! What one `validate` rule of a ClusterPolicy makes of a request that it matches.

use std::sync::Arc;

use jmespath::{Rcvar, Variable};

use super::autogen::Workloads;
use super::context::Context;
use super::jmespath::{Stop, at, items_at, text_at};
use super::pattern::{self, Miss};
use super::{conditions, pod_security, variables};
use crate::checks::policy::engine::{Denial, Member, Parameters, Request, Sets, Validations, Verdict};
use crate::common::model::Object;
use crate::text::budget::Budget;
use crate::text::path::{FieldPath, Step};
use crate::text::yaml::Node;

pub struct Check<'a> {
    rule: Node<'a>,
    written: FieldPath,
    /// The rule as values, with the paths that a derived rule reads.
    body: Variable,
    /// The path of the pod template, in a derived rule.
    template: Vec<&'static str>,
    reads_images: bool,
    ignores_failures: bool,
    cel: Option<(Node<'a>, Validations<'a>, Parameters<'a>)>,
}

enum Outcome<'b> {
    Skipped,
    Passed,
    /// With the field, where a pattern tells it, and the part of the rule that fails.
    Failed {
        field: Option<FieldPath>,
        message: String,
        part: &'b Variable,
    },
}

impl<'a> Check<'a> {
    pub fn new(
        rule: Node<'a>,
        policy: &Object,
        derived_for: Option<&'static Workloads>,
        ignores_failures: bool,
        sets: Sets<'a, '_>,
    ) -> Self {
        let derive = |text: &str, prefix: &str| derived_for.map_or_else(|| text.into(), |it| it.derive(text, prefix));
        let text = derive(&rule.to_json().to_string(), "request.");
        let cel = rule.dig(&["validate", "cel"]).filter(|cel| cel.is_map()).map(|cel| {
            let lists = [rule.get("celPreconditions"), cel.get("variables"), cel.get("expressions")];
            let validations = Validations::new(lists, policy, &|it| derive(it, "")).stopping_at_first_denial();
            (cel, validations, Parameters::of(cel, sets))
        });
        Self {
            rule,
            written: rule.path_from(policy.root()).key("validate"),
            body: Variable::from_json(&text).unwrap_or(Variable::Null),
            template: derived_for.map(|it| it.template.split('.').collect()).unwrap_or_default(),
            reads_images: text.contains("images"),
            ignores_failures,
            cel,
        }
    }

    pub fn is_pod_security(&self) -> bool {
        self.rule.dig(&["validate", "podSecurity"]).is_some()
    }

    pub fn context<'c>(&self, request: &Request<'_>, config_maps: &'c [&'c Member], budget: &'c Budget) -> Context<'c> {
        let mut context = Context::new(request, config_maps, budget);
        if self.reads_images {
            context.add_images(request, self.rule.get("imageExtractors").is_some());
        }
        context.load(&self.body);
        context
    }

    /// `None` if the rule skips the object.
    pub fn judge(&self, request: &Request<'_>, context: &mut Context<'_>, excluded: &[Node<'_>]) -> Option<Verdict> {
        let applies = conditions::preconditions_hold(&self.body, &context.scope);
        let result = match applies {
            Ok(false) => return None,
            Ok(true) | Err(Stop::Unknown(_)) => self.validate(request, context, excluded),
            Err(ref stop) => Err(stop.clone()),
        };
        let mut verdict = result.unwrap_or_else(|stop| Some(self.stopped(stop)))?;
        // A precondition that only the cluster can tell matters if the object would be denied.
        if let Err(Stop::Unknown(reason)) = applies
            && !verdict.denials.is_empty()
        {
            verdict = Verdict::unknown(reason);
        }
        for denial in &mut verdict.denials {
            denial.rule = self.rule.str_at("name").into();
            denial.check.insert_str(0, &denial.rule);
        }
        Some(verdict)
    }

    fn stopped(&self, stop: Stop) -> Verdict {
        let reason = match stop {
            Stop::Unknown(reason) => return Verdict::unknown(reason),
            _ if self.ignores_failures => return Verdict::default(),
            Stop::Absent(key) => format!("a variable reads {key}, which is not set"),
            Stop::Failed(reason) => reason.into(),
        };
        let denial = Denial {
            message: format!("the rule fails, because {reason}"),
            demand: self.body.to_string(),
            written: self.written.clone(),
            doubt: Some("if its version of Kyverno fails here too; a default, as in `a.b || ''`, avoids that"),
            is_failure: true,
            ..Denial::default()
        };
        Verdict { denials: vec![denial], ..Verdict::default() }
    }

    fn validate(
        &self,
        request: &Request<'_>,
        context: &mut Context<'_>,
        excluded: &[Node<'_>],
    ) -> Result<Option<Verdict>, Stop> {
        let validate = at(&self.body, "validate").unwrap_or(&Variable::Null);
        if let Some((cel, validations, parameters)) = &self.cel {
            let globals = request.variables_with_sample_name();
            let mut verdict =
                parameters.evaluate(validations, cel.get("paramRef"), request, &globals, context.scope.budget);
            for denial in verdict.denials.iter_mut().filter(|denial| !denial.is_failure) {
                denial.field = None;
                if denial.message.is_empty() {
                    denial.message = text_at(validate, "message").into();
                }
            }
            return Ok(Some(verdict));
        }
        if let Some(standard) = self.rule.dig(&["validate", "podSecurity"]) {
            let denials = pod_security::denials(standard, excluded, request, &self.written);
            return Ok(Some(Verdict { denials, ..Verdict::default() }));
        }
        if at(validate, "manifests").or(at(validate, "assert")).is_some() {
            return Err(Stop::Unknown("kubevet does not evaluate `manifests` and `assert`".into()));
        }
        let object = context.object.clone();
        let run = Run { message: text_at(validate, "message"), may_quote: request.may_quote(), object: &object };
        let denials = match run.part(validate, &object, &self.template, 0, context)? {
            Outcome::Skipped => return Ok(None),
            Outcome::Passed => Vec::new(),
            Outcome::Failed { field, message, part } => {
                let mut demand = part.to_string();
                if field.is_none() {
                    let lists = items_at(validate, "foreach").map(|each| text_at(each, "list").to_owned());
                    demand.extend(
                        lists.chain(at(&self.body, "context").map(Variable::to_string)).map(|it| format!(" {it}")),
                    );
                }
                vec![Denial { message, demand, field, written: self.written.clone(), ..Denial::default() }]
            }
        };
        Ok(Some(Verdict { denials, ..Verdict::default() }))
    }
}

struct Run<'r> {
    message: &'r str,
    may_quote: bool,
    object: &'r Rcvar,
}

impl Run<'_> {
    /// `part` is `validate`, or an item of `foreach`. Its pattern is for the value at `template` below `subject`.
    fn part<'b>(
        &self,
        part: &'b Variable,
        subject: &Rcvar,
        template: &[&str],
        nesting: usize,
        context: &mut Context<'_>,
    ) -> Result<Outcome<'b>, Stop> {
        let _level = context.scope.budget.descend()?;
        if let Some(deny) = at(part, "deny") {
            let is_denied = at(deny, "conditions").map_or(Ok(true), |it| conditions::hold(it, &context.scope))?;
            return Ok(if is_denied { self.failed(None, deny, context) } else { Outcome::Passed });
        }
        if let Some(pattern) = at(part, "pattern") {
            return self.patterns(pattern, &[pattern], subject, template, context);
        }
        if let Some(any) = at(part, "anyPattern") {
            return self.patterns(any, &Vec::from_iter(items_at(part, "anyPattern")), subject, template, context);
        }
        let (mut outcome, mut unknown) = (Outcome::Skipped, None);
        for each in items_at(part, "foreach") {
            let elements = match context.scope.query(text_at(each, "list")) {
                Ok(list) => list.as_array().cloned().unwrap_or_else(|| vec![list.clone()]),
                Err(Stop::Absent(_)) => continue,
                Err(stop) => return Err(stop),
            };
            context.scope.budget.spend(elements.len())?;
            for (index, element) in elements.iter().enumerate().filter(|(_, element)| !element.is_null()) {
                let outer = context.scope.len();
                context.add_element(element, index, nesting);
                let result = self.element(each, element, subject, nesting, context);
                context.scope.truncate(outer);
                match result {
                    Ok(Outcome::Skipped) => {}
                    Ok(Outcome::Passed) => outcome = Outcome::Passed,
                    // Another element may still be denied for certain.
                    Err(stop @ Stop::Unknown(_)) if context.scope.budget.check().is_ok() => unknown = Some(stop),
                    decisive => return decisive,
                }
            }
        }
        unknown.map_or(Ok(outcome), Err)
    }

    fn element<'b>(
        &self,
        each: &'b Variable,
        element: &Rcvar,
        outer: &Rcvar,
        nesting: usize,
        context: &mut Context<'_>,
    ) -> Result<Outcome<'b>, Stop> {
        context.load(each);
        let applies = conditions::preconditions_hold(each, &context.scope);
        if !matches!(applies, Ok(true) | Err(Stop::Unknown(_))) {
            return Ok(Outcome::Skipped);
        }
        let is_subject = element.is_object() && at(each, "elementScope").and_then(Variable::as_boolean) != Some(false);
        let outcome = self.part(each, if is_subject { element } else { outer }, &[], nesting + 1, context)?;
        if matches!(outcome, Outcome::Failed { .. }) {
            applies?;
        }
        Ok(outcome)
    }

    /// One of the patterns has to match.
    fn patterns<'b>(
        &self,
        part: &'b Variable,
        patterns: &[&Variable],
        subject: &Rcvar,
        template: &[&str],
        context: &Context<'_>,
    ) -> Result<Outcome<'b>, Stop> {
        let value = template.iter().try_fold(&**subject, |value, key| at(value, key)).unwrap_or(&Variable::Null);
        let mut nearest = None;
        for pattern in patterns {
            match pattern::check(value, &*variables::substitute(pattern, &context.scope)?, context.scope.budget) {
                Ok(()) => return Ok(Outcome::Passed),
                Err(Miss::Stopped(stop)) => return Err(stop),
                Err(Miss::Skipped { .. }) => {}
                // A wrong value is a better place than a missing one.
                Err(Miss::Failed { field, is_set }) => nearest = nearest.max(Some((is_set, field.0.len(), field))),
            }
        }
        let Some((.., below)) = nearest else { return Ok(Outcome::Skipped) };
        let field =
            path_to(subject, self.object).map(|path| FieldPath([path, FieldPath::of(template).0, below.0].concat()));
        Ok(self.failed(field, part, context))
    }

    fn failed<'b>(&self, field: Option<FieldPath>, part: &'b Variable, context: &Context<'_>) -> Outcome<'b> {
        let filled = if self.may_quote { variables::in_text(self.message, &context.scope).ok() } else { None };
        let message = filled.as_ref().and_then(|it| it.as_string()).map_or(self.message, String::as_str);
        Outcome::Failed { field, message: message.into(), part }
    }
}

/// Where an element of `foreach` is in the object. JMESPath hands on the very value, unless it computes a new one.
fn path_to(wanted: &Rcvar, value: &Rcvar) -> Option<Vec<Step>> {
    let through = |step: &dyn Fn() -> Step, child| path_to(wanted, child).map(|below| [vec![step()], below].concat());
    match &**value {
        _ if Arc::ptr_eq(wanted, value) => Some(Vec::new()),
        Variable::Array(items) => items.iter().enumerate().find_map(|(index, it)| through(&|| Step::Index(index), it)),
        Variable::Object(entries) => entries.iter().find_map(|(key, it)| through(&|| Step::Key(key.clone()), it)),
        _ => None,
    }
}
