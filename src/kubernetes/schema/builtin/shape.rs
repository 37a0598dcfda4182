//! Lookups in the tables of built-in types.

use super::rows::{FieldRow, Fields, Releases, Shape, Type};
use super::tables::{FIELDS, NAMES, OLDEST, SHAPES};
use crate::text::path::Step;
use crate::text::scan;

impl Releases {
    #[inline]
    pub fn has(self, minor: u8) -> bool {
        self.0.checked_shr(minor.wrapping_sub(OLDEST).into()).is_some_and(|bits| bits & 1 == 1)
    }

    pub fn first(self) -> u8 {
        OLDEST + self.0.trailing_zeros() as u8
    }

    pub fn last(self) -> u8 {
        OLDEST + self.0.ilog2() as u8
    }
}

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
    fn rows(self) -> &'static [FieldRow] {
        &FIELDS[usize::from(self.0)..usize::from(self.1)]
    }

    /// The rows of a name: more than one if its type changed between releases.
    #[inline]
    fn named(self, name: &str) -> impl Iterator<Item = &'static FieldRow> {
        let rows = self.rows();
        let shorter = rows.partition_point(|row| usize::from(row.1) < name.len());
        let same_length = rows[shorter..].iter().take_while(|row| usize::from(row.1) == name.len());
        same_length.filter(|row| scan::is_same(&NAMES.as_bytes()[row.name_range()], name.as_bytes()))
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

/// Whether any built-in type has a field of this name.
pub fn is_field_name(name: &str) -> bool {
    FIELDS.iter().any(|row| NAMES[row.name_range()] == *name)
}

impl FieldRow {
    #[inline]
    fn name_range(&self) -> std::ops::Range<usize> {
        usize::from(self.0)..usize::from(self.0) + usize::from(self.1)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{NEWEST, find};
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
