//! A tree of values that can be merged and patched, in which each remembers where it was written.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::text::{Fit, Layer, Origin, Spot, Text};
use crate::text::budget::{Budget, Exceeded};
use crate::text::source::Source;
use crate::text::yaml::{self, Node, Piece};

/// Clones of a collection share their content, as in Go.
#[derive(Clone, Debug, Default)]
pub enum Data {
    #[default]
    Nil,
    Bool(bool),
    Int(i64),
    /// Every number that was read from YAML is one, as in helm.
    Float(f64),
    Str(Rc<Text>),
    List(Rc<RefCell<Vec<Value>>>),
    Map(Rc<RefCell<BTreeMap<String, Value>>>),
    /// The result of something that is not replayed, such as a random password.
    Unknown,
}

/// A template can nest collections without end, so they are taken apart in a loop and not by recursion.
impl Drop for Data {
    fn drop(&mut self) {
        let mut orphans = Vec::new();
        self.release_children(&mut orphans);
        while let Some(orphan) = orphans.pop() {
            orphan.data.release_children(&mut orphans);
        }
    }
}

impl Data {
    /// Empties a collection that nothing else shares.
    fn release_children(&self, orphans: &mut Vec<Value>) {
        match self {
            Self::List(items) if Rc::strong_count(items) == 1 => orphans.append(&mut items.borrow_mut()),
            Self::Map(entries) if Rc::strong_count(entries) == 1 => orphans.extend(entries.take().into_values()),
            _ => {}
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Value {
    pub data: Data,
    /// A collection's key stands for it. A string's text has origins of its own.
    pub origin: Origin,
    /// The origin of the key that it stands under.
    pub key: Origin,
    /// Only in a replay that is observed.
    pub path: Option<ValuePath>,
}

/// How a template reaches a value from its root: `Values`, `image`, `tag`.
pub type ValuePath = Rc<[String]>;

impl Value {
    pub fn new(data: Data, origin: Origin) -> Self {
        Self { data, origin, key: Origin::default(), path: None }
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Data::List(Rc::new(RefCell::new(items.into_iter().collect()))).into()
    }

    pub fn map<K: Into<String>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Data::Map(Rc::new(RefCell::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))).into()
    }

    pub fn empty_map() -> Self {
        Data::Map(Rc::default()).into()
    }

    /// The first document of a file; nil if it cannot be read.
    pub fn load(source: &Arc<Source>, layer: Layer) -> Self {
        yaml::parse(source).map(|document| Self::read(document.root(), layer)).unwrap_or_default()
    }

    /// A node of a file.
    pub fn read(node: Node<'_>, layer: Layer) -> Self {
        Self::build(node, &|scalar| Text::of_scalar(scalar, layer), &|node| Origin::at(Spot::of(stand_in(node)), layer))
    }

    /// The documents of YAML that stands inside a string or was printed by a template.
    pub fn parse(text: &Text) -> Vec<Self> {
        Self::parse_cut(text, |piece, _| piece)
    }

    /// The same, of as much of each document as `cut` leaves.
    pub fn parse_cut(text: &Text, cut: impl Fn(Piece, &Source) -> Piece) -> Vec<Self> {
        let source = Source::generated(text.as_str());
        let text_of = |scalar: Node<'_>| {
            let mut content = Text::default();
            let inner = Text::of_scalar(scalar, Layer::Base);
            for (piece, origin) in inner.pieces(0..inner.len()) {
                let range = origin.written.map(|spot| spot.span.range()).unwrap_or_default();
                match origin.fit {
                    Fit::Verbatim => content.append_part(text, range),
                    _ => content.push(piece, text.suspect(range).derived()),
                }
            }
            // Line ends differ where the text held carriage returns.
            if content.as_str() == inner.as_str() { content } else { text.rewritten(inner.as_str()) }
        };
        let origin_of = |node: Node<'_>| printed_origin(text, node);
        let pieces = yaml::split(source.text()).into_iter();
        let documents =
            pieces.flat_map(|piece| cut(piece, &source).parse(&source)).filter(|document| !document.root().is_null());
        documents.map(|document| Self::build(document.root(), &text_of, &origin_of)).collect()
    }

    fn build(node: Node<'_>, text_of: &impl Fn(Node<'_>) -> Text, origin_of: &impl Fn(Node<'_>) -> Origin) -> Self {
        let child = |child| Self::build(child, text_of, origin_of);
        let data = match node.value() {
            yaml::Value::Null => Data::Nil,
            yaml::Value::Bool(value) => Data::Bool(value),
            yaml::Value::Int(value) => Data::Float(value as f64),
            yaml::Value::Float(value) => Data::Float(value),
            yaml::Value::Str(_) => Data::Str(Rc::new(text_of(node))),
            yaml::Value::List => Self::list(node.items().map(child)).data,
            yaml::Value::Map => Self::map(node.entries().map(|(key, value)| (key, child(value)))).data,
        };
        let key = node.key().map(origin_of).unwrap_or_default();
        Self { data, origin: origin_of(node), key, path: None }
    }

    pub fn under(self, key: Origin) -> Self {
        Self { key, ..self }
    }

    /// The key that it stands under, as text.
    pub fn key_text(&self, key: String) -> Text {
        Text::new(key, self.key.derived())
    }

    /// Where to point for the value as a whole.
    pub fn whole(&self) -> Origin {
        self.as_text().map_or_else(|| self.origin.clone(), Text::origin)
    }

    pub fn is_nil(&self) -> bool {
        matches!(self.data, Data::Nil)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.data, Data::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.data, Data::List(_))
    }

    /// Go's truth: anything but a zero value or an empty collection.
    pub fn is_true(&self) -> bool {
        match self.data {
            Data::Bool(value) => value,
            Data::Int(value) => value != 0,
            Data::Float(value) => value != 0.0,
            Data::Unknown => true,
            _ => self.len() > 0,
        }
    }

    /// Nil, or a string or a collection of no length.
    pub fn is_unset(&self) -> bool {
        matches!(self.data, Data::Nil | Data::Str(_) | Data::List(_) | Data::Map(_)) && self.len() == 0
    }

    /// Gives it a path, and all that is in it.
    pub fn with_paths(self, path: &[String]) -> Self {
        for (key, child) in self.entries() {
            self.set(&key, child.with_paths(&[path, std::slice::from_ref(&key)].concat()));
        }
        Self { path: Some(path.into()), ..self }
    }

    /// Makes it the entry or the item `step` of `parent`, unless it has a path already.
    pub fn placed(mut self, parent: &Self, step: &str) -> Self {
        if let (None, Some(above)) = (&self.path, &parent.path) {
            self.path = Some(above.iter().cloned().chain([step.into()]).collect());
        }
        self
    }

    /// Like [`Self::child`], but nil for what is absent, and with a path if this has one.
    pub fn below(&self, step: &str) -> Self {
        self.child(step).unwrap_or_default().placed(self, step)
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Data::Str(text) = &self.data { Some(text) } else { None }
    }

    /// Empty for anything but a string.
    pub fn as_str(&self) -> &str {
        self.as_text().map_or("", Text::as_str)
    }

    /// A scalar as text.
    pub fn spelling(&self) -> Option<Text> {
        match &self.data {
            Data::Str(text) => Some(Text::clone(text)),
            Data::Bool(flag) => Some(Text::new(flag.to_string(), self.origin.clone())),
            _ => self.as_number().map(|number| Text::new(number.to_string(), self.origin.clone())),
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self.data {
            Data::Int(value) => Some(value as f64),
            Data::Float(value) => Some(value),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        if let Data::Map(entries) = &self.data { entries.borrow().get(key).cloned() } else { None }
    }

    /// The value under some keys, or nil.
    pub fn dig(&self, keys: &[&str]) -> Self {
        keys.iter().try_fold(self.clone(), |value, key| value.get(key)).unwrap_or_default()
    }

    /// The value under a key, or nil.
    pub fn at(&self, key: &str) -> Self {
        self.get(key).unwrap_or_default()
    }

    /// The map under some keys, made where it is missing.
    pub fn ensure(&self, keys: &[&str], origin: &Origin) -> Self {
        keys.iter().fold(self.clone(), |parent, key| {
            parent.get(key).filter(Self::is_map).unwrap_or_else(|| {
                let map = Self::new(Data::Map(Rc::default()), origin.clone()).under(origin.clone());
                parent.set(key, map.clone());
                map
            })
        })
    }

    pub fn set(&self, key: &str, value: Self) {
        if let Data::Map(entries) = &self.data {
            entries.borrow_mut().insert(key.into(), value);
        }
    }

    pub fn remove(&self, key: &str) -> Option<Self> {
        if let Data::Map(entries) = &self.data { entries.borrow_mut().remove(key) } else { None }
    }

    pub fn item(&self, index: usize) -> Option<Self> {
        if let Data::List(items) = &self.data { items.borrow().get(index).cloned() } else { None }
    }

    /// The entry under a key, or the item at an index that is written as text.
    pub fn child(&self, step: &str) -> Option<Self> {
        self.get(step).or_else(|| self.item(step.parse().ok()?))
    }

    pub fn items(&self) -> Vec<Self> {
        if let Data::List(items) = &self.data { items.borrow().clone() } else { Vec::new() }
    }

    /// A document, or the items of a List in its place.
    pub fn objects(self) -> Vec<Self> {
        match self.get("items") {
            Some(items) if self.at("kind").as_str().ends_with("List") => items.items(),
            _ => vec![self],
        }
    }

    pub fn entries(&self) -> Vec<(String, Self)> {
        let Data::Map(entries) = &self.data else { return Vec::new() };
        entries.borrow().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// The items of a list, or the values of a map.
    pub fn children(&self) -> Vec<Self> {
        if let Data::Map(entries) = &self.data { entries.borrow().values().cloned().collect() } else { self.items() }
    }

    pub fn len(&self) -> usize {
        match &self.data {
            Data::Str(text) => text.len(),
            Data::List(items) => items.borrow().len(),
            Data::Map(entries) => entries.borrow().len(),
            _ => 0,
        }
    }

    /// Pays for a walk over all of it. Success also proves that it holds no cycle and is safe to recurse into.
    pub fn pay_for_walk(&self, budget: &Budget) -> Result<(), Exceeded> {
        let _level = budget.descend()?;
        budget.spend(2 + self.as_text().map_or(0, Text::weight))?;
        self.entries().iter().try_for_each(|(key, _)| budget.spend(2 + key.len() / 16))?;
        self.children().iter().try_for_each(|child| child.pay_for_walk(budget))
    }

    /// A copy that shares no collection with this.
    pub fn deep_copy(&self) -> Self {
        let data = match &self.data {
            Data::List(items) => Self::list(items.borrow().iter().map(Self::deep_copy)).data,
            Data::Map(map) => Self::map(map.borrow().iter().map(|(key, value)| (key, value.deep_copy()))).data,
            scalar => scalar.clone(),
        };
        Self { data, ..self.clone() }
    }
}

/// The key, for a collection or an empty value.
fn stand_in(node: Node<'_>) -> Node<'_> {
    if node.is_map() || node.is_list() || node.written().is_empty() { node.key().unwrap_or(node) } else { node }
}

/// The origin of a node that was parsed from `text`.
fn printed_origin(text: &Text, node: Node<'_>) -> Origin {
    let range = node.span().range();
    let of_key = || node.key().map(|key| text.suspect(key.span().range()).derived());
    if node.is_map() || node.is_list() {
        let opening = text.pieces(range.start..range.start).find(|(_, origin)| origin.fit == Fit::Opening);
        match opening.map(|(_, origin)| origin).filter(|origin| origin.layer > Layer::Base) {
            // The template has added entries of its own.
            Some(origin) if text.suspect(range.end.saturating_sub(2)..range.end).layer == Layer::Base => {
                origin.approximate()
            }
            Some(origin) => origin.fitting(Fit::Derived),
            None => of_key().unwrap_or_else(|| text.suspect(range.start..range.start + 1).derived()),
        }
    } else if range.is_empty() {
        let rest = text.as_str().get(range.start..).unwrap_or_default();
        let line = range.start..range.start + rest.find('\n').unwrap_or(rest.len());
        let unprinted = text.pieces(line).find(|(piece, origin)| piece.is_empty() && origin.spot().is_some());
        unprinted.map(|(_, origin)| origin.derived()).or_else(of_key).unwrap_or_default()
    } else {
        text.suspect(range).derived()
    }
}

/// Equal content, wherever it was written.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            (Data::Nil, Data::Nil) => true,
            (Data::Bool(left), Data::Bool(right)) => left == right,
            (Data::Str(left), Data::Str(right)) => left.as_str() == right.as_str(),
            (Data::List(left), Data::List(right)) => left == right,
            (Data::Map(left), Data::Map(right)) => left == right,
            _ => self.as_number().is_some_and(|number| other.as_number() == Some(number)),
        }
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Self::new(data, Origin::default())
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Data::Str(Rc::new(text)).into()
    }
}

/// A string that no file holds.
impl From<&str> for Value {
    fn from(string: &str) -> Self {
        Text::new(string, Origin::default()).into()
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Data::Bool(value).into()
    }
}
