//! The keywords of one level of a CRD's schema. A large CRD has thousands, so each is read once.

use super::super::rules::{CONFLICT, INVALID, REQUIRED};
use super::super::seen::Seen;
use crate::checks::{Cursor, quoted};
use crate::common::model::Fault;
use crate::text::syntax::go_regex;

pub(super) const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub(super) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub(super) const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
pub(super) const LIST_TYPE: &str = "x-kubernetes-list-type";
pub(super) const MAP_KEYS: &str = "x-kubernetes-list-map-keys";
pub(super) const MAP_TYPE: &str = "x-kubernetes-map-type";

/// What a schema has that the checks of its structure follow up.
#[derive(Default)]
pub(super) struct Present<'a> {
    pub type_name: &'a str,
    pub properties: Option<Cursor<'a>>,
    /// `additionalProperties`, if it is a schema.
    pub values: Option<Cursor<'a>>,
    pub items: Option<Cursor<'a>>,
    pub is_embedded: bool,
    pub has_logic: bool,
    pub has_default: bool,
    pub has_rules: bool,
}

/// The keywords of a schema that the server sees.
pub(super) fn given(schema: Cursor<'_>) -> impl Iterator<Item = (&str, Cursor<'_>)> {
    schema.entries().filter(|(keyword, value)| is_given(keyword, *value))
}

/// Whether the server tells this value of a keyword from its absence.
fn is_given(keyword: &str, value: Cursor<'_>) -> bool {
    if keyword == "items" {
        // The server reads anything but a schema or a list of them as absent.
        return value.len() > 0 || value.is_map();
    }
    let counts_when_zero = keyword.starts_with("min")
        || keyword.starts_with("max")
        || matches!(
            keyword,
            "default" | "multipleOf" | "additionalProperties" | "additionalItems" | "$ref" | LIST_TYPE | MAP_TYPE
        );
    if counts_when_zero { value.is_set() } else { !value.is_zero() }
}

pub(super) fn check(schema: Cursor<'_>) -> Present<'_> {
    let mut present = Present::default();
    for (keyword, value) in schema.entries() {
        match keyword {
            "description" => {}
            "type" => present.type_name = value.text(),
            "properties" => present.properties = Some(value),
            "items" if value.node().is_some_and(|items| items.is_list() && items.len() > 0) => {
                value.refuse(&INVALID, "items is a list of schemas", "give one schema for all items");
            }
            "items" => present.items = value.is_map().then_some(value),
            "additionalProperties" => {
                present.values = value.is_map().then_some(value);
                let has_properties = schema.at("properties").len() > 0;
                value.if_set().forbidden_if(has_properties && !value.is_true(), "beside properties");
            }
            "default" => present.has_default = value.is_set(),
            "allOf" | "anyOf" | "oneOf" | "not" => present.has_logic = true,
            "x-kubernetes-validations" => present.has_rules = value.len() > 0,
            EMBEDDED => present.is_embedded = value.is_true(),
            _ => constraint(schema, keyword, value),
        }
    }
    present
}

fn constraint(schema: Cursor<'_>, keyword: &str, value: Cursor<'_>) {
    let unsupported = |help: &str| {
        value.report(Fault::new(&INVALID, format!("a CRD's schema cannot have {keyword}")).help(help).on_key())
    };
    let needs_type = |wanted| {
        let fault = || Fault::new(&CONFLICT, format!("{keyword} needs the type {wanted}"));
        (schema.at("type").text() != wanted).then(|| fault().help("remove it, or change the type"))
    };
    match keyword {
        "$ref" if value.is_set() => unsupported("write the schema out in its place"),
        "id" | "$schema" | "additionalItems" | "dependencies" if is_given(keyword, value) => unsupported("remove it"),
        "definitions" | "patternProperties" if value.len() > 0 => unsupported("use properties or additionalProperties"),
        "uniqueItems" if value.is_true() => unsupported("set x-kubernetes-list-type: set in its place"),
        "pattern" => {
            if let Err(error) = go_regex::check(value.text()) {
                let help = "the server uses Go's regular expressions (RE2)";
                value.refuse(&INVALID, format!("the pattern is invalid: {error}"), help);
            }
        }
        PRESERVE_UNKNOWN => _ = value.if_set().must(Cursor::is_true, "may only be true", "remove it"),
        INT_OR_STRING if value.is_true() => {
            for other in [PRESERVE_UNKNOWN, EMBEDDED] {
                schema.at(other).optional().forbidden("on an int-or-string");
            }
        }
        MAP_TYPE => _ = value.if_set().one_of(&["granular", "atomic"]).test(|_| needs_type("object")),
        LIST_TYPE => {
            let list_type = value.if_set().one_of(&["atomic", "set", "map"]).test(|_| needs_type("array"));
            list_type.then(|_| list(schema, value.text()));
        }
        MAP_KEYS if schema.at(LIST_TYPE).text() != "map" => {
            value.optional().forbidden("unless x-kubernetes-list-type is map")
        }
        _ => {}
    }
}

fn list(schema: Cursor<'_>, list_type: &str) {
    let items = schema.at("items");
    if list_type != "atomic" {
        items.at("nullable").optional().forbidden("on the items of a set or map");
    }
    let must_be_atomic = |keyword: Cursor| {
        keyword.refuse(&CONFLICT, "the items of a set must be atomic", format!("set {} to atomic", keyword.name()));
    };
    match (list_type, items.at("type").text()) {
        ("set", "object") if items.at(MAP_TYPE).text() != "atomic" => must_be_atomic(items.at(MAP_TYPE)),
        ("set", "array") if items.at(LIST_TYPE).str().is_some_and(|inner| inner != "atomic") => {
            must_be_atomic(items.at(LIST_TYPE))
        }
        ("map", "object") => schema.at(MAP_KEYS).required().then(|keys| map_keys(keys, items)),
        ("map", _) if items.is_set() => {
            let message = "the items of a list of type map must be objects";
            items.at("type").refuse(&CONFLICT, message, "use a list of type set");
        }
        _ => {}
    }
}

fn map_keys<'a>(keys: Cursor<'a>, items: Cursor<'a>) {
    let mut seen = Seen::new();
    let required = Seen::of(items.at("required").items().map(Cursor::text));
    for key in keys.items() {
        key.if_set().unique(&mut seen);
        let Some(property) = items.at("properties").entry(key.text()) else {
            key.refers_to_nothing("property", items.at("properties").entries().map(|(name, _)| name));
            continue;
        };
        let is_scalar = |type_name: Cursor| !matches!(type_name.text(), "array" | "object");
        property.at("type").if_set().must(is_scalar, "must be a scalar in a list's key", "choose another key");
        property.at("nullable").optional().forbidden("on a list's key");
        if !property.at("default").is_set() && !required.contains(key.text()) {
            let message = format!("the list's key {} may be absent", quoted(key.text()));
            property.at("default").refuse(&REQUIRED, message, "list it under required, or give it a default");
        }
    }
}

/// Where in its CRD's schema a schema stands.
#[derive(Clone, Copy)]
pub(super) struct SchemaPosition {
    pub is_root: bool,
    pub header: Header,
    /// It lies below `additionalProperties`.
    pub is_in_map: bool,
    /// Its old value can be told on an update: every list around it is of type map.
    pub has_old_value: bool,
    /// How often its value can occur in one object, if every list and map around it is bounded.
    pub occurrences: Option<u64>,
}

impl SchemaPosition {
    pub const ROOT: Self =
        Self { is_root: true, header: Header::None, is_in_map: false, has_old_value: true, occurrences: Some(1) };
}

/// Whose `apiVersion`, `kind` or `metadata` a schema lies in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Header {
    None,
    Root,
    Embedded,
}
