//! The YAML that nearly every manifest keeps to, parsed several times faster than by the event parser.
//!
//! It never reports an error. On anything it is not sure of (tags, tabs, a mistake) it
//! gives `None`, and the event parser decides. A property test holds the two to the same trees.

mod anchors;
mod flow;
mod text;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::scalar;
use super::tree::{Document, Kind, Slot, Value};
use crate::text::scan;
use crate::text::source::{Source, Span};

/// libyaml looks this far for the colon after a key.
const MAX_KEY_BYTES: usize = 1000;

pub fn parse(source: &Arc<Source>, piece: Span) -> Option<Document> {
    let text = &source.text()[..piece.end as usize];
    if !text.ends_with('\n') || !has_only_ordinary_characters(&text[piece.start as usize..]) {
        return None;
    }
    let builder = Builder::new(source, piece);
    let (at, anchors) = (piece.start as usize, Anchors::default());
    let mut parser = Parser { text, at, indent: None, builder, scratch: String::new(), anchors };
    parser.next_line()?;
    if let Some(column) = parser.indent {
        parser.node(column, None)?;
    }
    parser.indent.is_none().then(|| parser.builder.finish(piece, None))
}

/// No control character, and nothing that YAML takes for a line break or a byte order mark.
fn has_only_ordinary_characters(text: &str) -> bool {
    const BLOCK_BYTES: usize = 512;
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) | (byte == b'\n') | (byte == b'\t');
    let is_ordinary = |character| match character {
        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => false,
        '\u{a0}'.. => true,
        _ => is_plain(character as u8),
    };
    (0..).step_by(BLOCK_BYTES).zip(text.as_bytes().chunks(BLOCK_BYTES)).all(|(start, block)| {
        // Without an early exit the compiler checks many bytes at a time.
        block.iter().fold(true, |all, &byte| all & is_plain(byte))
            || text[text.floor_char_boundary(start)..text.ceil_char_boundary(start + block.len())]
                .chars()
                .all(is_ordinary)
    })
}

struct Parser<'s> {
    /// The source up to the end of the piece, which is a line feed.
    text: &'s str,
    at: usize,
    /// The indentation of the line that `next_line` stopped on; `None` at the end.
    indent: Option<usize>,
    builder: Builder<'s>,
    /// The text of the last scalar that does not stand in the source as it is.
    scratch: String,
    anchors: Anchors<'s>,
}

#[derive(Default)]
struct Anchors<'s> {
    /// Where the anchor stands whose value comes next. A collection starts there.
    pending: Option<usize>,
    named: FxHashMap<&'s str, Slot>,
    aliased_nodes: usize,
    aliased_bytes: usize,
}

/// A scalar that has been read but not yet added, since what follows says whether it is a key.
#[derive(Clone, Copy)]
struct Token {
    span: Span,
    style: Style,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    Quoted,
    /// Its text is in `scratch`.
    Decoded,
}

impl Parser<'_> {
    /// Zero at the end: the text itself has no NUL.
    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline]
    fn after_spaces(&self, at: usize) -> usize {
        at + scan::leading_spaces(self.text.as_bytes().get(at..).unwrap_or_default())
    }

    #[inline]
    fn is_separator(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n')
    }

    fn line_end(&self, at: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[at..]).map_or(self.text.len(), |length| at + length)
    }

    /// From the start of a line to the next content, past blank lines and comments.
    #[inline]
    fn next_line(&mut self) -> Option<()> {
        loop {
            let line = self.at;
            self.at = self.after_spaces(line);
            match self.byte(self.at) {
                b'\n' => self.at += 1,
                b'#' => self.at = self.line_end(self.at) + 1,
                b'\t' => return None,
                b'.' if self.at == line => return None,
                byte => {
                    self.indent = (byte != 0).then_some(self.at - line);
                    return Some(());
                }
            }
        }
    }

    /// Moves past spaces, and says whether only a comment is left on the line.
    #[inline]
    fn is_line_done(&mut self) -> bool {
        self.at = self.after_spaces(self.at);
        matches!(self.byte(self.at), b'\n' | b'#')
    }

    #[inline]
    fn finish_line(&mut self) -> Option<()> {
        self.is_line_done().then_some(())?;
        self.at = if self.byte(self.at) == b'#' { self.line_end(self.at) } else { self.at } + 1;
        self.next_line()
    }

    fn is_at_item(&self) -> bool {
        self.byte(self.at) == b'-' && self.is_separator(self.at + 1)
    }

    /// Any node that starts at `column`, inside a collection indented by `parent`.
    fn node(&mut self, column: usize, parent: Option<usize>) -> Option<()> {
        if self.is_at_item() {
            return self.list(column);
        }
        if matches!(self.byte(self.at), b'[' | b'{' | b'|' | b'>') {
            return self.value(parent?);
        }
        let token = self.token()?;
        if self.is_key(token) { self.map(column, token) } else { self.scalar_value(token, parent?) }
    }

    fn list(&mut self, column: usize) -> Option<()> {
        self.builder.open(Kind::List, self.anchors.pending.take().unwrap_or(self.at)).ok()?;
        loop {
            let dash = self.at;
            self.at += 1;
            if self.is_line_done() {
                self.finish_line()?;
                self.node_below(column, dash + 1)?;
            } else if self.byte(self.at) == b'*' {
                self.alias()?;
            } else {
                self.node(column + self.at - dash, Some(column))?;
            }
            if self.indent != Some(column) || !self.is_at_item() {
                return self.close(column);
            }
        }
    }

    fn map(&mut self, column: usize, mut key: Token) -> Option<()> {
        self.builder.open(Kind::Map, self.anchors.pending.take().unwrap_or(key.span.start as usize)).ok()?;
        loop {
            self.at += 1;
            let after_colon = self.at;
            self.at = self.after_spaces(self.at);
            match self.byte(self.at) {
                b'*' => self.aliased_entry(key)?,
                b'&' => self.anchored_entry(key, column)?,
                _ => self.entry(key, column, after_colon)?,
            }
            if self.indent != Some(column) {
                return self.close(column);
            }
            key = self.token().filter(|&key| self.is_key(key))?;
        }
    }

    /// Adds a key, and the value that starts where the parser is.
    #[inline]
    fn entry(&mut self, key: Token, column: usize, after_colon: usize) -> Option<()> {
        self.add_key(key)?;
        if !self.is_line_done() {
            return self.value(column);
        }
        self.finish_line()?;
        if self.indent == Some(column) && self.is_at_item() {
            self.list(column)
        } else {
            self.node_below(column, after_colon)
        }
    }

    fn close(&mut self, column: usize) -> Option<()> {
        self.builder.close(None);
        (self.indent <= Some(column)).then_some(())
    }

    /// The node on the following lines, or null at `empty` if they are not indented further.
    fn node_below(&mut self, parent: usize, empty: usize) -> Option<()> {
        match self.indent {
            Some(column) if column > parent => self.node(column, Some(parent)),
            _ => self.builder.scalar(Value::Null, Span::new(empty, empty)).ok(),
        }
    }

    /// A node that is not a block collection.
    #[inline]
    fn value(&mut self, parent: usize) -> Option<()> {
        match self.byte(self.at) {
            b'[' | b'{' => {
                self.flow_node()?;
                self.finish_line()
            }
            b'|' | b'>' => {
                let token = self.block_scalar(parent)?;
                self.add(token)?;
                self.next_line()
            }
            _ => {
                let token = self.token()?;
                self.scalar_value(token, parent)
            }
        }
    }

    #[inline]
    fn scalar_value(&mut self, token: Token, parent: usize) -> Option<()> {
        self.finish_line()?;
        if token.style == Style::Plain && self.indent > Some(parent) {
            return self.continued_plain(token, parent);
        }
        self.add(token)
    }

    #[inline]
    fn token(&mut self) -> Option<Token> {
        match self.byte(self.at) {
            b'"' | b'\'' => self.quoted(),
            // As an address such as `:8080` does. Within brackets, these two are signs of their own.
            b':' | b'?' if self.byte(self.at + 1) > b' ' => self.plain_line(),
            _ if self.can_start_plain() => self.plain_line(),
            _ => None,
        }
    }

    #[inline]
    fn is_key(&self, token: Token) -> bool {
        self.byte(self.at) == b':' && self.is_separator(self.at + 1) && self.fits_a_key(token)
    }

    #[inline]
    fn fits_a_key(&self, token: Token) -> bool {
        token.style != Style::Decoded && self.at - token.span.start as usize <= MAX_KEY_BYTES
    }

    #[inline]
    fn add_key(&mut self, key: Token) -> Option<()> {
        if key.style != Style::Plain {
            return self.add(key);
        }
        match scalar::resolve(&self.text[key.span.range()]) {
            Value::Str("<<") => return None,
            Value::Str(_) => self.builder.borrowed(key.span, key.span),
            value => self.builder.key(value, key.span).ok()?,
        }
        Some(())
    }

    #[inline]
    fn add(&mut self, Token { span, style }: Token) -> Option<()> {
        match style {
            Style::Plain => match scalar::resolve(&self.text[span.range()]) {
                Value::Str(_) => self.builder.borrowed(span, span),
                value => self.builder.scalar(value, span).ok()?,
            },
            Style::Quoted => self.builder.borrowed(Span { start: span.start + 1, end: span.end - 1 }, span),
            Style::Decoded => self.builder.scalar(Value::Str(&self.scratch), span).ok()?,
        }
        Some(())
    }
}
