//! Anchors on the values of maps, and a modest use of aliases.

use super::{Anchors, Parser, Style, Token};
use crate::text::source::Span;
use crate::text::yaml::Error;
use crate::text::yaml::tree::{Kind, Value};

/// Up to here, aliases cannot reach any of the limits that the event parser holds them to.
const MAX_ALIASED_NODES: usize = 900;
const MAX_ALIASED_BYTES: usize = 1 << 20;

impl<'s> Parser<'s> {
    pub(super) fn anchored_entry(&mut self, key: Token, column: usize) -> Option<()> {
        let (start, name) = (self.at, self.name()?);
        // An alias within the value cannot name an earlier anchor of the same name.
        self.anchors.named.remove(name);
        self.anchors.pending = Some(start);
        self.entry(key, column, self.at)?;
        self.anchors.pending = None;
        let node = self.builder.start_last_at(start);
        (node.kind != Kind::Null).then(|| _ = self.anchors.named.entry(name).insert_entry(node))
    }

    pub(super) fn aliased_entry(&mut self, key: Token) -> Option<()> {
        if key.style != Style::Plain || &self.text[key.span.range()] != "<<" {
            self.add_key(key)?;
            return self.alias();
        }
        self.builder.key(Value::Str("<<"), key.span).ok()?;
        self.alias()?;
        self.builder.merge_last().ok()
    }

    pub(super) fn alias(&mut self) -> Option<()> {
        let name = self.name()?;
        let Anchors { named, aliased_nodes, aliased_bytes, .. } = &mut self.anchors;
        let mut spend = |bytes| {
            (*aliased_nodes, *aliased_bytes) = (*aliased_nodes + 1, *aliased_bytes + bytes);
            if *aliased_nodes > MAX_ALIASED_NODES || *aliased_bytes > MAX_ALIASED_BYTES {
                return Err(Error::new("too many aliases", Span::default()));
            }
            Ok(())
        };
        self.builder.copy(*named.get(name)?, &mut spend).ok()?;
        self.finish_line()
    }

    /// What follows a `&` or a `*`.
    fn name(&mut self) -> Option<&'s str> {
        let rest = &self.text[self.at + 1..];
        let name = &rest[..rest.find(|it: char| !it.is_ascii_alphanumeric() && it != '-' && it != '_')?];
        self.at += 1 + name.len();
        (!name.is_empty() && self.is_separator(self.at)).then_some(name)
    }
}
