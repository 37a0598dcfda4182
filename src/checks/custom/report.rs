//! From violations to faults, each as certain as the ways of applying that refuse it.

use rustc_hash::FxHashSet;

use super::rules::{CEL_RULE, CONSTRAINT};
use super::violation::{Outcome, Problem, Violation};
use crate::checks::schema::{self, Expected, WRONG_TYPE};
use crate::checks::{Cursor, api};
use crate::common::config::ApplyMode;
use crate::common::model::Fault;
use crate::common::model::Help;
use crate::kubernetes::schema::crd::Types;
use crate::text::yaml::Node;

/// `server_side` is the outcome under server-side apply where that differs from `outcome`, which is
/// then the one under client-side apply.
pub(super) fn outcome<'a>(root: Cursor<'a>, outcome: Outcome<'a>, server_side: Option<Outcome<'a>>) {
    let fields =
        |outcome: &Outcome| outcome.violations.iter().map(|found| found.path.clone()).collect::<FxHashSet<_>>();
    let refused_server_side = server_side.as_ref().map(fields);
    for violation in &outcome.violations {
        // A null that server-side apply refuses keeps the rules around it from running.
        let is_certain = refused_server_side.as_ref().is_none_or(|fields| {
            fields.contains(&violation.path)
                || (is_rule(violation) && fields.iter().any(|field| field.starts_with(&violation.path)))
        });
        if is_certain { certain(root, violation) } else { only_under(ApplyMode::Client, root, violation) }
    }
    if let Some(server_side) = server_side {
        let reported = fields(&outcome);
        let rest = server_side.violations.iter().filter(|violation| !reported.contains(&violation.path));
        rest.for_each(|violation| only_under(ApplyMode::Server, root, violation));
    }
    outcome.gaps.into_iter().for_each(|gap| root.unchecked(gap));
    if let Some(fault) = outcome.over_budget {
        root.report(fault);
    }
    let is_written = |node: &Node| std::ptr::eq(node.document(), root.object().document());
    outcome.embedded.into_iter().filter(is_written).for_each(|node| embedded(root.to(node)));
}

pub(super) fn of_default<'a>(default: Cursor<'a>, outcome: Outcome<'a>) {
    for violation in &outcome.violations {
        let message = format!("the default does not fit its own schema: {}", violation.message());
        default.report(Fault::new(&CONSTRAINT, message).help(help(violation)).at(violation.path.clone()));
    }
}

fn is_rule(violation: &Violation<'_>) -> bool {
    matches!(violation.problem, Problem::Rule { .. })
}

/// The field of a violation, unless it is absent or comes from a default.
fn written<'a>(root: Cursor<'a>, violation: &Violation<'_>) -> Option<Cursor<'a>> {
    let (node, depth) = root.node()?.nearest(violation.path.steps());
    (depth == violation.path.steps().len()).then(|| root.to(node))
}

fn certain(root: Cursor<'_>, violation: &Violation<'_>) {
    let field = written(root, violation);
    let rule = match (&violation.problem, field) {
        (Problem::UnknownField(map), Some(field)) => return schema::unknown_field(field, map.field_names()),
        (Problem::WrongType(types), Some(field)) if field.is_set() => {
            return schema::wrong_type(field, expected(*types));
        }
        (Problem::WrongType(_) | Problem::Null, _) => &WRONG_TYPE,
        (Problem::Rule { .. }, _) => &CEL_RULE,
        _ => &CONSTRAINT,
    };
    // A rule reads several fields, so muting one of them does not reach it.
    if is_rule(violation) && field.is_some_and(is_unfinished) {
        return;
    }
    let fault = Fault::new(rule, violation.message()).help(help(violation)).at(violation.path.clone());
    let is_omission = matches!(violation.problem, Problem::Missing | Problem::Null);
    root.report(Fault { is_omission, is_of_choice: matches!(violation.problem, Problem::Choice { .. }), ..fault });
}

/// Whether a value holds something that is filled in or decrypted later.
pub fn is_unfinished(value: Cursor<'_>) -> bool {
    let (text, context) = (value.node().map_or("", Node::written), value.context());
    let awaits_variables =
        context.render.doubts.variables().next().is_some() || !context.settings.placeholders.allow.is_empty();
    text.contains("ENC[") || (awaits_variables && (text.contains("${") || text.contains("$(")))
}

fn only_under(mode: ApplyMode, root: Cursor<'_>, violation: &Violation<'_>) {
    let Some(object) = root.node() else { return };
    let field = root.to(object.nearest(violation.path.steps()).0);
    match (&violation.problem, mode) {
        (Problem::UnknownField(map), _) => schema::unknown_field(field, map.field_names()),
        (_, ApplyMode::Client) => {
            let message = format!("once nulls are dropped, {}", violation.message());
            schema::refused_by(field, &[mode], &message, "write a value in place of the null");
        }
        _ => schema::refused_by(field, &[mode], &violation.message(), help(violation)),
    }
}

pub(super) fn help(violation: &Violation<'_>) -> Help {
    Help::from(match &violation.problem {
        Problem::Choice { help, .. } => return help.clone(),
        Problem::Constraint { help, .. } | Problem::Rule { help, .. } => help.clone(),
        Problem::Missing => format!("add {}", violation.name()),
        Problem::Null => "give it a value, or leave it out".into(),
        Problem::UnknownField(_) => "remove it".into(),
        Problem::WrongType(_) => "write it with the type that the schema gives".into(),
    })
}

fn expected(types: Types) -> Expected {
    match types {
        _ if types.includes(Types::STRING) && types.includes(Types::INTEGER) => Expected::IntOrString,
        _ if types.includes(Types::STRING) => Expected::String,
        _ if types.includes(Types::NUMBER) => Expected::Number,
        _ if types.includes(Types::INTEGER) => Expected::Integer,
        _ if types.includes(Types::BOOLEAN) => Expected::Bool,
        _ if types.includes(Types::ARRAY) => Expected::List,
        _ => Expected::Map,
    }
}

/// A whole object inside a custom resource has a type and metadata, as any other.
fn embedded(object: Cursor<'_>) {
    for field in [object.at("apiVersion"), object.at("kind")] {
        if field.is_set() && field.str().is_none() {
            schema::wrong_type(field, Expected::String);
        }
    }
    schema::check_metadata(object.at("metadata"));
    api::apiextensions::embedded_resource(object);
}
