//! Checks and unpacks what was downloaded.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use super::error::{DownloadError, Fetched, failed};
use crate::text::syntax::digest::sha256;

const MAX_BYTES: u64 = 512 << 20;
const MAX_FILES: usize = 100_000;

/// `digest` is in hexadecimal, with or without `sha256:`.
pub fn verified(bytes: Vec<u8>, digest: &str) -> Fetched<Vec<u8>> {
    if sha256(&bytes).eq_ignore_ascii_case(digest.trim_start_matches("sha256:")) {
        return Ok(bytes);
    }
    Err(failed("what arrived does not have the digest that its source states"))
}

pub fn within_limits(files: usize, bytes: u64) -> Fetched<()> {
    if files <= MAX_FILES && bytes <= MAX_BYTES {
        return Ok(());
    }
    Err(failed(format!("it holds more than the limit of {MAX_FILES} files or {} MiB", MAX_BYTES >> 20)))
}

pub fn unpack_chart(packed: &[u8], to: &Path) -> Fetched<()> {
    unpack(packed, to, 1)?;
    if to.join("Chart.yaml").metadata().is_ok_and(|it| it.is_file()) {
        Ok(())
    } else {
        Err(failed("the archive holds no chart"))
    }
}

/// Writes the regular files of a `.tar.gz` or a `.tar`, each without its first folders. It makes no link, so none can lead out.
pub fn unpack(packed: &[u8], to: &Path, folders_dropped: usize) -> Fetched<()> {
    let damaged = |error: io::Error| -> DownloadError { failed(format!("the archive cannot be unpacked: {error}")) };
    let is_plain_tar = packed.get(257..262) == Some(b"ustar");
    let stream: Box<dyn Read> =
        if is_plain_tar { Box::new(packed) } else { Box::new(flate2::read::MultiGzDecoder::new(packed)) };
    // Names and headers take room too, and the reader holds a name in memory.
    let mut archive = tar::Archive::new(stream.take(MAX_BYTES + (64 << 20)));
    let mut bytes = 0u64;
    for (count, entry) in (1..).zip(archive.entries().map_err(damaged)?) {
        let mut entry = entry.map_err(damaged)?;
        bytes = bytes.saturating_add(entry.size());
        within_limits(count, bytes)?;
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let name = PathBuf::from(String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/"));
        let steps: Vec<_> = name.components().filter(|step| *step != Component::CurDir).collect();
        if !steps.iter().all(|step| matches!(step, Component::Normal(_))) {
            return Err(failed("a file of the archive leads out of it"));
        }
        if steps.len() > folders_dropped {
            let file = to.join(PathBuf::from_iter(&steps[folders_dropped..]));
            fs::create_dir_all(file.parent().unwrap_or(to)).map_err(damaged)?;
            if io::copy(&mut entry, &mut File::create(file).map_err(damaged)?).map_err(damaged)? < entry.size() {
                return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(name: &str, kind: tar::EntryType, size: u64) -> Vec<u8> {
        let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        builder.append(&header, io::empty()).unwrap();
        builder.into_inner().unwrap().finish().unwrap()
    }

    #[test]
    fn nothing_leads_out_and_nothing_is_too_large() {
        let folder = tempfile::tempdir().unwrap();
        let unpacked =
            |name, kind, size| unpack(&packed(name, kind, size), folder.path(), 0).map_err(|it| it.to_string());
        for name in ["../a", "/a", "a/../../b", "..\\a"] {
            assert!(unpacked(name, tar::EntryType::Regular, 0).unwrap_err().contains("leads out"), "{name}");
        }
        assert!(unpacked("large", tar::EntryType::Regular, MAX_BYTES + 1).unwrap_err().contains("limit"));
        assert!(unpacked("short", tar::EntryType::Regular, 9000).unwrap_err().contains("cannot be unpacked"));
        unpacked("link", tar::EntryType::Symlink, 0).unwrap();
        assert!(folder.path().join("link").symlink_metadata().is_err());
    }
}
