//! From a schema as it is written to a [`Tree`]. Patterns and rules are only interned here; each is
//! compiled when a value first needs it.

use rustc_hash::FxHashMap;

use super::{Bound, CelRule, Count, ListType, Logic, Schema, Tree, Types, field_path};
use crate::kubernetes::schema::cel::Program;
use crate::kubernetes::schema::formats::Format;
use crate::text::syntax::go_regex::Pattern;
use crate::text::yaml::{Node, Value};

impl Tree {
    /// The `openAPIV3Schema` of a CRD, as Kubernetes 1.`minor` reads it.
    pub fn of_resource(schema: Node<'_>, minor: u8) -> Self {
        Compiler::new(minor).tree(schema, Unknown::Refused).with_resource_root()
    }

    /// A part of such a schema, for checking its default. The server checks that as it is written,
    /// without the defaults of the fields inside.
    pub fn of_default(schema: Node<'_>, minor: u8) -> Self {
        fn forget_defaults(schema: &mut Schema) {
            schema.default = None;
            let children = schema.properties.values_mut().chain(schema.values.as_deref_mut());
            children.chain(schema.items.as_deref_mut()).for_each(forget_defaults);
        }
        // Here the server keeps the formats that it does not know. They admit any text, as `password` does.
        let compiler = Compiler { unknown_format: Format::named("password", minor), ..Compiler::new(minor) };
        let mut tree = compiler.tree(schema, Unknown::Refused);
        forget_defaults(&mut tree.root);
        tree
    }

    /// A JSON Schema for a whole object, as in kubeconform's catalogues.
    pub fn of_json_schema(schema: Node<'_>, minor: u8) -> Self {
        Compiler::new(minor).tree(schema, Unknown::Allowed).with_resource_root()
    }

    /// A JSON Schema for a file that is no object.
    pub fn of_file_schema(schema: Node<'_>, minor: u8) -> Self {
        Compiler::new(minor).tree(schema, Unknown::Allowed)
    }

    /// The shape of an object's own type and metadata is checked for every kind alike, so the
    /// schema only adds its bounds on the name.
    fn with_resource_root(mut self) -> Self {
        add_header(&mut self.root);
        self.root.is_embedded = false;
        if let Some(metadata) = self.root.properties.get_mut("metadata") {
            let mut properties = std::mem::take(&mut metadata.properties);
            properties.retain(|name, _| matches!(&**name, "name" | "generateName"));
            properties.values_mut().for_each(|name| (name.types, name.is_nullable) = (Types::ANY, true));
            *metadata = Schema { properties, reaches_rules: metadata.reaches_rules, ..Schema::open() };
        }
        self
    }
}

/// What a key is that a schema does not name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unknown {
    /// An error, unless the schema preserves unknown fields.
    Refused,
    /// Fine, unless `additionalProperties` is false.
    Allowed,
}

struct Compiler<'a> {
    minor: u8,
    unknown_format: Option<&'static Format>,
    /// The `$ref`s that were met.
    wanted: Vec<&'a str>,
}

impl<'a> Compiler<'a> {
    fn new(minor: u8) -> Self {
        Self { minor, unknown_format: None, wanted: Vec::new() }
    }

    fn tree(mut self, schema: Node<'a>, unknown: Unknown) -> Tree {
        let root = self.schema(schema, unknown);
        let mut tree = Tree { root, references: FxHashMap::default(), has_outside_references: false };
        while let Some(reference) = self.wanted.pop() {
            match follow(schema, reference) {
                Some(_) if tree.references.contains_key(reference) => {}
                Some(target) => _ = tree.references.insert(reference.into(), self.schema(target, unknown)),
                None => tree.has_outside_references = true,
            }
        }
        tree
    }

    fn schema(&mut self, node: Node<'a>, unknown: Unknown) -> Schema {
        let mut schema = Schema { keeps_unknown: unknown == Unknown::Allowed, ..Schema::default() };
        let is_embedded = node.is_true_at("x-kubernetes-embedded-resource");
        for (keyword, value) in node.entries() {
            match keyword {
                "properties" => {
                    let properties = value.entries().map(|(name, field)| {
                        let unknown = if is_embedded && name == "metadata" { Unknown::Allowed } else { unknown };
                        (name.into(), self.schema(field, unknown))
                    });
                    schema.properties = properties.collect();
                }
                "patternProperties" => {
                    let patterns =
                        value.entries().map(|(key, field)| (Pattern::shared(key), self.schema(field, unknown)));
                    schema.pattern_properties = patterns.collect();
                }
                "additionalProperties" => match value.value() {
                    Value::Map => schema.values = Some(self.schema(value, unknown).into()),
                    Value::Bool(false) => schema.keeps_unknown = false,
                    // The server keeps the keys, but nothing in a map below them.
                    Value::Bool(true) if unknown == Unknown::Refused => {
                        schema.values = Some(Schema { is_nullable: true, ..Schema::default() }.into());
                    }
                    _ => {}
                },
                "items" if value.is_map() => schema.items = Some(self.schema(value, unknown).into()),
                "$ref" => {
                    schema.reference = value.as_str().map(Into::into);
                    self.wanted.extend(value.as_str());
                }
                "format" => {
                    let name = value.as_str().filter(|name| !name.is_empty());
                    schema.format = name.and_then(|name| Format::named(name, self.minor).or(self.unknown_format));
                }
                _ => constraint(&mut schema, keyword, value, node),
            }
        }
        if node.is_true_at("x-kubernetes-int-or-string") {
            schema.types = Types::INT_OR_STRING;
        }
        if node.is_true_at("x-kubernetes-preserve-unknown-fields") {
            preserve_unknown(&mut schema);
        }
        if is_embedded {
            add_header(&mut schema);
        }
        schema.is_nullable |= schema.types.includes(Types::NULL);
        schema.logic = self.logic(node);
        let defaulted = schema.properties.iter().filter(|(_, field)| field.default.is_some());
        schema.defaulted = defaulted.map(|(name, _)| name.clone()).collect();
        let mut children = schema.properties.values().chain(schema.values.as_deref()).chain(schema.items.as_deref());
        let reaches_rules = !schema.rules.is_empty() || children.any(|child| child.reaches_rules);
        Schema { reaches_rules, ..schema }
    }

    fn logic(&mut self, node: Node<'a>) -> Option<Box<Logic>> {
        if !node.entries().any(|(keyword, _)| matches!(keyword, "allOf" | "anyOf" | "oneOf" | "not" | "if")) {
            return None;
        }
        let [all_of, any_of, one_of] = ["allOf", "anyOf", "oneOf"]
            .map(|keyword| node.items_at(keyword).map(|branch| self.schema(branch, Unknown::Allowed)).collect());
        let mut single =
            |keyword| node.get(keyword).filter(|part| part.is_map()).map(|part| self.schema(part, Unknown::Allowed));
        let not = single("not");
        let condition = single("if").map(|test| {
            [test, single("then").unwrap_or_else(Schema::open), single("else").unwrap_or_else(Schema::open)]
        });
        Some(Box::new(Logic { all_of, any_of, one_of, not, condition }))
    }
}

/// Reads a keyword that holds no schema.
fn constraint(schema: &mut Schema, keyword: &str, value: Node<'_>, whole: Node<'_>) {
    let count = value.as_int().map(|count| usize::try_from(count).unwrap_or(0));
    let bound = |exclusive| number(value).map(|limit| Bound { limit, is_exclusive: whole.is_true_at(exclusive) });
    let exclusive_bound = number(value).map(|limit| Bound { limit, is_exclusive: true });
    let set_count = |range: &mut Count| match count {
        Some(count) if keyword.starts_with("min") => range.min = count,
        count => range.max = count.or(range.max),
    };
    match keyword {
        "type" => {
            schema.types =
                value.items().chain([value]).filter_map(Node::as_str).map(type_named).fold(Types::ANY, Types::or)
        }
        "nullable" => schema.is_nullable = value.as_bool() == Some(true),
        "default" if !value.is_null() => schema.default = Some(value.id()),
        "enum" => schema.choices = value.items().map(Node::id).collect(),
        "const" => schema.choices = vec![value.id()],
        "pattern" => schema.pattern = value.as_str().filter(|pattern| !pattern.is_empty()).map(Pattern::shared),
        "minLength" | "maxLength" => set_count(&mut schema.length),
        "minItems" | "maxItems" => set_count(&mut schema.item_count),
        "minProperties" | "maxProperties" => set_count(&mut schema.property_count),
        "minimum" => schema.minimum = bound("exclusiveMinimum"),
        "maximum" => schema.maximum = bound("exclusiveMaximum"),
        "exclusiveMinimum" => schema.minimum = exclusive_bound.or(schema.minimum),
        "exclusiveMaximum" => schema.maximum = exclusive_bound.or(schema.maximum),
        "multipleOf" => schema.multiple_of = number(value),
        "required" => schema.required = names(value),
        "uniqueItems" if value.as_bool() == Some(true) => schema.list_type = ListType::Set,
        "x-kubernetes-list-type" if value.as_str() == Some("set") => schema.list_type = ListType::Set,
        "x-kubernetes-list-map-keys" if value.len() > 0 => schema.list_type = ListType::Map(names(value)),
        "x-kubernetes-validations" => schema.rules = value.items().filter_map(rule).collect(),
        _ => {}
    }
}

fn rule(written: Node<'_>) -> Option<CelRule> {
    let program = |key| Some(written.str_at(key)).filter(|source| !source.trim().is_empty()).map(Program::shared);
    Some(CelRule {
        program: program("rule")?,
        message: written.str_at("message").trim().into(),
        message_program: program("messageExpression"),
        field: field_path::parse(written.str_at("fieldPath")).unwrap_or_default(),
        has_optional_old_self: written.is_true_at("optionalOldSelf"),
    })
}

/// On a list, preserving reaches its items.
fn preserve_unknown(schema: &mut Schema) {
    schema.keeps_unknown = true;
    if let Some(items) = &mut schema.items {
        preserve_unknown(items);
    }
}

fn add_header(schema: &mut Schema) {
    schema.is_embedded = true;
    for name in ["apiVersion", "kind", "metadata"] {
        schema.properties.entry(name.into()).or_insert_with(Schema::open);
    }
}

fn number(node: Node<'_>) -> Option<f64> {
    match node.value() {
        Value::Int(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        _ => None,
    }
}

fn names(list: Node<'_>) -> Vec<Box<str>> {
    list.items().filter_map(Node::as_str).map(Into::into).collect()
}

fn type_named(name: &str) -> Types {
    match name {
        "string" => Types::STRING,
        "integer" => Types::INTEGER,
        "number" => Types::NUMBER,
        "boolean" => Types::BOOLEAN,
        "array" => Types::ARRAY,
        "object" => Types::OBJECT,
        "null" => Types::NULL,
        _ => Types::ANY,
    }
}

/// The target of a `$ref` within the same file.
fn follow<'a>(root: Node<'a>, reference: &str) -> Option<Node<'a>> {
    reference.strip_prefix('#')?.split('/').skip(1).try_fold(root, |node, step| {
        node.get(&step.replace("~1", "/").replace("~0", "~")).or_else(|| node.item(step.parse().ok()?))
    })
}
