//! Text with its origin, and positions in it.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// The largest file or stream that is read. It also keeps every offset within a `u32`.
pub const MAX_INPUT_BYTES: u64 = 1 << 30;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Decoded text in which every line, the last too, ends with a bare line feed.
#[derive(Debug)]
pub struct Source {
    path: Option<PathBuf>,
    text: String,
    /// The lines of the file that come before the text.
    lines_before: usize,
    line_starts: OnceLock<Vec<u32>>,
    /// How many characters start before each block.
    block_characters: OnceLock<Vec<usize>>,
    hash: OnceLock<blake3::Hash>,
}

impl Source {
    /// `path` is the absolute path of the file that holds the text, if one does.
    pub fn new(path: Option<PathBuf>, text: String) -> Arc<Self> {
        Self::of_part(path, text, 0)
    }

    pub fn of_part(path: Option<PathBuf>, mut text: String, lines_before: usize) -> Arc<Self> {
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n");
        }
        if !text.ends_with('\n') {
            text.reserve_exact(1);
            text.push('\n');
        }
        let (line_starts, block_characters, hash) = Default::default();
        Arc::new(Self { path, text, lines_before, line_starts, block_characters, hash })
    }

    /// Text that no file holds, such as a renderer's output.
    pub fn generated(text: impl Into<String>) -> Arc<Self> {
        Self::new(None, text.into())
    }

    /// `size` is what the reader is expected to give.
    pub fn from_reader(path: Option<PathBuf>, reader: impl Read, size: u64) -> io::Result<Arc<Self>> {
        check_size(size)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize + 1)?;
        reader.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
        check_size(bytes.len() as u64)?;
        Ok(Self::new(path, decode(bytes)))
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn is_generated(&self) -> bool {
        self.path.is_none()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Of the text.
    pub fn hash(&self) -> blake3::Hash {
        *self.hash.get_or_init(|| blake3::hash(self.text.as_bytes()))
    }

    /// The line, from 1, that holds the byte at `offset`.
    pub fn line_of(&self, offset: u32) -> usize {
        self.lines_before + self.line_starts().partition_point(|&start| start <= offset)
    }

    /// A line, from 1, without its line feed. A number out of range gives the nearest line.
    pub fn line_span(&self, line: usize) -> Span {
        let starts = self.line_starts();
        let index = line.saturating_sub(self.lines_before).clamp(1, starts.len()) - 1;
        let next = starts.get(index + 1).map_or(self.text.len() as u32, |&next| next);
        Span { start: starts[index], end: next - 1 }
    }

    /// The number of characters in a span, in a time that does not grow with it.
    pub fn characters_in(&self, span: Span) -> usize {
        const BLOCK_BYTES: usize = 1024;
        let bytes = self.text.as_bytes();
        let count = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        if span.range().len() <= BLOCK_BYTES {
            return count(&bytes[span.range()]);
        }
        let blocks = self.block_characters.get_or_init(|| {
            let totals = bytes.chunks(BLOCK_BYTES).scan(0, |total, block| {
                *total += count(block);
                Some(*total)
            });
            std::iter::once(0).chain(totals).collect()
        });
        let before = |at: usize| blocks[at / BLOCK_BYTES] + count(&bytes[at - at % BLOCK_BYTES..at]);
        before(span.end as usize) - before(span.start as usize)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            // To YAML, a carriage return alone ends a line too.
            let inner = &self.text.as_bytes()[..self.text.len() - 1];
            let later = memchr::memchr2_iter(b'\n', b'\r', inner).map(|at| at as u32 + 1);
            std::iter::once(0).chain(later).collect()
        })
    }
}

pub fn check_size(size: u64) -> io::Result<u64> {
    if size > MAX_INPUT_BYTES {
        let message = format!("it is larger than the limit of {} GiB", MAX_INPUT_BYTES >> 30);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(size)
}

/// UTF-8, or UTF-16 with a byte order mark, as kubectl decodes it.
pub fn decode(bytes: Vec<u8>) -> String {
    match encoding_rs::UTF_8.decode(&bytes).0 {
        // Clean UTF-8 keeps its buffer, which halves the peak memory of a large stream.
        Cow::Borrowed(text) if text.len() == bytes.len() => {
            String::from_utf8(bytes).expect("the decoder found it valid")
        }
        text => text.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_found_whatever_their_ends() {
        let source = Source::generated("a: 1\r\n\r\nbb: 2");
        assert_eq!(source.text(), "a: 1\n\nbb: 2\n");
        assert_eq!([0, 4, 5, 6, 99].map(|offset| source.line_of(offset)), [1, 1, 2, 3, 3]);
        assert_eq!(&source.text()[source.line_span(3).range()], "bb: 2");
        assert_eq!(source.line_span(9), source.line_span(3));
    }

    #[test]
    fn characters_are_counted_across_blocks() {
        let source = Source::generated("aé".repeat(2000));
        assert_eq!([Span::new(3, 9), Span::new(3, 5997)].map(|span| source.characters_in(span)), [4, 3996]);
    }

    #[test]
    fn byte_order_marks_are_dropped() {
        assert_eq!(decode(b"\xef\xbb\xbfa".to_vec()), "a");
        assert_eq!(decode(b"\xff\xfea\0".to_vec()), "a");
        assert_eq!(decode(b"caf\xe9".to_vec()), "caf\u{fffd}");
    }
}
