//! `file:` URIs.

use std::path::{Path, PathBuf};

use crate::common::files::normalize;
use crate::text::syntax::url;

/// The real path, as findings have it. The file and its folders need not exist.
pub fn to_path(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file://")?;
    let written = url::unescape(rest.strip_prefix("localhost").unwrap_or(rest))?;
    let path = normalize(Path::new(if cfg!(windows) { written.strip_prefix('/')? } else { &written }));
    if !path.is_absolute() {
        return None;
    }
    path.ancestors().find_map(|above| {
        let mut real = dunce::canonicalize(above).ok()?;
        real.extend(path.strip_prefix(above).ok()?);
        Some(real)
    })
}

pub fn of(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if cfg!(windows) { format!("/{}", path.replace('\\', "/")) } else { path.into_owned() };
    format!("file://{}", url::escape(&path, b"/-._~:"))
}
