//! Compares a tree with a built-in type, as the API server's strict decoding does.

use super::types::{Expected, wrong_type};
use super::{apply, misplaced, scalars};
use crate::checks::Cursor;
use crate::kubernetes::schema::builtin::{Fields, JSON_SCHEMA, Shape, Type};
use crate::text::yaml::{Node, Value};

pub fn check(start: Cursor<'_>, start_type: Type) {
    if let Some(node) = start.node() {
        let minor = start.context().settings.kubernetes_minor;
        ShapeCheck { start, start_type, minor, is_strict: true }.value(node, start_type);
    }
}

#[derive(Clone, Copy)]
struct ShapeCheck<'a> {
    start: Cursor<'a>,
    start_type: Type,
    minor: u8,
    /// False below a type with a decoder of its own, which drops unknown fields in silence.
    is_strict: bool,
}

impl<'a> ShapeCheck<'a> {
    fn value(&self, node: Node<'a>, of_type: Type) {
        let at = self.start.to(node);
        match (of_type.shape(), node.value()) {
            (Shape::String | Shape::IntOrString, Value::Str(_))
            | (Shape::Bool | Shape::SchemaOrBool, Value::Bool(_))
            | (Shape::Int64, Value::Int(_))
            | (Shape::Number | Shape::Quantity, Value::Int(_) | Value::Float(_))
            | (Shape::Any, _)
            | (_, Value::Null) => {}
            (Shape::Struct(fields), Value::Map) => self.fields(node, *fields),
            (Shape::Map(value_type), Value::Map) => {
                for (_, value) in node.entries() {
                    self.value(value, *value_type);
                }
            }
            (Shape::List(item_type, identity), Value::List) => {
                for item in node.items() {
                    if item.is_null() {
                        apply::null_item(at.to(item));
                    }
                    self.value(item, *item_type);
                }
                if node.len() > 1 && self.is_strict {
                    apply::repeated_items(at, *identity);
                }
            }
            (Shape::Int32 | Shape::IntOrString, Value::Int(number)) => {
                if i32::try_from(number).is_err() {
                    scalars::overflow(at, 32);
                }
            }
            (Shape::Int32, Value::Float(number)) if number.fract() == 0.0 => scalars::overflow(at, 32),
            (Shape::Int64, Value::Float(number)) if number.fract() == 0.0 => scalars::overflow(at, 64),
            (Shape::Quantity, Value::Str(text)) => scalars::quantity(at, text),
            (Shape::Bytes, Value::Str(text)) => scalars::base64(at, text),
            (Shape::Bytes, Value::List) => scalars::byte_list(at),
            (Shape::Time, Value::Str(text)) => scalars::time(at, text),
            (Shape::MicroTime, Value::Str(text)) => scalars::micro_time(at, text),
            (Shape::SchemaOrSchemas | Shape::SchemaOrBool | Shape::SchemaOrStrings, Value::Map) => self.schema(node),
            (Shape::SchemaOrSchemas, Value::List) => node.items().for_each(|item| self.schema(item)),
            (Shape::SchemaOrStrings, Value::List) => {
                for item in at.items().filter(|item| item.is_set() && item.str().is_none()) {
                    wrong_type(item, Expected::String);
                }
            }
            // Their decoders look at the first character only, and pass over anything else.
            (Shape::SchemaOrSchemas | Shape::SchemaOrStrings, _) => {}
            (shape, _) => wrong_type(at, Expected::of(shape)),
        }
    }

    fn fields(&self, node: Node<'a>, fields: Fields) {
        for (name, value) in node.entries() {
            match fields.get(name, self.minor) {
                Some(field_type) => self.value(value, field_type),
                None if self.is_strict => misplaced::report(self.start, self.start_type, value, fields),
                None => {}
            }
        }
    }

    fn schema(&self, node: Node<'a>) {
        Self { is_strict: false, ..*self }.value(node, JSON_SCHEMA);
    }
}
