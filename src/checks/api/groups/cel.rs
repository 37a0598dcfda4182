//! CEL expressions in built-in kinds, which the server compiles when it stores them.

use serde_json::{Map, Value, json};

use crate::checks::api::INVALID;
use crate::checks::api::expect::Expect;
use crate::model::Fault;
use crate::schema::cel::{Kind, Type};
use crate::syntax::names::{self, Checked, shape};
use crate::yaml::{self, Document};

/// A field whose text `compile` has to accept.
pub fn compiles(field: Expect<'_>, compile: impl FnOnce(&str) -> Result<(), String>) {
    field.test(|field| {
        let message = format!("{} does not compile: {}", field.name(), compile(field.str()?).err()?);
        Some(Fault::new(&INVALID, message).help("mend the CEL expression; text in it needs quotes of its own"))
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
