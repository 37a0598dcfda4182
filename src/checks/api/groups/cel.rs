//! CEL expressions in built-in kinds, which the server compiles when it stores them.

use serde_json::{Map, Value, json};

use crate::checks::Cursor;
use crate::checks::api::INVALID;
use crate::checks::api::expect::Expect;
use crate::common::model::Fault;
use crate::kubernetes::schema::cel::{Kind, Program, Type};
use crate::text::syntax::names::{self, Checked, shape};
use crate::text::yaml::{self, Document};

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

/// A field whose text `compile` has to accept.
pub fn compiles(field: Expect<'_>, compile: impl FnOnce(&str) -> Result<(), String>) {
    field.test(|field| {
        let message = format!("{} does not compile: {}", field.name(), compile(field.str()?).err()?);
        Some(Fault::new(&INVALID, message).help("fix the CEL expression; text in it needs quotes of its own"))
    });
}

pub fn identifier(name: &str) -> Checked {
    names::made_of(name, usize::MAX, |byte| byte.is_ascii_alphanumeric() || byte == b'_')?;
    shape(name.starts_with(|first: char| !first.is_ascii_digit()), "it starts with a digit")
}

/// A variable that has just these fields, each of any type.
pub struct Record {
    name: &'static str,
    schema: Option<Document>,
}

impl Record {
    /// Its schema is built anew for each expression that names it, which past this many fields would be slow.
    const MOST_FIELDS: usize = 256;

    pub fn new(name: &'static str, fields: &[&str], source: &str) -> Self {
        if !source.contains(name) || fields.len() > Self::MOST_FIELDS {
            return Self { name, schema: None };
        }
        let untyped = |field: &&str| (field.to_string(), json!({"x-kubernetes-int-or-string": true}));
        let properties: Map<String, Value> = fields.iter().map(untyped).collect();
        Self { name, schema: yaml::parse_str(&json!({"type": "object", "properties": properties}).to_string()).ok() }
    }

    pub fn declaration(&self) -> (&str, Type<'_>) {
        let declared = self.schema.as_ref().and_then(|schema| Type::of_schema(schema.root(), false));
        (self.name, declared.unwrap_or(Kind::Dyn.into()))
    }
}

/// What an expression of a webhook or a policy may use beside the request and its objects.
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
        let mut untyped = vec!["object", "oldObject", "namespaceObject"];
        untyped.extend(scope.has_params.then_some("params"));
        untyped.extend(scope.has_authorizer.then_some("authorizer"));
        let mut declared: Vec<_> = untyped.into_iter().map(|name| (name, Kind::Dyn.into())).collect();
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
