//! Text that may be too large to hold, and is read a few documents at a time.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use memchr::{memchr_iter, memmem};
use tempfile::SpooledTempFile;

use crate::text::source::{self, FileName, MAX_INPUT_BYTES, Source, Start};

/// A section ends before the last `---` in about this much text.
pub const SECTION_BYTES: u64 = 64 << 10;

/// More of a pipe than this goes to a temporary file, which has no name and which only its owner can read.
const SPOOLED_BYTES: usize = 4 << 20;

pub trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

pub struct SectionedText {
    name: Option<FileName>,
    file: Mutex<Box<dyn Seekable>>,
    size: u64,
}

/// Whole documents.
#[derive(Clone, Copy)]
pub struct Section {
    offset: u64,
    length: u64,
    lines_before: usize,
}

impl SectionedText {
    pub(super) fn of_file(name: FileName, file: Box<dyn Seekable>, size: u64) -> io::Result<Self> {
        Ok(Self { name: Some(name), file: Mutex::new(file), size: source::check_size(size)? })
    }

    pub(super) fn of_pipe(name: Option<FileName>, pipe: impl Read) -> io::Result<Self> {
        let mut copy = SpooledTempFile::new(SPOOLED_BYTES);
        let size = source::check_size(io::copy(&mut pipe.take(MAX_INPUT_BYTES + 1), &mut copy)?)?;
        Ok(Self { name, file: Mutex::new(Box::new(copy)), size })
    }

    pub fn is_large(&self) -> bool {
        self.size > SECTION_BYTES
    }

    pub fn whole(&self) -> io::Result<Arc<Source>> {
        self.read(Section { offset: 0, length: self.size, lines_before: 0 })
    }

    pub fn read(&self, section: Section) -> io::Result<Arc<Source>> {
        let mut bytes = Vec::new();
        self.append(section.offset, section.length, &mut bytes)?;
        Ok(self.decode(section, bytes))
    }

    pub fn decode(&self, section: Section, bytes: Vec<u8>) -> Arc<Source> {
        Source::decoded(self.name.clone(), bytes, Start { bytes: section.offset as u32, lines: section.lines_before })
    }

    /// Each section with its bytes. Text without `---` lines, such as JSON, is one section.
    pub fn sections(&self) -> impl Iterator<Item = io::Result<(Section, Vec<u8>)>> {
        let mut next = Section { offset: 0, length: 0, lines_before: 0 };
        std::iter::from_fn(move || {
            let Section { offset, lines_before, .. } = next;
            let found = (offset < self.size).then(|| self.documents_at(offset))?;
            next.offset = found.as_ref().map_or(self.size, |bytes| offset + bytes.len() as u64);
            next.lines_before += found.as_ref().map_or(0, |bytes| line_ends(bytes));
            Some(found.map(|bytes| (Section { offset, length: bytes.len() as u64, lines_before }, bytes)))
        })
    }

    fn documents_at(&self, offset: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            let end = offset + bytes.len() as u64;
            self.append(end, SECTION_BYTES.max(bytes.len() as u64).min(self.size - end), &mut bytes)?;
            if offset + bytes.len() as u64 == self.size {
                return Ok(bytes);
            }
            if let Some(line_end) = memmem::rfind(&bytes, b"\n---") {
                bytes.truncate(line_end + 1);
                return Ok(bytes);
            }
        }
    }

    fn append(&self, offset: u64, length: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
        let start = bytes.len();
        bytes.resize(start + length as usize, 0);
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes[start..])
    }
}

/// To YAML, a carriage return alone ends a line too.
fn line_ends(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
        + memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n')).count()
}
