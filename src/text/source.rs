//! Text with its origin, and positions in it.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// The largest file or stream that is read. It also keeps every offset within a `u32`.
pub const MAX_INPUT_BYTES: u64 = 1 << 30;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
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

/// A file by its absolute path, and as reports name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileName {
    pub path: Arc<Path>,
    pub shown: String,
}

/// How much of a file comes before a part of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Start {
    pub bytes: u32,
    pub lines: usize,
}

/// Decoded text in which every line, the last too, ends with a bare line feed.
#[derive(Debug, Default)]
pub struct Source {
    name: Option<FileName>,
    text: String,
    /// The lines of the file that come before the text.
    lines_before: usize,
    /// The bytes of the file that hold the text. `None` if the file is not UTF-8.
    stored: Option<Span>,
    /// The offsets of the line feeds that follow a carriage return in the file.
    crlf_ends: Vec<u32>,
    line_starts: OnceLock<Vec<u32>>,
    /// How many characters start before each block.
    block_characters: OnceLock<Vec<usize>>,
    hash: OnceLock<blake3::Hash>,
}

impl Source {
    pub fn new(name: Option<FileName>, text: String) -> Arc<Self> {
        Arc::new(Self::with_line_feeds(name, text))
    }

    /// The bytes of a file, from `start` on.
    pub fn decoded(name: Option<FileName>, bytes: Vec<u8>, start: Start) -> Arc<Self> {
        const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
        let (size, mark) = (bytes.len() as u32, if bytes.starts_with(BYTE_ORDER_MARK) { 3 } else { 0 });
        let is_utf8 = encoding_rs::Encoding::utf8_valid_up_to(&bytes) == bytes.len();
        let stored = is_utf8.then_some(Span { start: start.bytes + mark, end: start.bytes + size });
        Arc::new(Self { lines_before: start.lines, stored, ..Self::with_line_feeds(name, decode(bytes)) })
    }

    fn with_line_feeds(name: Option<FileName>, mut text: String) -> Self {
        let mut crlf_ends = Vec::new();
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            crlf_ends.extend(text.match_indices("\r\n").enumerate().map(|(earlier, (at, _))| (at - earlier) as u32));
            text = text.replace("\r\n", "\n");
        }
        if !text.ends_with('\n') {
            text.reserve_exact(1);
            text.push('\n');
        }
        Self { name, text, crlf_ends, ..Self::default() }
    }

    /// Text that no file holds, such as a renderer's output.
    pub fn generated(text: impl Into<String>) -> Arc<Self> {
        Self::new(None, text.into())
    }

    /// `size` is what the reader is expected to give.
    pub fn from_reader(name: Option<FileName>, reader: impl Read, size: u64) -> io::Result<Arc<Self>> {
        check_size(size)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize + 1)?;
        reader.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
        check_size(bytes.len() as u64)?;
        Ok(Self::decoded(name, bytes, Start::default()))
    }

    pub fn name(&self) -> Option<&FileName> {
        self.name.as_ref()
    }

    pub fn path(&self) -> Option<&Path> {
        Some(&self.name.as_ref()?.path)
    }

    pub fn is_generated(&self) -> bool {
        self.name.is_none()
    }

    /// The bytes of the file that hold a span of the text. A byte order mark and carriage returns count.
    pub fn in_file(&self, span: Span) -> Option<Span> {
        let stored = self.stored?;
        let shift = |offset: u32| {
            let returns = self.crlf_ends.partition_point(|&feed| feed < offset) as u32;
            (stored.start + offset + returns).min(stored.end)
        };
        Some(Span { start: shift(span.start), end: shift(span.end) })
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
    fn a_span_is_found_again_in_the_bytes_of_its_file() {
        for file in ["a: 1\nb: é\nc: 3", "\u{feff}a: 1\r\nb: é\r\nc: 3\r\n"] {
            let source = Source::decoded(None, file.into(), Start::default());
            for word in ["a", "1", "é", "c: 3"] {
                let start = source.text().find(word).unwrap();
                assert_eq!(&file[source.in_file(Span::new(start, start + word.len())).unwrap().range()], word);
            }
        }
        assert_eq!(Source::decoded(None, b"\xff\xfea\0".to_vec(), Start::default()).in_file(Span::new(0, 1)), None);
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
