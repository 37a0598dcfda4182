//! The whole of YAML, from the events of a parser with libyaml's grammar, which is kubectl's too.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use libyaml_safer::{EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};
use rustc_hash::FxHashMap;

use super::builder::{Builder, collection_as_key};
use super::tree::{Document, Kind, Slot, Value};
use super::{Error, scalar};
use crate::text::source::{Source, Span};
use crate::text::syntax::go::decode_base64;

const MAX_ALIASED_BYTES: usize = 64 << 20;

pub fn parse(source: &Arc<Source>, piece: Span) -> Result<Document, Error> {
    let text = source.text()[piece.range()].trim_start_matches('\u{feff}');
    let base = piece.end as usize - text.len();
    let span = |start: u64, end: u64| {
        let offset = |index: u64| base + text.floor_char_boundary(index as usize);
        Span::new(offset(start), offset(end.max(start)))
    };
    let syntax_error = |error: libyaml_safer::Error| {
        if error.kind() == libyaml_safer::ErrorKind::Reader {
            return forbidden_character(text, base);
        }
        // A construct that is never closed is noticed late, so its start is the place to look.
        let is_unclosed = error.problem_mark().is_some_and(|mark| mark.index as usize >= text.len())
            || error.problem().contains("expected ':'");
        let mark = if is_unclosed { error.context_mark().or(error.problem_mark()) } else { error.problem_mark() };
        let at = mark.map_or(0, |mark| mark.index).min(text.trim_end().len().saturating_sub(1) as u64);
        let context = error.context().filter(|context| !context.is_empty());
        let message = [error.problem()].into_iter().chain(context).collect::<Vec<_>>().join(" ");
        let span = span(at, at + 1);
        Error::new(invisible_cause(source, span).map_or(message, String::from), span)
    };

    let mut parser = Parser::new();
    parser.set_encoding(libyaml_safer::Encoding::Utf8);
    parser.set_input(io::BufReader::new(text.as_bytes()));
    let mut reached = 0;
    let mut next_event = || match panic::catch_unwind(AssertUnwindSafe(|| parser.parse())) {
        Ok(event) => event.inspect(|event| reached = event.end_mark.index).map_err(syntax_error),
        // The parser panics on some malformed input, such as a comma right after a tag.
        Err(_) => {
            Err(Error::new("what follows is malformed; quote a value that starts with `!`", span(reached, reached)))
        }
    };
    let mut reader = EventReader::new(source, piece);
    loop {
        let event = next_event()?;
        match event.data {
            EventData::StreamEnd => return Ok(reader.builder.finish(piece, None)),
            EventData::DocumentEnd { .. } => break,
            data => reader.add(data, span(event.start_mark.index, event.end_mark.index))?,
        }
    }
    let dropped = match next_event() {
        Ok(event) if event.data == EventData::StreamEnd => None,
        Ok(event) => Some(span(event.start_mark.index, event.start_mark.index + 1)),
        Err(error) => Some(error.span),
    };
    Ok(reader.builder.finish(piece, dropped))
}

/// White space that looks right and is not, on the line of a syntax error.
fn invisible_cause(source: &Source, error: Span) -> Option<&'static str> {
    let line = &source.text()[source.line_span(source.line_of(error.start)).range()];
    if line.trim_start_matches([' ', '-']).starts_with('\t') {
        return Some("the line is indented with a tab, and YAML takes only spaces");
    }
    line.contains('\u{a0}')
        .then_some("the line cannot be read, and has a no-break space that YAML does not take for a space")
}

fn forbidden_character(text: &str, base: usize) -> Error {
    let is_forbidden = |c: char| c.is_control() && !"\t\n\r\u{85}".contains(c) || matches!(c, '\u{fffe}' | '\u{ffff}');
    let (at, character) = text.char_indices().find(|&(_, character)| is_forbidden(character)).unwrap_or_default();
    let message = match character {
        '\0' => "the text holds NUL bytes: it is binary, or UTF-16 without a byte order mark".into(),
        _ => format!("YAML does not allow the control character U+{:04X}", u32::from(character)),
    };
    Error::new(message, Span::new(base + at, base + at + character.len_utf8()))
}

struct EventReader<'s> {
    text: &'s str,
    builder: Builder<'s>,
    anchors: FxHashMap<String, Slot>,
    open: Vec<OpenCollection>,
    /// The depths of the maps in which a `<<` waits for its value.
    merges: Vec<usize>,
    budget: AliasBudget,
}

struct OpenCollection {
    anchor: Option<String>,
    is_flow: bool,
}

impl<'s> EventReader<'s> {
    fn new(source: &'s Arc<Source>, piece: Span) -> Self {
        Self {
            text: source.text(),
            builder: Builder::new(source, piece),
            anchors: Default::default(),
            open: Default::default(),
            merges: Default::default(),
            budget: Default::default(),
        }
    }

    fn add(&mut self, event: EventData, span: Span) -> Result<(), Error> {
        let is_key = self.builder.expects_key();
        self.budget.written += 1;
        let anchor = match event {
            EventData::SequenceStart { anchor, style, .. } => {
                return self.open(Kind::List, OpenCollection { anchor, is_flow: style == SequenceStyle::Flow }, span);
            }
            EventData::MappingStart { anchor, style, .. } => {
                return self.open(Kind::Map, OpenCollection { anchor, is_flow: style == MappingStyle::Flow }, span);
            }
            EventData::SequenceEnd | EventData::MappingEnd => {
                // The end of a block collection is empty, and stands at whatever follows it.
                self.builder.close((span.start < span.end).then_some(span.end as usize));
                self.open.pop().and_then(|open| open.anchor)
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
                self.refuse_as_kubectl(&value, style, span)?;
                let is_plain = style == ScalarStyle::Plain && tag.is_none();
                if is_key && value == "<<" && (is_plain || tag.as_deref() == Some("tag:yaml.org,2002:merge")) {
                    self.merges.push(self.builder.depth());
                    return self.builder.key(Value::Str("<<"), span);
                }
                self.scalar(&value, style, tag.as_deref(), span)?;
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

    fn open(&mut self, kind: Kind, open: OpenCollection, span: Span) -> Result<(), Error> {
        if self.builder.expects_key() {
            return Err(collection_as_key(span));
        }
        if let Some(anchor) = &open.anchor {
            self.anchors.remove(anchor);
        }
        self.open.push(open);
        self.builder.open(kind, span.start as usize)
    }

    /// Two things that libyaml has learnt to accept since kubectl's parser was derived from it.
    fn refuse_as_kubectl(&self, value: &str, style: ScalarStyle, span: Span) -> Result<(), Error> {
        match style {
            ScalarStyle::Plain if self.open.last().is_some_and(|open| open.is_flow) && value.contains('?') => {
                Err(Error::new("a value with `?` needs quotes inside `[ ]` or `{ }`", span))
            }
            ScalarStyle::DoubleQuoted if self.text[span.range()].split(r"\\").any(|part| part.contains(r"\/")) => {
                Err(Error::new(r"kubectl knows no `\/` escape in YAML; write `/`", span))
            }
            _ => Ok(()),
        }
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, tag: Option<&str>, span: Span) -> Result<(), Error> {
        let binary;
        let value = match tag.and_then(|tag| tag.strip_prefix("tag:yaml.org,2002:")) {
            None if style == ScalarStyle::Plain && tag.is_none() => scalar::resolve(text),
            Some("binary") => {
                let bytes = decode_base64(text).ok_or_else(|| Error::new("the !!binary value is not base64", span))?;
                binary = String::from_utf8_lossy(&bytes).into_owned();
                Value::Str(&binary)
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
