//! What the CEL expressions of webhooks and policies may name, and have to give.

use crate::checks::Cursor;
use crate::checks::api::groups::cel::{Record, compiles, identifier};
use crate::schema::cel::{Kind, Program};

const REQUEST_FIELDS: &[&str] = &[
    "uid",
    "kind",
    "resource",
    "subResource",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "name",
    "namespace",
    "operation",
    "userInfo",
    "dryRun",
    "options",
];

/// What an expression may use beside the request and its objects.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub has_params: bool,
    pub has_authorizer: bool,
    pub variables: &'a [&'a str],
}

/// Checks an expression that has to give one of `results`.
pub fn expression(field: Cursor<'_>, scope: Declared<'_>, results: &[Kind]) {
    let minor = field.context().settings.kubernetes_minor;
    let is_checkable = |field: Cursor<'_>| results == [Kind::Dyn] || !is_bare_field(field.text());
    let help = "compare it, as in `== true`, or convert it, as in `string(...)`";
    let field = field.required().must(is_checkable, "must have a type that is known before it runs", help);
    compiles(field, |source| {
        let records =
            [Record::new("request", REQUEST_FIELDS, source), Record::new("variables", scope.variables, source)];
        let untyped = [
            ("object", true),
            ("oldObject", true),
            ("namespaceObject", true),
            ("params", scope.has_params),
            ("authorizer", scope.has_authorizer),
        ];
        let mut declared: Vec<_> = untyped
            .into_iter()
            .filter(|(_, is_declared)| *is_declared)
            .map(|(name, _)| (name, Kind::Dyn.into()))
            .collect();
        declared.extend(records.iter().map(Record::declaration));
        let program = Program::shared(source);
        let outcomes = results.iter().map(|result| program.check(declared.clone(), *result, minor).map(drop));
        outcomes.reduce(|first, next| first.or_else(|reason| next.map_err(|_| reason))).unwrap_or(Ok(()))
    });
}

/// Whether it only reads a field of an object, whose type the server does not know.
fn is_bare_field(source: &str) -> bool {
    let mut steps = source.trim().split('.');
    matches!(steps.next(), Some("object" | "oldObject" | "params")) && steps.all(|step| identifier(step).is_ok())
}
