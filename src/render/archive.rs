//! Chart archives.

use std::io::Read;

/// helm itself refuses a chart archive that unpacks to more.
pub const MAX_UNPACKED_BYTES: u64 = 100 << 20;

/// Reads on past the first gzip member, as helm does, and stops at the limit.
pub fn open<R: Read>(packed: R) -> tar::Archive<impl Read> {
    tar::Archive::new(flate2::read::MultiGzDecoder::new(packed).take(MAX_UNPACKED_BYTES))
}
