//! What a target is made from: files of the repository, and fields of its Flux or Argo CD owner.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::follow::agrees;
use crate::common::model::{Object, OwnerEdits, Render, Target};
use crate::render::tool::Toolbox;
use crate::text::path::FieldPath;
use crate::text::source::Source;
use crate::text::trace::{Data, Value};
use crate::text::trace::{Fit, Layer, Origin, Spot, Text};
use crate::text::yaml::Node;

pub struct ReplayInputs<'a> {
    pub target: &'a Target,
    pub toolbox: &'a Toolbox,
    /// Renders the owner's own target.
    owner_render: Box<dyn Fn() -> Option<Render> + 'a>,
    files: RefCell<FxHashMap<PathBuf, Option<Arc<Source>>>>,
    beside_owner: OnceCell<Vec<Object>>,
}

impl<'a> ReplayInputs<'a> {
    pub fn new(target: &'a Target, toolbox: &'a Toolbox, owner_render: impl Fn() -> Option<Render> + 'a) -> Self {
        Self {
            target,
            toolbox,
            owner_render: Box::new(owner_render),
            files: Default::default(),
            beside_owner: Default::default(),
        }
    }

    pub fn read(&self, path: &Path) -> Option<Arc<Source>> {
        let read = || self.toolbox.boundary(path, &self.target.repository).read_input(path).ok();
        self.files.borrow_mut().entry(path.into()).or_insert_with(read).clone()
    }

    /// The owner, and the ConfigMaps that are rendered with it.
    pub fn owner_objects(&self) -> impl Iterator<Item = &Object> {
        let config_maps = std::iter::once_with(|| {
            self.beside_owner.get_or_init(|| {
                let render = (self.owner_render)().unwrap_or_default();
                render.objects().filter(|object| object.kind() == "ConfigMap").collect()
            })
        });
        self.target.owner.iter().map(|owner| &owner.object).chain(config_maps.flatten())
    }

    fn owner_node(&self, field: &FieldPath) -> Option<Node<'a>> {
        Some(self.target.owner.as_ref()?.object.root().nearest(field.steps()).0)
    }

    /// The entry of a ConfigMap beside the owner that holds a text.
    fn config_entry(&self, is_wanted: impl Fn(&str, &str) -> bool) -> Option<Node<'_>> {
        let mut entries = self.owner_objects().filter_map(|object| object.root().get("data")).flat_map(Node::entries);
        entries.find(|(key, value)| value.as_str().is_some_and(|text| is_wanted(key, text))).map(|(_, value)| value)
    }

    /// An overlay as a kustomization whose values were written in the owner.
    pub fn overlay(&self, overlay: &OwnerEdits) -> Value {
        Value::map(overlay.fields.iter().filter_map(|(name, field)| {
            let value = Value::parse(&Text::new(field.to_string(), Origin::default())).pop()?;
            let written = overlay.written.get(name).and_then(|field| self.owner_node(field));
            Some((name, written.map_or_else(|| value.clone(), |node| adopt(&value, node))))
        }))
    }

    /// Values that the owner holds, as a map or as text, or names.
    pub fn values(&self, yaml: &str, written: Option<&FieldPath>) -> Value {
        let parse = |text: &Text| Value::parse(text).pop().unwrap_or_default();
        match self.values_text(yaml, written) {
            Some(text) => parse(&text),
            None => self.adopted(parse(&Text::new(yaml, Origin::given())), written),
        }
    }

    /// Values that stand as text in the owner, or in a ConfigMap that it names.
    pub fn values_text(&self, yaml: &str, written: Option<&FieldPath>) -> Option<Text> {
        let node = self.owner_node(written?)?;
        let named = || node.get("kind").and_then(|_| self.config_entry(|_, text| text == yaml));
        let holder = Some(node).filter(|node| node.as_str() == Some(yaml)).or_else(named)?;
        Some(Text::of_scalar(holder, Layer::Override))
    }

    pub fn adopted(&self, value: Value, written: Option<&FieldPath>) -> Value {
        written.and_then(|field| self.owner_node(field)).map_or_else(|| value.clone(), |node| adopt(&value, node))
    }

    /// A release's name or namespace, with its place if the owner's `spec` spells it out.
    pub fn owner_string(&self, string: &str) -> Value {
        let fields: [&[&str]; 4] = [
            &["spec", "releaseName"],
            &["spec", "targetNamespace"],
            &["spec", "source", "helm", "releaseName"],
            &["spec", "destination", "namespace"],
        ];
        let mut nodes = fields.iter().filter_map(|field| self.target.owner.as_ref()?.object.root().dig(field));
        nodes
            .find(|node| node.as_str() == Some(string))
            .map_or_else(|| string.into(), |node| Value::read(node, Layer::Base))
    }

    /// The value of a variable of Flux's `postBuild`.
    pub fn variable(&self, name: &str) -> Option<Text> {
        let value = self.target.substitution.as_ref()?.variables.get(name)?.as_deref()?;
        let inline = self.target.owner.as_ref()?.object.root().dig(&["spec", "postBuild", "substitute", name]);
        let written = inline.or_else(|| self.config_entry(|key, text| key == name && text == value));
        Some(written.map_or_else(|| Text::new(value, Origin::default()), |node| Text::of_scalar(node, Layer::Override)))
    }
}

/// Gives a value the places of the node that it was made from, which may have another shape:
/// Flux's `commonMetadata.labels` becomes `labels[0].pairs`, and a parameter's `value` a nested map.
fn adopt(value: &Value, node: Node<'_>) -> Value {
    let at = |node: Node<'_>| Origin::at(Spot::of(node), Layer::Override);
    let key = at(node.key().unwrap_or(node));
    let data = match &value.data {
        Data::Map(_) => {
            let child = |name: &str| node.get(name).or_else(|| node.entries().find_map(|(_, inner)| inner.get(name)));
            let entries = value.entries().into_iter();
            Value::map(entries.map(|(name, value)| (name.clone(), adopt(&value, child(&name).unwrap_or(node))))).data
        }
        Data::List(_) => {
            let items = value.items().into_iter().enumerate();
            Value::list(items.map(|(index, item)| adopt(&item, node.item(index).unwrap_or(node)))).data
        }
        data => {
            let node = node.get("value").unwrap_or(node);
            let is_scalar = !node.is_map() && !node.is_list();
            let origin = if is_scalar { at(node) } else { key.clone().fitting(Fit::Partly) };
            let data = match data {
                Data::Str(_) if agrees(value, node) => Value::from(Text::of_scalar(node, Layer::Override)).data,
                Data::Str(text) => Value::from(Text::new(text.as_str(), origin.clone())).data,
                data => data.clone(),
            };
            return Value::new(data, origin).under(key);
        }
    };
    Value::new(data, key.clone()).under(key)
}
