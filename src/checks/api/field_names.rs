//! A misspelt field reads as absent, which would silence its rule. This test finds such names.
#![expect(clippy::disallowed_methods, reason = "this test reads the source")]

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

use crate::kubernetes::schema::builtin::{self, NEWEST, OLDEST, Shape, Type};

/// Keys of maps that rules look up, which no schema lists.
const MAP_KEYS: &[&str] = &["storage"];
/// Values that are spelt like fields.
const VALUES: &[&str] = &["foregroundDeletion"];

fn collect(of: Type, visited: &mut Vec<Type>, names: &mut BTreeSet<&'static str>) {
    if visited.contains(&of) {
        return;
    }
    visited.push(of);
    match *of.shape() {
        Shape::List(inner, _) | Shape::Map(inner) => collect(inner, visited, names),
        _ => {
            for (name, field) in (OLDEST..=NEWEST).flat_map(|minor| of.fields().in_release(minor)) {
                names.insert(name);
                collect(field, visited, names);
            }
        }
    }
}

#[test]
fn every_field_that_a_rule_names_is_in_a_schema() {
    let (mut visited, mut known) = (Vec::new(), BTreeSet::new());
    for kind in builtin::kinds() {
        collect(kind.root, &mut visited, &mut known);
    }
    known.extend(MAP_KEYS.iter().chain(VALUES));

    // What `at` is given, and any other string in camel case, since lists of fields reach it indirectly.
    let name = Regex::new(r#"\.at\("(\w+)"\)|"([a-z]+[A-Z]\w*)""#).unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/checks/api");
    let mut used = BTreeSet::new();
    for entry in ignore::Walk::new(folder).map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        let source = std::fs::read_to_string(entry.path()).unwrap();
        let rules = source.split("#[cfg(test)]").next().unwrap();
        // CEL's variables and the keys of JSON annotations are in camel case too.
        let is_field =
            |whole: &str| whole.starts_with(".at") || !(rules.contains("cel::") || rules.contains("go_json::"));
        let found = name.captures_iter(rules).map(|found| found.extract::<1>());
        used.extend(found.filter(|(whole, _)| is_field(whole)).map(|(_, [name])| name.to_owned()));
    }
    assert!(used.contains("containerPort"), "the scan finds no fields");
    let unknown: Vec<_> = used.iter().filter(|name| !known.contains(name.as_str())).collect();
    assert!(unknown.is_empty(), "no schema has {unknown:?}");
}
