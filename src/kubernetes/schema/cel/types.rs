//! The type of an expression before it runs, and the types that a schema gives its fields.

use std::fmt;
use std::rc::Rc;

use super::value::Kind;
use crate::text::yaml::Node;

/// The largest request that the server takes, which bounds whatever a schema leaves unbounded.
const MAX_REQUEST_BYTES: u64 = 3 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Type<'s> {
    pub(super) kind: Kind,
    /// The most items or bytes that the server expects in it; zero where that is not known here.
    pub(super) size: u64,
    /// What a list, map or optional holds, if that is known.
    element: Option<Rc<Self>>,
    fields: Option<ObjectSchema<'s>>,
    /// It is reached from a variable by fields and indexes alone. Only then does the server take the
    /// sizes of its parts from their schemas.
    is_traced: bool,
}

#[derive(Clone, Copy, Debug)]
enum ObjectSchema<'s> {
    Declared(Node<'s>),
    /// A whole object, which has a type and metadata whatever its schema declares.
    Resource(Node<'s>),
    /// The part of metadata that every rule may read.
    Metadata,
}

impl From<Kind> for Type<'_> {
    fn from(kind: Kind) -> Self {
        Self { kind, size: 0, element: None, fields: None, is_traced: false }
    }
}

impl<'s> Type<'s> {
    /// The type of `self` in the rules of a schema; `None` if rules cannot see such a value.
    pub(crate) fn of_schema(schema: Node<'s>, is_root: bool) -> Option<Self> {
        let bound = |name| schema.get(name)?.as_int().map(|bound| bound.try_into().unwrap_or(0));
        let room = MAX_REQUEST_BYTES - 2;
        // A character may take four bytes.
        let text_size = bound("maxLength").map(|length: u64| length.saturating_mul(4));
        let collection = |kind, element, bound: Option<u64>, separators| {
            let element = Self::of_schema(element, false)?;
            let size = bound.unwrap_or_else(|| room / (element.least_bytes() + separators));
            Some(Self::holding(kind, element).sized(size))
        };
        let untraced = match (schema.str_at("type"), schema.str_at("format")) {
            _ if schema.is_true_at("x-kubernetes-int-or-string") => {
                Self::from(Kind::Dyn).sized(text_size.unwrap_or(room))
            }
            ("array", _) => collection(Kind::List, schema.get("items")?, bound("maxItems"), 1)?,
            ("object", _) => match schema.get("additionalProperties").filter(|values| values.is_map()) {
                Some(values) => collection(Kind::Map, values, bound("maxProperties"), 6)?,
                None if is_root || schema.is_true_at("x-kubernetes-embedded-resource") => {
                    Self::object(ObjectSchema::Resource(schema))
                }
                None => Self::object(ObjectSchema::Declared(schema)),
            },
            ("string", "byte") => Self::from(Kind::Bytes).sized(bound("maxLength").unwrap_or(room)),
            ("string", "duration") => Kind::Duration.into(),
            ("string", "date" | "date-time") => Kind::Timestamp.into(),
            ("string", _) => {
                let choices = schema.items_at("enum").filter_map(Node::as_str);
                let longest = choices.map(|choice| choice.len() as u64).max();
                Self::from(Kind::String).sized(text_size.or(longest).unwrap_or(room))
            }
            ("boolean", _) => Kind::Bool.into(),
            ("integer", _) => Kind::Int.into(),
            ("number", _) => Kind::Double.into(),
            _ => return None,
        };
        Some(Self { is_traced: true, ..untraced })
    }

    pub(crate) fn optional(self) -> Self {
        Self::holding(Kind::Optional, self)
    }

    /// How many such values fit in one request.
    pub(crate) fn most_in_a_request(&self) -> u64 {
        MAX_REQUEST_BYTES / (self.least_bytes() + 1)
    }

    /// The length of its shortest JSON.
    fn least_bytes(&self) -> u64 {
        match (self.kind, self.fields) {
            (_, Some(ObjectSchema::Declared(schema) | ObjectSchema::Resource(schema))) => {
                let mut required: Vec<_> = schema.items_at("required").filter_map(Node::as_str).collect();
                required.sort_unstable();
                required.dedup();
                let entry = |name: &str| {
                    let field = schema.dig(&["properties", name]).filter(|field| field.get("default").is_none())?;
                    Some(name.len() as u64 + 4 + Self::of_schema(field, false)?.least_bytes())
                };
                2 + required.into_iter().filter_map(entry).sum::<u64>()
            }
            (Kind::Dyn | Kind::Int | Kind::Double, _) => 1,
            (Kind::Duration, _) => 3,
            (Kind::Bool, _) => 4,
            (Kind::Timestamp, _) => 21,
            _ => 2,
        }
    }

    fn object(fields: ObjectSchema<'s>) -> Self {
        Self { fields: Some(fields), ..Kind::Object.into() }
    }

    pub(super) fn holding(kind: Kind, element: Self) -> Self {
        Self { element: Some(Rc::new(element)), ..kind.into() }
    }

    pub(super) fn sized(self, size: u64) -> Self {
        Self { size, ..self }
    }

    /// The same type as the result of a computation.
    pub(super) fn computed(self) -> Self {
        Self { is_traced: false, ..self }
    }

    fn part(&self, part: Self) -> Self {
        if self.is_traced { part } else { part.computed().sized(0) }
    }

    pub(super) fn element(&self) -> Self {
        self.part(self.element.as_deref().cloned().unwrap_or(Kind::Dyn.into()))
    }

    /// The type of a key or index.
    pub(super) fn key(&self) -> Self {
        match self.kind {
            Kind::List => Kind::Int,
            Kind::Map if self.is_traced => Kind::String,
            _ => Kind::Dyn,
        }
        .into()
    }

    /// The type of a field of an object, if it has one that rules can see.
    pub(super) fn field(&self, name: &str) -> Option<Self> {
        let declared = |schema: Node<'s>| Self::of_schema(schema.dig(&["properties", name])?, false);
        let field = match (self.fields?, name) {
            (ObjectSchema::Resource(schema), _) if declares_its_header(schema) => declared(schema)?,
            (ObjectSchema::Resource(_), "apiVersion" | "kind") | (ObjectSchema::Metadata, "name" | "generateName") => {
                Kind::String.into()
            }
            (ObjectSchema::Resource(_), "metadata") => Self::object(ObjectSchema::Metadata),
            (ObjectSchema::Declared(schema) | ObjectSchema::Resource(schema), _) => declared(schema)?,
            (ObjectSchema::Metadata, _) => return None,
        };
        Some(self.part(field))
    }

    pub(super) fn field_names(&self) -> impl Iterator<Item = &'s str> {
        let properties = match self.fields {
            Some(ObjectSchema::Declared(schema) | ObjectSchema::Resource(schema)) => schema.get("properties"),
            _ => None,
        };
        properties.into_iter().flat_map(Node::entries).map(|(name, _)| name)
    }

    pub(super) fn could_be(&self, kind: Kind) -> bool {
        self.kind == kind || self.kind == Kind::Dyn || kind == Kind::Dyn
    }

    /// Whether values of the two types may be compared, or stand in each other's place.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        use Kind::{Bool, Bytes, Double, Dyn, Int, List, Map, Null, String, Uint};
        match (self.kind, other.kind) {
            (Dyn, _) | (_, Dyn) => true,
            (Null, kind) | (kind, Null) => !matches!(kind, Bool | Bytes | Double | Int | List | Map | String | Uint),
            (left, right) if left != right => false,
            _ => match (self.fields, other.fields, &self.element, &other.element) {
                (Some(ObjectSchema::Declared(left)), Some(ObjectSchema::Declared(right)), ..) => {
                    left.id() == right.id()
                }
                (.., Some(left), Some(right)) => left.agrees_with(right),
                _ => true,
            },
        }
    }
}

/// Whether a resource's schema declares all that rules would otherwise be given.
fn declares_its_header(schema: Node<'_>) -> bool {
    let header: [&[&str]; 4] =
        [&["apiVersion"], &["kind"], &["metadata", "properties", "name"], &["metadata", "properties", "generateName"]];
    header.iter().all(|path| schema.get("properties").and_then(|properties| properties.dig(path)).is_some())
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.kind.name().trim_start_matches("google.protobuf.").trim_end_matches("_type"))?;
        self.element.as_ref().map_or(Ok(()), |element| write!(out, "({element})"))
    }
}
