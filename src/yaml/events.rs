//! The whole of YAML, from the events of a parser with libyaml's grammar, which is kubectl's too.

use std::sync::Arc;

use base64::Engine;
use libyaml_safer::{EventData, Parser, ScalarStyle};
use rustc_hash::FxHashMap;

use super::builder::{Builder, collection_as_key};
use super::tree::{Document, Kind, Slot, Value};
use super::{Error, scalar};
use crate::source::{Source, Span};

const MAX_ALIASED_BYTES: usize = 64 << 20;

pub fn parse(source: &Arc<Source>, piece: Span) -> Result<Document, Error> {
    let text = source.text()[piece.range()].trim_start_matches('\u{feff}');
    let base = piece.end as usize - text.len();
    let span = |start: u64, end: u64| {
        let offset = |index: u64| base + text.floor_char_boundary(index as usize);
        Span::new(offset(start), offset(end.max(start)))
    };
    let syntax_error = |error: libyaml_safer::Error| {
        // A construct that is never closed is noticed late, so its start is the place to look.
        let is_unclosed = error.problem_mark().is_some_and(|mark| mark.index as usize >= text.len())
            || error.problem().contains("expected ':'");
        let mark = error.context_mark().filter(|_| is_unclosed).or(error.problem_mark());
        let at = mark.map_or(0, |mark| mark.index);
        let context = error.context().filter(|context| !context.is_empty());
        let message = [error.problem()].into_iter().chain(context).collect::<Vec<_>>().join(" ");
        Error::new(message, span(at, at + 1))
    };

    let mut parser = Parser::new();
    parser.set_encoding(libyaml_safer::Encoding::Utf8);
    parser.set_input(text.as_bytes());
    let mut tree = Tree::new(Builder::new(source, piece));
    let end = loop {
        let event = parser.parse().map_err(syntax_error)?;
        match event.data {
            EventData::StreamEnd => return Ok(tree.builder.finish(piece, None)),
            EventData::DocumentEnd { .. } => break event.end_mark.index,
            data => tree.add(data, span(event.start_mark.index, event.end_mark.index))?,
        }
    };
    let dropped = match parser.parse() {
        Ok(event) if event.data == EventData::StreamEnd => None,
        Ok(event) => Some(event.start_mark.index),
        Err(error) => Some(error.problem_mark().map_or(end, |mark| mark.index)),
    };
    Ok(tree.builder.finish(piece, dropped.map(|at| span(at, at + 1))))
}

struct Tree<'s> {
    builder: Builder<'s>,
    anchors: FxHashMap<String, Slot>,
    /// The anchor, if any, of each open collection.
    open_anchors: Vec<Option<String>>,
    /// The depths of the maps in which a `<<` waits for its value.
    merges: Vec<usize>,
    budget: AliasBudget,
}

impl<'s> Tree<'s> {
    fn new(builder: Builder<'s>) -> Self {
        let (open_anchors, merges) = Default::default();
        Self { builder, anchors: FxHashMap::default(), open_anchors, merges, budget: AliasBudget::default() }
    }

    fn add(&mut self, event: EventData, span: Span) -> Result<(), Error> {
        let is_key = self.builder.expects_key();
        self.budget.written += 1;
        let anchor = match event {
            EventData::SequenceStart { anchor, .. } => return self.open(Kind::List, anchor, span),
            EventData::MappingStart { anchor, .. } => return self.open(Kind::Map, anchor, span),
            EventData::SequenceEnd | EventData::MappingEnd => {
                // The end of a block collection is empty, and stands at whatever follows it.
                self.builder.close((span.start < span.end).then_some(span.end as usize));
                self.open_anchors.pop().flatten()
            }
            EventData::Alias { anchor } => {
                let unknown = || Error::new("the alias names no finished anchor of this document", span);
                let node = *self.anchors.get(&anchor).ok_or_else(unknown)?;
                self.builder.copy(node, &mut |bytes| self.budget.spend(bytes, span))?;
                if is_key {
                    self.builder.last_as_key()?;
                }
                None
            }
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let is_plain = style == ScalarStyle::Plain && tag.is_none();
                if is_key && value == "<<" && (is_plain || tag.as_deref() == Some("tag:yaml.org,2002:merge")) {
                    self.merges.push(self.builder.depth());
                    return self.builder.key(Value::Str("<<"), span);
                }
                self.scalar(&value, is_plain, tag.as_deref(), span)?;
                anchor
            }
            _ => return Ok(()),
        };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, self.builder.last());
        }
        if self.merges.pop_if(|depth| *depth == self.builder.depth()).is_some() {
            self.builder.merge_last()?;
        }
        Ok(())
    }

    fn open(&mut self, kind: Kind, anchor: Option<String>, span: Span) -> Result<(), Error> {
        if self.builder.expects_key() {
            return Err(collection_as_key(span));
        }
        if let Some(anchor) = &anchor {
            self.anchors.remove(anchor);
        }
        self.open_anchors.push(anchor);
        self.builder.open(kind, span.start as usize)
    }

    fn scalar(&mut self, text: &str, is_plain: bool, tag: Option<&str>, span: Span) -> Result<(), Error> {
        let binary;
        let value = match tag.and_then(|tag| tag.strip_prefix("tag:yaml.org,2002:")) {
            None if is_plain => scalar::resolve(text),
            Some("binary") => {
                let bytes = base64::prelude::BASE64_STANDARD.decode(text.replace(['\n', '\r'], ""));
                binary = bytes.map_err(|_| Error::new("the !!binary value is not base64", span))?;
                return self.scalar(&String::from_utf8_lossy(&binary), false, None, span);
            }
            Some(tag @ ("int" | "float" | "bool" | "null")) => match (tag, scalar::resolve(text)) {
                ("int", value @ Value::Int(_))
                | ("float", value @ (Value::Int(_) | Value::Float(_)))
                | ("bool", value @ Value::Bool(_))
                | ("null", value @ Value::Null) => value,
                _ => return Err(Error::new(format!("the value cannot be read as !!{tag}"), span)),
            },
            _ => Value::Str(text),
        };
        if self.builder.expects_key() { self.builder.key(value, span) } else { self.builder.scalar(value, span) }
    }
}

/// kubectl refuses a document that is nearly all aliases; the share it allows falls with the size.
#[derive(Default)]
struct AliasBudget {
    written: usize,
    aliased: usize,
    aliased_bytes: usize,
}

impl AliasBudget {
    fn spend(&mut self, bytes: usize, span: Span) -> Result<(), Error> {
        self.aliased += 1;
        self.aliased_bytes += bytes;
        let total = (self.written + self.aliased) as f64;
        let allowed_share = 0.99 - 0.89 * ((total - 400_000.0) / 3_600_000.0).clamp(0.0, 1.0);
        if total > 1000.0 && self.aliased as f64 > allowed_share * total {
            return Err(Error::limit("aliases expand to far more than is written, which kubectl refuses", span));
        }
        if self.aliased_bytes > MAX_ALIASED_BYTES {
            let message = format!("aliases expand to more than the limit of {} MiB", MAX_ALIASED_BYTES >> 20);
            return Err(Error::limit(message, span));
        }
        Ok(())
    }
}
