//! The schemas of custom resources: from a CustomResourceDefinition, or from a JSON Schema.

mod compile;
mod definition;
pub mod field_path;
mod view;

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

pub use definition::{Definition, Version};
pub use view::{Reader, View};

use super::cel::Program;
use crate::kubernetes::schema::formats::Format;
use crate::text::path::FieldPath;
use crate::text::syntax::go_regex::Pattern;
use crate::text::yaml::{NodeId, Value};

/// A root schema, with the schemas that its `$ref`s name.
#[derive(Debug)]
pub struct Tree {
    pub root: Schema,
    references: FxHashMap<Box<str>, Schema>,
    /// It refers to another file, whose part of the schema is not applied.
    pub has_outside_references: bool,
}

/// The JSON types that a schema allows; none means any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub const ANY: Self = Self(0);
    pub const STRING: Self = Self(1);
    pub const INTEGER: Self = Self(2);
    pub const NUMBER: Self = Self(4);
    pub const BOOLEAN: Self = Self(8);
    pub const ARRAY: Self = Self(16);
    pub const OBJECT: Self = Self(32);
    pub const NULL: Self = Self(64);
    pub const INT_OR_STRING: Self = Self::INTEGER.or(Self::STRING);

    const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn admit(self, value: Value<'_>) -> bool {
        self == Self::ANY
            || self.includes(match value {
                Value::Null => Self::NULL,
                Value::Bool(_) => Self::BOOLEAN,
                Value::Int(_) => Self::INTEGER.or(Self::NUMBER),
                Value::Float(_) => Self::NUMBER,
                Value::Str(_) => Self::STRING,
                Value::List => Self::ARRAY,
                Value::Map => Self::OBJECT,
            })
    }
}

/// One level of a schema. Its `NodeId`s belong to the document that it was compiled from.
#[derive(Debug, Default)]
pub struct Schema {
    pub types: Types,
    pub is_nullable: bool,
    pub default: Option<NodeId>,
    pub choices: Vec<NodeId>,
    reference: Option<Box<str>>,

    pub format: Option<&'static Format>,
    pub pattern: Option<Arc<Pattern>>,
    pub length: Count,

    pub minimum: Option<Bound>,
    pub maximum: Option<Bound>,
    pub multiple_of: Option<f64>,

    items: Option<Box<Schema>>,
    pub item_count: Count,
    pub list_type: ListType,

    properties: FxHashMap<Box<str>, Schema>,
    /// The properties that have a default.
    defaulted: Vec<Box<str>>,
    pattern_properties: Vec<(Arc<Pattern>, Schema)>,
    /// The schema of the keys that are not properties.
    values: Option<Box<Schema>>,
    keeps_unknown: bool,
    pub required: Vec<Box<str>>,
    pub property_count: Count,
    /// It holds a whole object, with a type and metadata.
    pub is_embedded: bool,

    pub logic: Option<Box<Logic>>,
    pub rules: Vec<CelRule>,
    /// It or something below it has rules.
    pub reaches_rules: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    pub min: usize,
    pub max: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub limit: f64,
    pub is_exclusive: bool,
}

#[derive(Debug, Default)]
pub enum ListType {
    #[default]
    Atomic,
    Set,
    /// No two items have the same values under these keys.
    Map(Vec<Box<str>>),
}

/// Further schemas that the same value is held to.
#[derive(Debug)]
pub struct Logic {
    pub all_of: Vec<Schema>,
    pub any_of: Vec<Schema>,
    pub one_of: Vec<Schema>,
    pub not: Option<Schema>,
    /// `if`, `then` and `else`, which only a JSON Schema has.
    pub condition: Option<[Schema; 3]>,
}

/// An entry of `x-kubernetes-validations`.
#[derive(Debug)]
pub struct CelRule {
    pub program: Arc<Program>,
    pub message: Box<str>,
    pub message_program: Option<Arc<Program>>,
    /// The field to blame, below the one that has the rule.
    pub field: FieldPath,
    /// It runs on a new object too, with an empty `oldSelf`.
    pub has_optional_old_self: bool,
}

impl Schema {
    /// Admits and keeps everything.
    fn open() -> Self {
        Self { is_nullable: true, keeps_unknown: true, ..Self::default() }
    }

    /// The same, shared.
    pub fn any() -> &'static Self {
        static ANY: LazyLock<Schema> = LazyLock::new(Schema::open);
        &ANY
    }

    /// The schema of a map's entry; `None` if the key is unknown.
    pub fn field(&self, key: &str) -> Option<&Self> {
        let matches = |pattern: &Pattern| pattern.regex().map_or(true, |regex| regex.is_match(key));
        (self.properties.get(key))
            .or_else(|| self.pattern_properties.iter().find(|(pattern, _)| matches(pattern)).map(|(_, schema)| schema))
            .or(self.values.as_deref())
            .or_else(|| self.keeps_unknown.then(Self::any))
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.properties.keys().map(|name| &**name)
    }

    /// Whether its keys are declared fields, not the author's own.
    pub fn has_fields(&self) -> bool {
        !self.properties.is_empty()
    }

    pub fn items(&self) -> &Self {
        self.items.as_deref().unwrap_or(Self::any())
    }
}

impl Tree {
    /// The schema itself, or the one that it refers to.
    pub fn resolve<'t>(&'t self, schema: &'t Schema) -> &'t Schema {
        const MAX_HOPS: usize = 16;
        if schema.reference.is_none() {
            return schema;
        }
        let chain = std::iter::successors(Some(schema), |schema| self.references.get(schema.reference.as_deref()?));
        chain.take(MAX_HOPS).find(|schema| schema.reference.is_none()).unwrap_or(Schema::any())
    }
}
