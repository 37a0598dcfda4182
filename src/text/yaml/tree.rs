//! The tree: one flat array of slots, in which the children of a collection stand together.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::ser::{Serialize, Serializer};

use crate::text::path::{FieldPath, Step};
use crate::text::scan;
use crate::text::source::{Source, Span};

/// A map with more entries than this is searched through an index.
const LARGE_MAP: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Bool,
    Int,
    Float,
    /// Text that stands in the source as it is.
    Borrowed,
    /// Text that had to be unescaped or folded.
    Decoded,
    List,
    /// Its children are keys and values in turn.
    Map,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub kind: Kind,
    /// A key that replaced an earlier one of its map.
    pub repeated: bool,
    /// Of a map, the [`key_bit`] of each of its keys.
    pub key_bits: u16,
    /// Where the text or the children start, and their length; or the two halves of a number.
    pub first: u32,
    pub len: u32,
    pub parent: u32,
    pub span: Span,
}

/// Checks mostly ask for fields that are not written. This rules most of those out without a search.
#[inline(always)]
pub(super) fn key_bit(key: &[u8]) -> u16 {
    1 << ((key.len() + 5 * usize::from(key.first().copied().unwrap_or(0))) % 16)
}

impl Slot {
    pub fn new(kind: Kind, first: usize, len: usize, span: Span) -> Self {
        Self { kind, repeated: false, key_bits: 0, first: first as u32, len: len as u32, parent: u32::MAX, span }
    }

    pub fn number(kind: Kind, bits: u64, span: Span) -> Self {
        Self { first: bits as u32, len: (bits >> 32) as u32, ..Self::new(kind, 0, 0, span) }
    }

    pub fn bits(&self) -> u64 {
        u64::from(self.len) << 32 | u64::from(self.first)
    }

    pub fn range(&self) -> std::ops::Range<usize> {
        self.first as usize..self.first as usize + self.len as usize
    }

    pub fn is_collection(&self) -> bool {
        matches!(self.kind, Kind::List | Kind::Map)
    }
}

/// One document, with aliases and merges expanded and only the last of repeated keys kept.
#[derive(Debug)]
pub struct Document {
    pub(super) source: Arc<Source>,
    /// The root is the last.
    pub(super) slots: Vec<Slot>,
    pub(super) decoded: String,
    pub(super) span: Span,
    pub(super) has_repeated_keys: bool,
    pub(super) dropped: Option<Span>,
    /// The entries of large maps, by the hash of the map's first slot and the key. Made when first needed.
    pub(super) large_maps: OnceLock<FxHashMap<u64, usize>>,
}

/// Names a node of a document without borrowing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

impl Document {
    pub fn root(&self) -> Node<'_> {
        self.node(NodeId(self.slots.len() as u32 - 1))
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { document: self, slot: &self.slots[id.0 as usize] }
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The text between the document's separators, comments included.
    pub fn text(&self) -> &str {
        &self.source.text()[self.span.range()]
    }

    /// Where text starts that kubectl drops, because it follows the end of the document.
    pub fn dropped_text(&self) -> Option<Span> {
        self.dropped
    }

    /// The keys that replaced an earlier key of the same map.
    pub fn repeated_keys(&self) -> impl Iterator<Item = Node<'_>> {
        let slots = if self.has_repeated_keys { &self.slots[..] } else { &[] };
        slots.iter().filter(|slot| slot.repeated).map(|slot| Node { document: self, slot })
    }

    /// The position of the last entry of a large map whose key hashes as this one does.
    #[cold]
    fn position_in_large_map(&self, map: &Slot, key: &str) -> Option<usize> {
        let index = self.large_maps.get_or_init(|| {
            let maps = self.slots.iter().map(|slot| Node { document: self, slot }).filter(|map| map.len() > LARGE_MAP);
            let hashes = |map: Node<'_>| -> Vec<_> {
                map.entries().map(|(key, _)| FxBuildHasher.hash_one((map.slot.first, key))).zip(0..).collect()
            };
            maps.flat_map(hashes).collect()
        });
        index.get(&FxBuildHasher.hash_one((map.first, key))).copied()
    }

    /// Replaces each string, key or value, for which `rewrite` returns a new one.
    pub fn rewrite_strings(&mut self, mut rewrite: impl FnMut(&str) -> Option<String>) {
        self.large_maps.take();
        for index in 0..self.slots.len() {
            if let Some(text) = self.node(NodeId(index as u32)).as_str().and_then(&mut rewrite) {
                let slot = &mut self.slots[index];
                (slot.kind, slot.first, slot.len) = (Kind::Decoded, self.decoded.len() as u32, text.len() as u32);
                let parent = slot.parent as usize;
                if let Some(map) = self.slots.get_mut(parent).filter(|parent| parent.kind == Kind::Map) {
                    map.key_bits |= key_bit(text.as_bytes());
                }
                self.decoded.push_str(&text);
            }
        }
    }
}

/// What a node holds. A whole number is an `Int` however it was written, as it is on the wire.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(&'a str),
    List,
    Map,
}

/// A value, or the key of a map entry. Asking a node for what it is not gives nothing.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document,
    slot: &'a Slot,
}

impl<'a> Node<'a> {
    #[inline]
    pub fn value(self) -> Value<'a> {
        match self.slot.kind {
            Kind::Null => Value::Null,
            Kind::Bool => Value::Bool(self.slot.first != 0),
            Kind::Int => Value::Int(self.slot.bits() as i64),
            Kind::Float => Value::Float(f64::from_bits(self.slot.bits())),
            Kind::Borrowed | Kind::Decoded => Value::Str(self.text()),
            Kind::List => Value::List,
            Kind::Map => Value::Map,
        }
    }

    #[inline]
    fn store(self) -> &'a str {
        match self.slot.kind {
            Kind::Decoded => &self.document.decoded,
            _ => self.document.source.text(),
        }
    }

    #[inline]
    fn text(self) -> &'a str {
        &self.store()[self.slot.range()]
    }

    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        matches!(self.slot.kind, Kind::Borrowed | Kind::Decoded).then(|| self.text())
    }

    /// Any single value as text: a string's content, or a number or boolean as it is written.
    pub fn spelling(self) -> &'a str {
        self.as_str().unwrap_or(self.written())
    }

    pub fn as_int(self) -> Option<i64> {
        (self.slot.kind == Kind::Int).then(|| self.slot.bits() as i64)
    }

    pub fn as_bool(self) -> Option<bool> {
        (self.slot.kind == Kind::Bool).then_some(self.slot.first != 0)
    }

    pub fn is_null(self) -> bool {
        self.slot.kind == Kind::Null
    }

    pub fn is_list(self) -> bool {
        self.slot.kind == Kind::List
    }

    pub fn is_map(self) -> bool {
        self.slot.kind == Kind::Map
    }

    /// The number of items or entries.
    pub fn len(self) -> usize {
        match self.slot.kind {
            Kind::List => self.slot.len as usize,
            Kind::Map => self.slot.len as usize / 2,
            _ => 0,
        }
    }

    #[inline]
    fn children(self, kind: Kind) -> &'a [Slot] {
        if self.slot.kind == kind { &self.document.slots[self.slot.range()] } else { &[] }
    }

    #[inline]
    fn sibling(self, slot: &'a Slot) -> Self {
        Self { slot, ..self }
    }

    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator + Clone {
        self.children(Kind::List).iter().map(move |slot| self.sibling(slot))
    }

    pub fn item(self, index: usize) -> Option<Self> {
        self.children(Kind::List).get(index).map(|slot| self.sibling(slot))
    }

    pub fn entries(self) -> impl ExactSizeIterator<Item = (&'a str, Self)> + Clone {
        let (pairs, _) = self.children(Kind::Map).as_chunks();
        pairs.iter().map(move |[key, value]| (self.sibling(key).text(), self.sibling(value)))
    }

    /// The value under a key, null included.
    #[inline(always)]
    pub fn get(self, key: &str) -> Option<Self> {
        if self.slot.key_bits & key_bit(key.as_bytes()) == 0 { None } else { self.search(key) }
    }

    fn search(self, key: &str) -> Option<Self> {
        let (pairs, _) = self.children(Kind::Map).as_chunks();
        let is_key = |slot: &'a Slot| {
            slot.len as usize == key.len()
                && scan::is_same(&self.sibling(slot).store().as_bytes()[slot.range()], key.as_bytes())
        };
        if pairs.len() > LARGE_MAP
            && let Some([slot, value]) = pairs.get(self.document.position_in_large_map(self.slot, key)?)
            && is_key(slot)
        {
            return Some(self.sibling(value));
        }
        pairs.iter().find(|[slot, _]| is_key(slot)).map(|[_, value]| self.sibling(value))
    }

    pub fn dig(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The string under a key, or the empty string.
    pub fn str_at(self, key: &str) -> &'a str {
        self.get(key).and_then(Self::as_str).unwrap_or_default()
    }

    pub fn is_true_at(self, key: &str) -> bool {
        self.get(key).and_then(Self::as_bool) == Some(true)
    }

    /// The items of the list under a key.
    pub fn items_at(self, key: &str) -> impl Iterator<Item = Self> + Clone + use<'a> {
        self.get(key).into_iter().flat_map(Self::items)
    }

    pub fn step(self, step: &Step) -> Option<Self> {
        match step {
            Step::Key(key) => self.get(key),
            Step::Index(index) => self.item(*index),
        }
    }

    /// The deepest node on the way, and how many of the steps lead to it.
    pub fn nearest(self, steps: &[Step]) -> (Self, usize) {
        let mut node = self;
        for (taken, step) in steps.iter().enumerate() {
            match node.step(step) {
                Some(child) => node = child,
                None => return (node, taken),
            }
        }
        (node, steps.len())
    }

    pub fn id(self) -> NodeId {
        let offset = std::ptr::from_ref(self.slot).addr() - self.document.slots.as_ptr().addr();
        NodeId((offset / size_of::<Slot>()) as u32)
    }

    pub fn parent(self) -> Option<Self> {
        self.document.slots.get(self.slot.parent as usize).map(|slot| self.sibling(slot))
    }

    /// The key of the map entry that this node is the value, or the key, of.
    pub fn key(self) -> Option<Self> {
        let map = self.parent().filter(|parent| parent.is_map())?;
        let position = (self.id().0 - map.slot.first) & !1;
        Some(self.document.node(NodeId(map.slot.first + position)))
    }

    /// The way to this node from `root`, one of its ancestors.
    pub fn path_from(self, root: Self) -> FieldPath {
        let mut steps = Vec::new();
        let mut node = self;
        while node.id() != root.id()
            && let Some(parent) = node.parent()
        {
            steps.push(match node.key() {
                Some(key) => Step::Key(key.text().into()),
                None => Step::Index((node.id().0 - parent.slot.first) as usize),
            });
            node = parent;
        }
        steps.reverse();
        FieldPath(steps)
    }

    /// Where it is written in the source, with its quotes or block header.
    pub fn span(self) -> Span {
        self.slot.span
    }

    /// The text of [`Self::span`].
    pub fn written(self) -> &'a str {
        &self.document.source.text()[self.slot.span.range()]
    }

    pub fn document(self) -> &'a Document {
        self.document
    }

    pub fn to_json(self) -> serde_json::Value {
        serde_json::to_value(self).expect("keys are strings and numbers are finite")
    }
}

/// Equal content, wherever it is written and whatever the order of keys.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        fn sorted(map: Node<'_>) -> Vec<(&str, Node<'_>)> {
            let mut entries: Vec<_> = map.entries().collect();
            entries.sort_unstable_by_key(|(key, _)| *key);
            entries
        }
        self.value() == other.value()
            && self.len() == other.len()
            && self.items().eq(other.items())
            && (!self.is_map() || sorted(*self) == sorted(*other))
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value() {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(value) => serializer.serialize_bool(value),
            Value::Int(value) => serializer.serialize_i64(value),
            Value::Float(value) => serializer.serialize_f64(value),
            Value::Str(value) => serializer.serialize_str(value),
            Value::List => serializer.collect_seq(self.items()),
            Value::Map => serializer.collect_map(self.entries()),
        }
    }
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", self.to_json())
    }
}
