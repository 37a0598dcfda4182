//! An object as the server sees it once it has applied defaults and pruned nulls. Nothing is copied.

use std::cell::Cell;

use super::{Schema, Tree};
use crate::common::config::ApplyMode;
use crate::text::yaml::{Document, Node, NodeId, Value};

#[derive(Clone, Copy)]
pub struct View<'a> {
    /// In the object, or in the schema's document if it is a default.
    pub node: Node<'a>,
    pub schema: &'a Schema,
}

pub struct Reader<'a> {
    pub tree: &'a Tree,
    document: &'a Document,
    mode: ApplyMode,
    depends_on_mode: Cell<bool>,
}

impl<'a> Reader<'a> {
    /// `document` is the one that the tree was compiled from.
    pub fn new(tree: &'a Tree, document: &'a Document, mode: ApplyMode) -> Self {
        Self { tree, document, mode, depends_on_mode: Cell::new(false) }
    }

    /// Whether what was read so far depends on how the object is applied.
    pub fn depends_on_mode(&self) -> bool {
        self.depends_on_mode.get()
    }

    pub fn root(&self, node: Node<'a>) -> View<'a> {
        self.view(node, &self.tree.root)
    }

    /// A default or a choice of the schema.
    pub fn constant(&self, id: NodeId) -> Node<'a> {
        self.document.node(id)
    }

    fn view(&self, node: Node<'a>, schema: &'a Schema) -> View<'a> {
        let schema = self.tree.resolve(schema);
        match schema.default {
            Some(default) if node.is_null() && !schema.is_nullable => View { node: self.constant(default), schema },
            _ => View { node, schema },
        }
    }

    /// Asking notes that the outcome depends on the mode.
    pub fn is_server_side(&self) -> bool {
        self.depends_on_mode.set(true);
        self.mode == ApplyMode::Server
    }

    /// Client-side apply drops a key whose value is null.
    fn is_sent(&self, value: Node<'_>) -> bool {
        !value.is_null() || self.is_server_side()
    }

    fn default_of(&self, schema: &'a Schema) -> Option<View<'a>> {
        Some(self.view(self.constant(schema.default?), schema))
    }

    pub fn get(&self, map: View<'a>, key: &str) -> Option<View<'a>> {
        match map.node.get(key).filter(|value| self.is_sent(*value)) {
            Some(value) => Some(self.view(value, map.schema.field(key).unwrap_or(Schema::any()))),
            None if map.node.is_map() => self.default_of(map.schema.properties.get(key)?),
            None => None,
        }
    }

    /// The entries that are written, unknown ones too, and then the defaults of those that are not.
    pub fn fields(&self, map: View<'a>) -> impl Iterator<Item = (&'a str, View<'a>)> {
        let written = map.node.entries().filter(|(_, value)| self.is_sent(*value));
        let written =
            written.map(move |(key, value)| (key, self.view(value, map.schema.field(key).unwrap_or(Schema::any()))));
        let absent =
            map.schema.defaulted.iter().filter(move |key| !map.node.get(key).is_some_and(|value| self.is_sent(value)));
        written.chain(absent.filter_map(move |key| Some((&**key, self.get(map, key)?))))
    }

    pub fn items(&self, list: View<'a>) -> impl Iterator<Item = View<'a>> {
        list.node.items().map(move |item| self.view(item, list.schema.items()))
    }

    pub fn to_json(&self, view: View<'a>) -> serde_json::Value {
        match view.node.value() {
            Value::Map => self.fields(view).map(|(key, field)| (key, self.to_json(field))).collect(),
            Value::List => self.items(view).map(|item| self.to_json(item)).collect(),
            _ => view.node.to_json(),
        }
    }
}
