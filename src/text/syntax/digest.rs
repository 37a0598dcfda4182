//! The checksums that other tools put in names and manifests.

use sha2::{Digest, Sha256};

/// In hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn adler32(bytes: &[u8]) -> u32 {
    adler2::adler32_slice(bytes)
}
