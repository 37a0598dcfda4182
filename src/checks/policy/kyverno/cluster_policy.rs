//! ClusterPolicy and Policy: which `validate` rules apply to a request, and whether they are enforced.

use std::rc::Rc;

use jmespath::Variable;

use super::autogen::{self, WORKLOADS, Workloads};
use super::context::Context;
use super::installation::{self, Installation};
use super::validate::Check;
use super::{conditions, matching};
use crate::checks::lookup::ByNamespace;
use crate::checks::policy::engine::matching::{by_namespace_name, listed};
use crate::checks::policy::engine::{Match, Member, Policy, Request, Resource, Sets, Validations, Verdict, set};
use crate::text::budget::Budget;
use crate::text::syntax::glob::matches_wildcards;
use crate::text::yaml::Node;

struct ClusterPolicy<'a> {
    member: &'a Member,
    spec: Node<'a>,
    rules: Vec<Rule<'a>>,
    /// The conditions under which the server calls Kyverno for this policy.
    webhook: Option<Validations<'a>>,
    config_maps: Vec<&'a Member>,
    installation: Installation<'a>,
}

struct Rule<'a> {
    written: Node<'a>,
    /// Set if Kyverno has derived the rule from one for pods.
    derived_for: Option<&'static Workloads>,
    check: Check<'a>,
    /// The `spec` of each exception to it.
    exceptions: Vec<Node<'a>>,
    exceptions_in: ByNamespace,
}

pub fn compile<'a>(member: &'a Member, sets: Sets<'a, '_>) -> Option<Box<dyn Policy + 'a>> {
    let spec = member.spec()?;
    let validating: Vec<_> = spec.items_at("rules").filter(|it| it.get("validate").is_some_and(Node::is_map)).collect();
    let may_enforce = |rule: &Node<'_>| actions(*rule, spec).any(|(action, _)| is_enforce(action));
    if spec.get("admission").and_then(Node::as_bool) == Some(false)
        || !(spec.is_true_at("emitWarning") || validating.iter().any(may_enforce))
    {
        return None;
    }
    let webhook = spec.get("webhookConfiguration");
    let ignores_failures = webhook.into_iter().chain([spec]).any(|it| it.str_at("failurePolicy") == "Ignore");
    let rule = |written: Node<'a>, derived_for: Option<&'static Workloads>| {
        let name = format!("{}{}", derived_for.map_or("", |workloads| workloads.prefix), written.str_at("name"));
        let exceptions = installation::exceptions(set::KYVERNO, sets).into_iter().filter_map(Member::spec);
        let exceptions: Vec<_> = exceptions.filter(|exception| is_exception_to(*exception, member, &name)).collect();
        let namespaces = exceptions.iter().map(|it| it.get("match").map(matching::namespaces).unwrap_or_default());
        Rule {
            exceptions_in: ByNamespace::new(namespaces),
            written,
            derived_for,
            check: Check::new(written, &member.object, derived_for, ignores_failures, sets),
            exceptions,
        }
    };
    let mut rules: Vec<_> = validating.iter().map(|written| rule(*written, None)).collect();
    if autogen::is_possible(spec) {
        for &written in validating.iter().filter(|written| autogen::applies_to(**written)) {
            rules.extend(WORKLOADS.iter().map(|workloads| rule(written, Some(workloads))));
        }
    }
    Some(Box::new(ClusterPolicy {
        member,
        spec,
        rules,
        webhook: webhook.map(|webhook| Validations::of(webhook, &member.object, &str::to_owned)),
        config_maps: sets.all("", "ConfigMap").collect(),
        installation: Installation::of(sets),
    }))
}

fn is_exception_to(exception: Node<'_>, policy: &Member, rule: &str) -> bool {
    const MAX_NAME: usize = 63;
    let rule = if rule.starts_with("autogen-") { &rule[..rule.floor_char_boundary(MAX_NAME)] } else { rule };
    let name = match policy.object.kind() {
        "Policy" => format!("{}/{}", policy.namespace, policy.object.name()),
        _ => policy.object.name().into(),
    };
    exception.items_at("exceptions").any(|it| {
        it.str_at("policyName") == name && listed(it, "ruleNames").any(|pattern| matches_wildcards(pattern, rule))
    })
}

fn is_enforce(action: &str) -> bool {
    action.eq_ignore_ascii_case("Enforce")
}

/// The actions that may hold for a rule, each with the override that limits it. The first that applies counts.
fn actions<'a>(rule: Node<'a>, spec: Node<'a>) -> impl Iterator<Item = (&'a str, Option<Node<'a>>)> {
    let mut all = Vec::new();
    for (part, overrides, action) in [
        (rule.get("validate").unwrap_or(rule), "failureActionOverrides", "failureAction"),
        (spec, "validationFailureActionOverrides", "validationFailureAction"),
    ] {
        all.extend(part.items_at(overrides).map(|it| (it.str_at("action"), Some(it))));
        if !part.str_at(action).is_empty() {
            all.push((part.str_at(action), None));
            break;
        }
    }
    all.into_iter()
}

impl ClusterPolicy<'_> {
    fn is_enforced(&self, rule: &Rule<'_>, request: &Request<'_>) -> Match {
        let actions: Vec<_> = actions(rule.written, self.spec).collect();
        let mut enforced = Match::No;
        for (action, limit) in actions.into_iter().rev() {
            let mut applies = Match::Yes;
            if let Some(limit) = limit.filter(|limit| limit.get("namespaces").is_some_and(Node::is_list)) {
                applies = by_namespace_name(listed(limit, "namespaces"), request.resource);
            }
            if let Some(selector) = limit.and_then(|limit| limit.get("namespaceSelector")) {
                applies = applies.min(matching::by_namespace_selector(selector, request));
            }
            enforced = if is_enforce(action) { enforced.max(applies) } else { enforced.min(applies.negated()) };
        }
        enforced
    }

    fn may_apply(&self, rule: &Rule<'_>, resource: &Resource<'_>) -> bool {
        match rule.derived_for {
            Some(workloads) => {
                workloads.has(resource) && autogen::is_chosen(&self.member.object, resource.identity.kind())
            }
            None => rule.written.get("match").is_some_and(|block| matching::may_match(block, resource)),
        }
    }

    fn reaches(&self, resource: &Resource<'_>) -> Match {
        match (self.member.object.kind(), self.member.namespace.as_str(), resource.namespace()) {
            ("ClusterPolicy", ..) => Match::Yes,
            _ if !resource.is_namespaced => Match::No,
            (_, "", _) | (_, _, "") => Match::IfNamespaceIsNamed,
            (_, own, other) => Match::when(own == other),
        }
    }

    fn is_called(&self, request: &Request<'_>, budget: &Budget) -> Match {
        let holds = self.webhook.as_ref().map_or(Some(true), |it| it.conditions_hold(&request.variables(), budget));
        Match::all([
            holds.map_or(Match::IfConditionHolds, Match::when),
            self.reaches(request.resource),
            self.installation.reaches(request),
        ])
    }
}

impl<'a> Rule<'a> {
    fn selects(&self, request: &Request<'_>) -> Match {
        let by = |key| {
            self.written.get(key).map_or(Match::No, |it| matching::by_block(it, request, self.derived_for.is_some()))
        };
        by("match").min(by("exclude").negated())
    }

    /// How surely an exception lifts the rule, and the controls of Pod Security that exceptions leave out.
    fn excepted(&self, request: &Request<'_>, context: &Context<'_>) -> (Match, Vec<Node<'a>>) {
        let (mut lifted, mut controls) = (Match::No, Vec::new());
        for position in self.exceptions_in.get(request.resource.namespace_or_self()) {
            let exception = self.exceptions[position];
            let mut applies = exception.get("match").map_or(Match::No, |it| matching::by_block(it, request, false));
            if let Some(block) = exception.get("conditions")
                && applies != Match::No
            {
                let holds =
                    Variable::from_serializable(block).ok().and_then(|it| conditions::hold(&it, &context.scope).ok());
                applies = applies.min(holds.map_or(Match::IfConditionHolds, Match::when));
            }
            if exception.items_at("podSecurity").next().is_none() || !self.check.is_pod_security() {
                lifted = lifted.max(applies);
            } else if applies != Match::No {
                controls.extend(exception.items_at("podSecurity"));
            }
        }
        (lifted, controls)
    }
}

impl Policy for ClusterPolicy<'_> {
    fn namespaces(&self) -> Vec<&str> {
        let is_limited = self.member.object.kind() == "Policy" && !self.member.namespace.is_empty();
        if is_limited { vec![&self.member.namespace] } else { Vec::new() }
    }

    fn concerns(&self, resource: &Resource<'_>) -> bool {
        self.reaches(resource) != Match::No && self.rules.iter().any(|rule| self.may_apply(rule, resource))
    }

    fn judge(&self, request: &Request<'_>, budget: &Rc<Budget>) -> Verdict {
        let mut verdict = Verdict::default();
        let mut called = self.is_called(request, budget);
        let applies_one = self.spec.str_at("applyRules") == "One";
        for rule in self.rules.iter().filter(|rule| self.may_apply(rule, request.resource)) {
            let selected = called.min(rule.selects(request));
            let enforced = self.is_enforced(rule, request);
            let only_warns = enforced == Match::No && self.spec.is_true_at("emitWarning");
            let counts = if only_warns { Match::Yes } else { enforced };
            if selected == Match::No || (counts == Match::No && !applies_one) {
                continue;
            }
            let mut context = rule.check.context(request, &self.config_maps, budget);
            let (lifted, excluded_controls) = rule.excepted(request, &context);
            let selected = selected.min(lifted.negated());
            if selected == Match::No {
                continue;
            }
            let Some(part) = rule.check.judge(request, &mut context, &excluded_controls) else { continue };
            if applies_one {
                let is_known = part.unknown.is_empty();
                called = called.min(if is_known { selected.negated() } else { Match::IfConditionHolds });
            }
            if counts != Match::No {
                verdict.add(part, selected.min(counts), only_warns);
            }
        }
        verdict
    }
}
