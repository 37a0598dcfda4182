//! The rows of the generated tables. They refer to each other by number and not by pointer, so that
//! the tables are read in place, with nothing to parse or relocate at start-up.

use crate::common::model::group_of;

/// A set of minor versions, a bit for each from the oldest that is supported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Releases(pub(super) u16);

/// A kind in one `apiVersion`.
#[derive(Debug)]
pub struct Kind {
    pub kind: &'static str,
    pub api_version: &'static str,
    /// The name of its resource, as in RBAC and admission rules.
    pub plural: &'static str,
    pub namespaced: bool,
    pub root: Type,
    /// The releases that can serve it, if need be behind a flag.
    pub served: Releases,
    pub by_default: Releases,
    pub deprecated: Releases,
    /// The release that removed it, or is announced to.
    pub removal: Option<u8>,
}

impl Kind {
    pub fn group(&self) -> &'static str {
        group_of(self.api_version)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type(pub(super) u16);

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    String,
    Bool,
    Int32,
    Int64,
    Number,
    /// Base64.
    Bytes,
    Time,
    MicroTime,
    Quantity,
    IntOrString,
    Any,
    /// The three unions within a CustomResourceDefinition's schema.
    SchemaOrSchemas,
    SchemaOrBool,
    SchemaOrStrings,
    List(Type, Identity),
    Map(Type),
    Struct(Fields),
}

/// What server-side apply tells the items of a list apart by.
#[derive(Clone, Copy, Debug)]
pub enum Identity {
    Position,
    Value,
    Keys(&'static [&'static str]),
}

/// A range of `FIELDS`, sorted by the length of the name and then by the name.
#[derive(Clone, Copy, Debug)]
pub struct Fields(pub(super) u16, pub(super) u16);

/// The offset and length of its name in `NAMES`, its type, and the releases that have it with that type.
pub struct FieldRow(pub(super) u16, pub(super) u8, pub(super) Type, pub(super) Releases);
