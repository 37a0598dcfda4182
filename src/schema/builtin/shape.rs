//! The structure of built-in types. Rows refer to each other by number and not by pointer, so that
//! the tables are read in place, with nothing to parse or relocate at start-up.

use super::Releases;
use super::tables::{FIELDS, NAMES, SHAPES};
use crate::path::Step;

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
pub struct Field(pub(super) u16, pub(super) u8, pub(super) Type, pub(super) Releases);

impl Type {
    #[inline]
    pub fn shape(self) -> &'static Shape {
        &SHAPES[usize::from(self.0)]
    }

    /// None for what is not a struct.
    pub fn fields(self) -> Fields {
        if let Shape::Struct(fields) = self.shape() { *fields } else { Fields(0, 0) }
    }

    pub fn field(self, name: &str, minor: u8) -> Option<Self> {
        self.fields().get(name, minor)
    }

    /// The type of a list's items, or else the type itself.
    pub fn item(self) -> Self {
        if let Shape::List(item, _) = self.shape() { *item } else { self }
    }

    pub fn step(self, step: &Step, minor: u8) -> Option<Self> {
        match (self.shape(), step) {
            (Shape::List(inner, _), Step::Index(_)) | (Shape::Map(inner), Step::Key(_)) => Some(*inner),
            (Shape::Struct(fields), Step::Key(name)) => fields.get(name, minor),
            _ => None,
        }
    }
}

impl Fields {
    #[inline]
    fn rows(self) -> &'static [Field] {
        &FIELDS[usize::from(self.0)..usize::from(self.1)]
    }

    /// The rows of a name: more than one if its type changed between releases.
    #[inline]
    fn named(self, name: &str) -> impl Iterator<Item = &'static Field> {
        let rows = self.rows();
        let shorter = rows.partition_point(|row| usize::from(row.1) < name.len());
        let same_length = rows[shorter..].iter().take_while(|row| usize::from(row.1) == name.len());
        same_length.filter(|row| NAMES.as_bytes()[row.name_range()] == *name.as_bytes())
    }

    #[inline]
    pub fn get(self, name: &str, minor: u8) -> Option<Type> {
        self.named(name).find(|row| row.3.has(minor)).map(|row| row.2)
    }

    /// The releases that have a field, if any does.
    pub fn releases(self, name: &str) -> Option<Releases> {
        self.named(name).map(|row| row.3.0).reduce(|all, more| all | more).map(Releases)
    }

    pub fn in_release(self, minor: u8) -> impl Iterator<Item = (&'static str, Type)> {
        self.rows().iter().filter(move |row| row.3.has(minor)).map(|row| (&NAMES[row.name_range()], row.2))
    }
}

impl Field {
    #[inline]
    fn name_range(&self) -> std::ops::Range<usize> {
        usize::from(self.0)..usize::from(self.0) + usize::from(self.1)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{NEWEST, OLDEST, find};
    use super::*;

    #[test]
    fn every_field_is_found_in_each_of_its_releases() {
        for fields in (0..SHAPES.len()).map(|index| Type(index as u16).fields()) {
            for minor in OLDEST..=NEWEST {
                for (name, of_type) in fields.in_release(minor) {
                    assert_eq!(fields.get(name, minor), Some(of_type), "{name} in 1.{minor}");
                }
            }
        }
    }

    #[test]
    fn a_field_knows_its_releases() {
        let spec = find("v1", "Service").unwrap().root.field("spec", 29).unwrap().fields();
        assert_eq!(spec.get("trafficDistribution", 29), None);
        assert_eq!(spec.releases("trafficDistribution").map(Releases::first), Some(30));
        assert_eq!(spec.releases("colour"), None);
    }
}
