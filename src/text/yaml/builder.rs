//! Builds a [`Document`] from the nodes that a parser meets, in their order.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::Error;
use super::tree::{Document, Kind, Slot, Value, key_bit};
use crate::text::scan;
use crate::text::source::{Source, Span};

/// Checks recurse over the tree, so this bounds their stacks too.
pub const MAX_DEPTH: usize = 500;

/// Up to this many entries, comparing every pair of keys is quicker than hashing them.
const SMALL_MAP: usize = 24;

pub struct Builder<'s> {
    source: &'s Arc<Source>,
    /// The children of closed collections.
    slots: Vec<Slot>,
    /// The children, so far, of the open collections.
    pending: Vec<Slot>,
    open: Vec<Unclosed>,
    decoded: String,
    has_repeated_keys: bool,
}

struct Unclosed {
    kind: Kind,
    start: u32,
    first_pending: usize,
    /// The ranges of `pending` that `<<` brought: those keys give way without being repeats.
    merged: Vec<std::ops::Range<usize>>,
}

impl<'s> Builder<'s> {
    pub fn new(source: &'s Arc<Source>, span: Span) -> Self {
        Self {
            source,
            slots: Vec::with_capacity((span.range().len() / 10).min(4096)),
            pending: Vec::with_capacity(64),
            open: Vec::with_capacity(16),
            decoded: String::new(),
            has_repeated_keys: false,
        }
    }

    pub fn expects_key(&self) -> bool {
        self.open
            .last()
            .is_some_and(|open| open.kind == Kind::Map && (self.pending.len() - open.first_pending).is_multiple_of(2))
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// A string that stands in the source at `content`, and with its quotes at `span`.
    #[inline]
    pub fn borrowed(&mut self, content: Span, span: Span) {
        self.pending.push(Slot::new(Kind::Borrowed, content.start as usize, content.range().len(), span));
    }

    /// A scalar that is not a key, or a string that is.
    pub fn scalar(&mut self, value: Value<'_>, span: Span) -> Result<(), Error> {
        let slot = match value {
            Value::Str(text) => {
                self.decoded.push_str(text);
                Slot::new(Kind::Decoded, self.decoded.len() - text.len(), text.len(), span)
            }
            Value::Bool(value) => Slot::number(Kind::Bool, value.into(), span),
            Value::Int(value) => Slot::number(Kind::Int, value as u64, span),
            Value::Float(value) if value.is_finite() => Slot::number(Kind::Float, value.to_bits(), span),
            Value::Float(_) => return Err(Error::new("JSON has no infinity and no NaN; quote the value", span)),
            Value::Null | Value::List | Value::Map => Slot::new(Kind::Null, 0, 0, span),
        };
        self.pending.push(slot);
        Ok(())
    }

    /// A key of any type: JSON's keys are strings, so `on` becomes `true` and `0x10` becomes `16`.
    pub fn key(&mut self, value: Value<'_>, span: Span) -> Result<(), Error> {
        let text = match value {
            Value::Str(_) => return self.scalar(value, span),
            Value::Bool(value) => value.to_string(),
            Value::Int(value) => value.to_string(),
            Value::Float(value) => (value as f32).to_string(),
            Value::Null => return Err(Error::new("a key is null; quote it or name it", span)),
            Value::List | Value::Map => return Err(collection_as_key(span)),
        };
        self.scalar(Value::Str(&text), span)
    }

    #[inline]
    pub fn open(&mut self, kind: Kind, start: usize) -> Result<(), Error> {
        if self.open.len() == MAX_DEPTH {
            return Err(too_deep(Span::new(start, start)));
        }
        self.open.push(Unclosed { kind, start: start as u32, first_pending: self.pending.len(), merged: Vec::new() });
        Ok(())
    }

    /// Closes the innermost collection at `end`, or where its last child ends.
    pub fn close(&mut self, end: Option<usize>) {
        let open = self.open.pop().expect("parsers close only what they opened");
        let last_end = self.pending[open.first_pending..].last().map_or(open.start, |last| last.span.end);
        let span = Span { start: open.start, end: end.map_or(last_end.max(open.start), |end| end as u32) };
        let mut key_bits = 0;
        if open.kind == Kind::Map {
            let (pairs, _) = self.pending[open.first_pending..].as_chunks::<2>();
            key_bits = pairs.iter().fold(0, |bits, [key, _]| bits | key_bit(self.bytes(key)));
            if (key_bits.count_ones() as usize) < pairs.len() && self.may_repeat_keys(open.first_pending) {
                self.keep_last_keys(&open);
            }
        }
        let (first, len) = (self.slots.len(), self.pending.len() - open.first_pending);
        self.settle(open.first_pending);
        self.pending.push(Slot { key_bits, ..Slot::new(open.kind, first, len, span) });
    }

    /// Gives pending slots their final places, which their children can now point to.
    fn settle(&mut self, first_pending: usize) {
        let first = self.slots.len();
        self.slots.extend_from_slice(&self.pending[first_pending..]);
        for (offset, slot) in self.pending.drain(first_pending..).enumerate() {
            if slot.is_collection() {
                for child in &mut self.slots[slot.range()] {
                    child.parent = (first + offset) as u32;
                }
            }
        }
    }

    fn bytes(&self, slot: &Slot) -> &[u8] {
        let store = if slot.kind == Kind::Decoded { &self.decoded } else { self.source.text() };
        &store.as_bytes()[slot.range()]
    }

    fn may_repeat_keys(&self, first_pending: usize) -> bool {
        let (pairs, _) = self.pending[first_pending..].as_chunks::<2>();
        pairs.len() > SMALL_MAP
            || pairs.iter().enumerate().any(|(count, [key, _])| {
                pairs[..count]
                    .iter()
                    .any(|[other, _]| key.len == other.len && scan::is_same(self.bytes(key), self.bytes(other)))
            })
    }

    fn keep_last_keys(&mut self, open: &Unclosed) {
        let (pairs, _) = self.pending[open.first_pending..].as_chunks::<2>();
        let mut kept: Vec<[Slot; 2]> = Vec::with_capacity(pairs.len());
        let mut seen = FxHashMap::default();
        for (index, &[mut key, value]) in pairs.iter().enumerate() {
            let at = open.first_pending + 2 * index;
            let merge = open.merged.get(open.merged.partition_point(|range| range.end <= at));
            let is_written = !merge.is_some_and(|range| range.contains(&at));
            let (position, was_written) = seen.entry(self.bytes(&pairs[index][0])).or_insert((kept.len(), false));
            key.repeated = is_written && *was_written;
            *was_written |= is_written;
            match kept.get_mut(*position) {
                Some(entry) => *entry = [key, value],
                None => kept.push([key, value]),
            }
        }
        self.has_repeated_keys |= kept.iter().any(|[key, _]| key.repeated);
        self.pending.truncate(open.first_pending);
        self.pending.extend(kept.into_iter().flatten());
    }

    /// The node that was added or closed last.
    pub fn last(&self) -> Slot {
        *self.pending.last().expect("a node was added")
    }

    /// Makes that node start at its anchor.
    pub fn start_last_at(&mut self, start: usize) -> Slot {
        let last = self.pending.last_mut().expect("a node was added");
        last.span.start = start as u32;
        *last
    }

    /// Adds a copy of an earlier node. `spend` is told the length of each node's text, and may stop it.
    pub fn copy(&mut self, node: Slot, spend: &mut impl FnMut(usize) -> Result<(), Error>) -> Result<(), Error> {
        spend(if matches!(node.kind, Kind::Borrowed | Kind::Decoded) { node.len as usize } else { 0 })?;
        if !node.is_collection() {
            self.pending.push(Slot { repeated: false, ..node });
            return Ok(());
        }
        self.open(node.kind, node.span.start as usize)?;
        for child in node.range() {
            self.copy(self.slots[child], spend)?;
        }
        self.close(Some(node.span.end as usize));
        Ok(())
    }

    /// Turns the last node, an alias's copy, into a key.
    pub fn last_as_key(&mut self) -> Result<(), Error> {
        let slot = self.last();
        let value = match slot.kind {
            Kind::Borrowed | Kind::Decoded => return Ok(()),
            Kind::Bool => Value::Bool(slot.first != 0),
            Kind::Int => Value::Int(slot.bits() as i64),
            Kind::Float => Value::Float(f64::from_bits(slot.bits())),
            Kind::Null => Value::Null,
            Kind::List | Kind::Map => Value::Map,
        };
        self.pending.pop();
        self.key(value, slot.span)
    }

    /// Replaces the last entry, a `<<`, with the entries of its maps. Of several maps the first wins.
    pub fn merge_last(&mut self) -> Result<(), Error> {
        let value = self.last();
        self.pending.truncate(self.pending.len() - 2);
        let first = self.pending.len();
        let maps = if value.kind == Kind::List { &self.slots[value.range()] } else { &[value][..] };
        for map in maps.iter().rev() {
            if map.kind != Kind::Map {
                return Err(Error::new("`<<` merges only a map or a list of maps", map.span));
            }
            self.pending.extend_from_slice(&self.slots[map.range()]);
        }
        self.open.last_mut().expect("an entry is in a map").merged.push(first..self.pending.len());
        Ok(())
    }

    pub fn finish(mut self, span: Span, dropped: Option<Span>) -> Document {
        if self.pending.is_empty() {
            self.pending.push(Slot::new(Kind::Null, 0, 0, Span { end: span.start, ..span }));
        }
        self.settle(0);
        Document {
            source: self.source.clone(),
            slots: self.slots,
            decoded: self.decoded,
            span,
            has_repeated_keys: self.has_repeated_keys,
            dropped,
            large_maps: OnceLock::new(),
        }
    }
}

pub fn collection_as_key(span: Span) -> Error {
    Error::new("a map or list is used as a key; if this is `{{ }}`, the template was never rendered", span)
}

fn too_deep(span: Span) -> Error {
    Error::limit(format!("the document is nested deeper than the limit of {MAX_DEPTH} levels"), span)
}
