//! A CRD's schema must be structural: every field has one type, declared outside of any logic.

use super::super::rules::{CONFLICT, INVALID, REQUIRED};
use super::keywords::{
    self, EMBEDDED, Header, INT_OR_STRING, LIST_TYPE, MAP_KEYS, MAP_TYPE, PRESERVE_UNKNOWN, SchemaPosition, given,
};
use super::validations::{self, Costs};
use crate::checks::{Cursor, quoted};

const HEADER: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// What a schema may not hold inside `allOf`, `anyOf`, `oneOf` and `not`.
const STRUCTURE: [&str; 13] = [
    "type",
    "title",
    "description",
    "nullable",
    "default",
    "additionalProperties",
    PRESERVE_UNKNOWN,
    EMBEDDED,
    INT_OR_STRING,
    LIST_TYPE,
    MAP_KEYS,
    MAP_TYPE,
    "x-kubernetes-validations",
];

/// What the root may not hold beside a status subresource.
const WHOLE_OBJECT: [&str; 10] =
    ["allOf", "anyOf", "oneOf", "not", "enum", "default", "minProperties", "maxProperties", MAP_TYPE, EMBEDDED];

/// Checks the `default` of a schema as a custom resource is checked; the flag says that its CEL rules can run.
pub type DefaultCheck = fn(Cursor<'_>, bool);

/// Checks the schema of one item of `spec.versions`.
pub(super) fn check(root: Cursor<'_>, version: Cursor<'_>, check_default: DefaultCheck) {
    let has_status = version.at("subresources").at("status").is_set();
    let (mut costs, mut defaulted) = (Costs::default(), Vec::new());
    walk(root, SchemaPosition::ROOT, &mut costs, &mut defaulted);
    for schema in defaulted {
        check_default(schema, costs.is_complete());
    }
    costs.check_total();
    root.at("nullable").optional().forbidden("at the root");
    root.at("additionalProperties").if_set().forbidden("at the root");
    for (_, value) in given(root).filter(|(keyword, _)| has_status && WHOLE_OBJECT.contains(keyword)) {
        value.if_set().forbidden("at the root of a version with a status subresource");
    }
    root_metadata(root.at("properties").at("metadata"));
    for branch in logic_of(root) {
        completeness(branch, root);
    }
}

/// `defaulted` collects the schemas whose default the server checks.
fn walk<'a>(schema: Cursor<'a>, position: SchemaPosition, costs: &mut Costs<'a>, defaulted: &mut Vec<Cursor<'a>>) {
    let present = keywords::check(schema);
    let is_resource = position.is_root || present.is_embedded;
    own_type(schema, &present, position);
    if is_resource {
        header(schema, &present);
    }
    if present.has_logic {
        logic(schema);
    }
    match position.header {
        Header::Root => schema.at("default").if_set().forbidden("in an object's own apiVersion, kind or metadata"),
        Header::None if present.has_default && !position.is_in_map => defaulted.push(schema),
        _ => {}
    }
    if present.is_embedded && position.header != Header::None {
        schema.at(EMBEDDED).if_set().forbidden("inside apiVersion, kind or metadata");
    }
    if present.has_rules {
        validations::check(schema, position, costs);
    }

    let inner = SchemaPosition { is_root: false, ..position };
    let repeated = |bound| Some(position.occurrences?.saturating_mul(schema.at(bound).int()?.try_into().unwrap_or(0)));
    for (name, property) in present.properties.into_iter().flat_map(Cursor::entries) {
        let own_header = if position.is_root { Header::Root } else { Header::Embedded };
        let header = if is_resource && HEADER.contains(&name) { own_header } else { position.header };
        walk(property, SchemaPosition { header, ..inner }, costs, defaulted);
    }
    if let Some(values) = present.values {
        let occurrences = repeated("maxProperties");
        walk(values, SchemaPosition { occurrences, is_in_map: true, ..inner }, costs, defaulted);
    }
    if let Some(items) = present.items {
        let has_old_value = position.has_old_value && schema.at(LIST_TYPE).text() == "map";
        walk(items, SchemaPosition { occurrences: repeated("maxItems"), has_old_value, ..inner }, costs, defaulted);
    }
}

fn own_type(schema: Cursor<'_>, present: &keywords::Present<'_>, position: SchemaPosition) {
    let may_be_untyped = || schema.at(INT_OR_STRING).is_true() || schema.at(PRESERVE_UNKNOWN).is_true();
    match present.type_name {
        "" if present.is_embedded || !may_be_untyped() => {
            let help = format!("give it a type, or set {PRESERVE_UNKNOWN} or {INT_OR_STRING}");
            schema.at("type").refuse(&REQUIRED, format!("the schema of {} has no type", schema.name()), help);
        }
        "" | "object" => {}
        _ if position.is_root || present.is_embedded => _ = schema.at("type").if_set().one_of(&["object"]),
        "array" if present.items.is_none() && schema.at("items").len() == 0 => {
            let message = format!("the array {} has no items", schema.name());
            schema.at("items").refuse(&REQUIRED, message, "give the schema of its items");
        }
        "array" | "string" | "integer" | "number" | "boolean" => {}
        _ => _ = schema.at("type").if_set().one_of(&["object", "array", "string", "integer", "number", "boolean"]),
    }
}

/// What a schema for a whole object says of its type and metadata.
fn header(schema: Cursor<'_>, present: &keywords::Present<'_>) {
    for (name, wanted) in HEADER.into_iter().zip(["string", "string", "object"]) {
        let property = schema.at("properties").at(name);
        if property.is_set() && property.at("type").text() != wanted {
            let message = format!("{name} must have the type {wanted}");
            property.at("type").refuse(&INVALID, message, format!("write type: {wanted}"));
        }
    }
    if present.is_embedded {
        schema.at("additionalProperties").if_set().forbidden("on an embedded resource");
        if schema.at("properties").len() == 0 && !schema.at(PRESERVE_UNKNOWN).is_true() {
            let help = format!("declare its properties, or set {PRESERVE_UNKNOWN}");
            schema.at(EMBEDDED).refuse(&REQUIRED, "the embedded resource has no fields", help);
        }
    }
}

fn root_metadata(metadata: Cursor<'_>) {
    const HARMLESS: [&str; 5] = ["type", "properties", "default", "example", "externalDocs"];
    let keywords = given(metadata).filter(|(keyword, _)| !HARMLESS.contains(keyword));
    let properties = metadata.at("properties").entries().filter(|(name, _)| !matches!(*name, "name" | "generateName"));
    for (name, value) in keywords.chain(properties) {
        let help = "the server knows the schema of metadata; a CRD may only restrict name and generateName";
        value.refuse(&CONFLICT, format!("the schema of metadata cannot have {}", quoted(name)), help);
    }
}

fn logic_of(schema: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    let lists = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(move |keyword| schema.at(keyword).items());
    lists.chain(schema.at("not").present())
}

/// Checks the logic of a structural schema, where only the usual spelling of int-or-string has types.
fn logic(schema: Cursor<'_>) {
    let spells_int_or_string = |holder: &Cursor| {
        let types = holder.at("anyOf").items().map(|branch| {
            let is_bare = given(branch).all(|(keyword, _)| keyword == "type");
            if is_bare { branch.at("type").text() } else { "" }
        });
        types.eq(["integer", "string"])
    };
    let holders = [Some(schema), schema.at("allOf").items().next()].into_iter().flatten().filter(spells_int_or_string);
    let exempt: Vec<_> = holders.filter_map(|holder| Some(holder.at("anyOf").node()?.id())).collect();
    let is_exempt =
        |branch: Cursor| branch.node().and_then(|node| node.parent()).is_some_and(|list| exempt.contains(&list.id()));
    for branch in logic_of(schema) {
        nested(branch, &is_exempt);
    }
}

fn nested(branch: Cursor<'_>, is_exempt: &dyn Fn(Cursor<'_>) -> bool) {
    if is_exempt(branch) {
        return;
    }
    let present = keywords::check(branch);
    for (keyword, value) in given(branch).filter(|(keyword, _)| STRUCTURE.contains(keyword)) {
        let message = format!("{keyword} cannot be used inside allOf, anyOf, oneOf or not");
        value.refuse(&CONFLICT, message, "declare the field once outside them, and keep only its constraints here");
    }
    branch.at("properties").at("metadata").if_set().forbidden("inside allOf, anyOf, oneOf or not");
    let properties = present.properties.into_iter().flat_map(Cursor::entries).map(|(_, property)| property);
    for inner in properties.chain(present.items).chain(logic_of(branch)) {
        nested(inner, is_exempt);
    }
}

/// The logic at the root may speak only of fields that the structure declares.
fn completeness(branch: Cursor<'_>, structure: Cursor<'_>) {
    for inner in logic_of(branch) {
        completeness(inner, structure);
    }
    let properties =
        branch.at("properties").entries().map(|(name, inner)| (inner, structure.at("properties").entry(name)));
    let items = branch.at("items").present().map(|inner| (inner, structure.at("items").present()));
    for (inner, declared) in properties.chain(items) {
        match declared {
            Some(declared) => completeness(inner, declared),
            None => {
                let message = format!("{} appears only inside allOf, anyOf, oneOf or not", inner.name());
                inner.refuse(&REQUIRED, message, "declare it, with its type, outside them too");
            }
        }
    }
}
