//! A constraint, with the code of its template.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value as Json, json};

use super::matching::Matcher;
use super::rego::{Engines, Program};
use super::review;
use super::template::{self, Code};
use crate::checks::policy::engine::{Denial, Match, Member, Policy, Request, Resource, Sets, Validations, Verdict};
use crate::kubernetes::schema::cel::Value;
use crate::text::budget::Budget;
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

/// The enforcement points that can stop a request.
const ADMISSION_POINTS: [&str; 3] = ["*", "validation.gatekeeper.sh", "vap.k8s.io"];

struct Constraint<'a> {
    matcher: Matcher<'a>,
    only_warns: bool,
    code: Code<'a>,
    /// The constraint as CEL sees it in `params`.
    json: Json,
    rego_parameters: regorus::Value,
    engines: Engines,
}

pub fn compile<'a>(member: &'a Member, sets: Sets<'a, '_>) -> Option<Box<dyn Policy + 'a>> {
    let part = |key| member.spec()?.get(key).filter(|it| !it.is_null());
    let actions = match part("enforcementAction").map_or("", Node::spelling) {
        "" => vec!["deny"],
        "scoped" => {
            let is_at_admission = |it: &Node<'_>| {
                it.items_at("enforcementPoints").any(|it| ADMISSION_POINTS.contains(&it.str_at("name")))
            };
            part("scopedEnforcementActions")?.items().filter(is_at_admission).map(|it| it.str_at("action")).collect()
        }
        action => vec![action],
    };
    let only_warns = !actions.contains(&"deny");
    if only_warns && !actions.contains(&"warn") {
        return None;
    }
    let (code, parameters) = match template::find(member.object.kind(), sets) {
        Some(template) => (template::code_of(template), template::parameters(part("parameters"), template)),
        None => (Code::Unusable("its ConstraintTemplate was not rendered".into()), Json::Null),
    };
    Some(Box::new(Constraint {
        matcher: Matcher::new(part("match"), sets),
        only_warns,
        code,
        rego_parameters: if parameters.is_null() { regorus::Value::new_object() } else { parameters.clone().into() },
        json: json!({"metadata": {"name": member.object.name()}, "spec": {"parameters": parameters}}),
        engines: Engines::default(),
    }))
}

impl Constraint<'_> {
    fn by_cel(&self, validations: &Validations<'_>, request: &Request<'_>, budget: &Budget) -> Verdict {
        let mut globals = request.variables_with_sample_name();
        let declared = [("anyObject", globals[0].1.clone()), ("params", (&self.json["spec"]["parameters"]).into())];
        globals.push(("params", (&self.json).into()));
        validations.evaluate(globals, Value::map(declared), request.may_quote(), budget)
    }

    fn by_rego(&self, program: &Program, request: &Request<'_>, budget: &Rc<Budget>) -> Verdict {
        let input = [("review", review::of(request)), ("parameters", self.rego_parameters.clone())];
        let input = BTreeMap::from(input.map(|(key, value)| (regorus::Value::from(key), value)));
        let minor = request.written.context().settings.kubernetes_minor;
        let data = program.reads_inventory().then(|| review::data(request.inventory, minor));
        let messages = match program.violations(&self.engines, input.into(), data, budget) {
            Ok(messages) => messages,
            Err(reason) => return Verdict::unknown(reason),
        };
        if messages.is_empty() {
            return Verdict::default();
        }
        let doubt = if data.is_some() {
            Some("if the cluster holds just what is rendered here")
        } else if request.lacks_namespace() && program.text().contains(".namespace") {
            Some("if it is applied to the namespace default")
        } else if request.namespace.is_none() && program.text().contains("namespaceObject") {
            Some("unless its Namespace, which was not rendered, changes that")
        } else {
            None
        };
        let denial = |message: String| Denial {
            message: if request.may_quote() { message.clone() } else { String::new() },
            check: message,
            demand: program.text().into(),
            doubt,
            ..Denial::default()
        };
        Verdict { denials: messages.into_iter().map(denial).collect(), ..Verdict::default() }
    }
}

impl Policy for Constraint<'_> {
    fn namespaces(&self) -> Vec<&str> {
        self.matcher.namespaces()
    }

    fn concerns(&self, resource: &Resource<'_>) -> bool {
        self.matcher.by_resource(resource) != Match::No
    }

    fn judge(&self, request: &Request<'_>, budget: &Rc<Budget>) -> Verdict {
        let mut verdict = Verdict::default();
        let matched = self.matcher.by_request(request);
        let mut part = match &self.code {
            _ if matched == Match::No => return verdict,
            Code::Cel(validations) => self.by_cel(validations, request, budget),
            Code::Rego(program) => self.by_rego(program, request, budget),
            Code::Unusable(reason) => Verdict::unknown(reason.clone()),
        };
        for denial in &mut part.denials {
            denial.field = None;
            denial.requirement = None;
            denial.written = FieldPath::of(&["metadata", "name"]);
            denial.demand.push_str(&format!(" {}", self.json["spec"]["parameters"]));
        }
        verdict.add(part, matched, self.only_warns);
        verdict
    }
}
