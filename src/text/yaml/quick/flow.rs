//! `[ ]` and `{ }` collections.

use super::{Parser, Token};
use crate::text::yaml::tree::Kind;

impl Parser<'_> {
    pub(super) fn flow_node(&mut self) -> Option<()> {
        let (kind, closer) = match self.byte(self.at) {
            b'[' => (Kind::List, b']'),
            b'{' => (Kind::Map, b'}'),
            _ => return self.flow_token().and_then(|token| self.add(token)),
        };
        self.builder.open(kind, self.at).ok()?;
        self.at += 1;
        while self.next_in_flow()? != closer {
            if kind == Kind::Map {
                let key = self.flow_token().filter(|&key| self.is_key(key))?;
                self.add_key(key)?;
                self.at += 1;
                self.next_in_flow()?;
            }
            self.flow_node()?;
            match self.next_in_flow()? {
                b',' => self.at += 1,
                byte => (byte == closer).then_some(())?,
            }
        }
        self.at += 1;
        self.builder.close(Some(self.at));
        Some(())
    }

    fn next_in_flow(&mut self) -> Option<u8> {
        if self.is_line_done() {
            self.finish_line()?;
        }
        Some(self.byte(self.at))
    }

    fn flow_token(&mut self) -> Option<Token> {
        if matches!(self.byte(self.at), b'"' | b'\'') {
            return self.quoted();
        }
        self.can_start_plain().then_some(())?;
        let start = self.at;
        loop {
            match (self.byte(self.at), self.byte(self.at + 1)) {
                (b',' | b']' | b'}' | b'\n', _) | (b' ', b'#') | (b':', b' ' | b'\n') => {
                    return Some(self.plain_token(start));
                }
                (b'[' | b'{' | b'?' | b'\t', _) | (b':', b',' | b']' | b'}') => return None,
                _ => self.at += 1,
            }
        }
    }
}
