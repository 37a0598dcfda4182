//! Plain, quoted and block scalars.

use super::{Parser, Style, Token};
use crate::text::scan;
use crate::text::source::Span;
use crate::text::yaml::tree::Value;

static CANNOT_START_PLAIN: [bool; 256] = byte_set(b"\0\n\t ?:,[]{}#&*!|>'\"%@`");

const fn byte_set(mut bytes: &[u8]) -> [bool; 256] {
    let mut set = [false; 256];
    while let [byte, rest @ ..] = bytes {
        set[*byte as usize] = true;
        bytes = rest;
    }
    set
}

impl Parser<'_> {
    #[inline]
    pub(super) fn can_start_plain(&self) -> bool {
        match self.byte(self.at) {
            b'-' => self.byte(self.at + 1) > b' ' && !self.text[self.at..].starts_with("---"),
            byte => !CANNOT_START_PLAIN[byte as usize],
        }
    }

    /// Plain text up to the end of the line, a comment or the colon of a key.
    #[inline]
    pub(super) fn plain_line(&mut self) -> Option<Token> {
        let (start, bytes) = (self.at, self.text.as_bytes());
        loop {
            self.at += scan::find(&bytes[self.at..], b'#' + 1, b':')?;
            match bytes[self.at] {
                b' ' | b'!' | b'"' => self.at += 1,
                b'\t' => return None,
                b':' if !self.is_separator(self.at + 1) => self.at += 1,
                b'#' if bytes[self.at - 1] != b' ' => self.at += 1,
                _ => return Some(self.plain_token(start)),
            }
        }
    }

    #[inline]
    pub(super) fn plain_token(&self, start: usize) -> Token {
        let length = self.text.as_bytes()[start..self.at].trim_ascii_end().len();
        Token { span: Span::new(start, start + length), style: Style::Plain }
    }

    /// Adds a plain scalar that goes on over the line that the parser has reached.
    pub(super) fn continued_plain(&mut self, first: Token, parent: usize) -> Option<()> {
        let mut span = first.span;
        self.scratch.clear();
        self.scratch.push_str(&self.text[span.range()]);
        while self.indent > Some(parent) {
            let between = &self.text[span.end as usize..self.at];
            (!between.contains('#')).then_some(())?;
            fold(&mut self.scratch, between.matches('\n').count() - 1);
            let line = self.plain_line()?.span;
            self.scratch.push_str(&self.text[line.range()]);
            span.end = line.end;
            self.finish_line()?;
        }
        self.builder.scalar(Value::Str(&self.scratch), span).ok()
    }

    pub(super) fn quoted(&mut self) -> Option<Token> {
        let (start, quote) = (self.at, self.byte(self.at));
        let escape = if quote == b'"' { b'\\' } else { quote };
        self.at += 1;
        self.scratch.clear();
        loop {
            let run = self.at;
            self.at += memchr::memchr3(quote, escape, b'\n', &self.text.as_bytes()[run..])?;
            let text = &self.text[run..self.at];
            match (self.byte(self.at), self.byte(self.at + 1)) {
                (b'\n', _) => {
                    self.scratch.push_str(text.trim_end_matches([' ', '\t']));
                    let blank_lines = self.skip_quoted_break()?;
                    fold(&mut self.scratch, blank_lines);
                }
                (b'\\', b'\n') => {
                    self.scratch.push_str(text);
                    self.at += 1;
                    let blank_lines = self.skip_quoted_break()?;
                    self.scratch.extend(std::iter::repeat_n('\n', blank_lines));
                }
                (b'\\', code) | (b'\'', code @ b'\'') => {
                    self.scratch.push_str(text);
                    self.at += 2;
                    let character = self.unescape(code)?;
                    self.scratch.push(character);
                }
                _ => {
                    self.at += 1;
                    let style = if run == start + 1 { Style::Quoted } else { Style::Decoded };
                    if style == Style::Decoded {
                        self.scratch.push_str(text);
                    }
                    return Some(Token { span: Span::new(start, self.at), style });
                }
            }
        }
    }

    /// Moves from a line feed to the next text, and counts the blank lines between.
    fn skip_quoted_break(&mut self) -> Option<usize> {
        let rest = self.text[self.at..].trim_start_matches([' ', '\t', '\n']);
        let skipped = &self.text[self.at..self.text.len() - rest.len()];
        self.at += skipped.len();
        (!rest.starts_with("...")).then(|| skipped.matches('\n').count() - 1)
    }

    fn unescape(&mut self, code: u8) -> Option<char> {
        let digits = match code {
            b'n' => return Some('\n'),
            b't' => return Some('\t'),
            b'r' => return Some('\r'),
            b'"' | b'\'' | b'\\' | b' ' => return Some(code.into()),
            b'x' => 2,
            b'u' => 4,
            b'U' => 8,
            _ => return None,
        };
        let hex = self.text.get(self.at..self.at + digits).filter(|hex| !hex.starts_with('+'))?;
        self.at += digits;
        char::from_u32(u32::from_str_radix(hex, 16).ok()?)
    }

    /// A `|` or `>` scalar. It leaves the parser at the start of the first line that is not its own.
    pub(super) fn block_scalar(&mut self, parent: usize) -> Option<Token> {
        let start = self.at;
        let (is_folded, chomping) = (self.byte(start) == b'>', self.byte(start + 1));
        self.at += if matches!(chomping, b'+' | b'-') { 2 } else { 1 };
        self.is_line_done().then_some(())?;
        self.at = self.line_end(self.at) + 1;

        // The first line sets the indentation; leave it to the event parser where that line is blank.
        let indent = self.after_spaces(self.at) - self.at;
        (indent > parent && self.byte(self.at + indent) > b' ').then_some(())?;
        self.scratch.clear();
        let (mut blank_lines, mut was_foldable) = (0, None);
        loop {
            let content = self.after_spaces(self.at).min(self.at + indent);
            match self.byte(content) {
                b'\n' => (blank_lines, self.at) = (blank_lines + 1, content + 1),
                _ if content < self.at + indent => break,
                first => {
                    let is_foldable = is_folded && !matches!(first, b' ' | b'\t');
                    match was_foldable.replace(is_foldable) {
                        Some(true) if is_foldable => fold(&mut self.scratch, blank_lines),
                        Some(_) => self.scratch.extend(std::iter::repeat_n('\n', blank_lines + 1)),
                        None => {}
                    }
                    (blank_lines, self.at) = (0, self.line_end(content) + 1);
                    self.scratch.push_str(&self.text[content..self.at - 1]);
                }
            }
        }
        let final_breaks = match chomping {
            b'-' => 0,
            b'+' => 1 + blank_lines,
            _ => 1,
        };
        self.scratch.extend(std::iter::repeat_n('\n', final_breaks));
        Some(Token { span: Span::new(start, self.at), style: Style::Decoded })
    }
}

/// A line break within a scalar reads as a space, unless blank lines follow it.
fn fold(text: &mut String, blank_lines: usize) {
    match blank_lines {
        0 => text.push(' '),
        _ => text.extend(std::iter::repeat_n('\n', blank_lines)),
    }
}
