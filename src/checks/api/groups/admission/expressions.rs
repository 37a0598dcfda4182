//! What the CEL expressions of webhooks and policies may name, and have to give.

use serde_json::{Map, Value, json};

use crate::checks::Cursor;
use crate::checks::api::groups::compiles;
use crate::schema::cel::{Kind, Program, Type};
use crate::yaml::{self, Document};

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

/// Each expression gets a type of its own for `variables`. Past this many that would be slow.
const MOST_TYPED_VARIABLES: usize = 256;

/// What an expression may use beside the request and its objects.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub has_params: bool,
    pub has_authorizer: bool,
    pub variables: &'a [&'a str],
}

/// Checks an expression that has to give one of `results`.
pub fn expression(field: Cursor<'_>, scope: Scope<'_>, results: &[Kind]) {
    let minor = field.context().settings.kubernetes_minor;
    let is_checkable = |field: Cursor<'_>| results == [Kind::Dyn] || !is_bare_field(field.text());
    let help = "compare it, as in `== true`, or convert it, as in `string(...)`";
    let field = field.required().must(is_checkable, "must have a type that is known before it runs", help);
    compiles(field, |source| {
        let schema = |name, fields: &[&str]| {
            (source.contains(name) && fields.len() <= MOST_TYPED_VARIABLES).then(|| struct_of(fields)).flatten()
        };
        let (request, variables) = (schema("request", REQUEST_FIELDS), schema("variables", scope.variables));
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
        declared.extend([("request", type_of(request.as_ref())), ("variables", type_of(variables.as_ref()))]);
        let program = Program::shared(source);
        let outcomes = results.iter().map(|result| program.check(declared.clone(), *result, minor).map(drop));
        outcomes.reduce(|first, next| first.or_else(|reason| next.map_err(|_| reason))).unwrap_or(Ok(()))
    });
}

/// Whether it only reads a field of an object, whose type the server does not know.
fn is_bare_field(source: &str) -> bool {
    let mut steps = source.trim().split('.');
    matches!(steps.next(), Some("object" | "oldObject" | "params"))
        && steps.all(|step| super::super::identifier(step).is_ok())
}

/// The schema of an object whose fields may hold anything.
fn struct_of(fields: &[&str]) -> Option<Document> {
    let untyped = |name: &&str| (name.to_string(), json!({"x-kubernetes-int-or-string": true}));
    let properties: Map<String, Value> = fields.iter().map(untyped).collect();
    yaml::parse_str(&json!({"type": "object", "properties": properties}).to_string()).ok()
}

fn type_of(schema: Option<&Document>) -> Type<'_> {
    schema.and_then(|schema| Type::of_schema(schema.root(), false)).unwrap_or(Kind::Dyn.into())
}
