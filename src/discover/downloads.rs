//! Remote bases and charts, kept in the cache folder so that later runs need no network.

use std::io;
use std::path::{Path, PathBuf};

use crate::config::Settings;
use crate::process::Scratch;
use crate::repository::{Repository, normalize};

pub struct Downloads {
    /// Canonical. `None` if there is none, and can be none.
    folder: Option<PathBuf>,
}

impl Downloads {
    pub fn new(settings: &Settings) -> Self {
        let folder = settings.cache_folder.as_ref().map(|cache| cache.join("downloads"));
        if let Some(folder) = folder.as_ref().filter(|_| settings.allow_network) {
            create_private_folder(folder).ok();
        }
        Self { folder: folder.and_then(|folder| dunce::canonicalize(folder).ok()) }
    }

    fn place(&self, key: &[&str]) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(&blake3::hash(format!("{key:?}").as_bytes()).to_hex()[..32]))
    }

    pub fn get(&self, key: &[&str]) -> Option<PathBuf> {
        self.place(key).filter(|place| place.is_dir())
    }

    /// `fetch` is given an empty folder, and returns the folder in it that is to be kept.
    pub fn add(&self, key: &[&str], fetch: impl FnOnce(&Path) -> Result<PathBuf, String>) -> Result<PathBuf, String> {
        let (folder, place) =
            self.folder.as_ref().zip(self.place(key)).ok_or("there is no cache folder to write to")?;
        let unwritable = |error: io::Error| format!("cannot write to the cache folder: {error}");
        let scratch = Scratch::new_in(folder).map_err(unwritable)?;
        match std::fs::rename(fetch(scratch.path())?, &place) {
            // Another run may have been quicker.
            Err(error) if !place.is_dir() => Err(unwritable(error)),
            _ => Ok(place),
        }
    }

    /// What a file at `path` may name: the download that holds it, or else the repository.
    pub fn boundary(&self, path: &Path, repository: &Repository) -> Repository {
        let download =
            self.folder.as_ref().and_then(|folder| Some(folder.join(path.strip_prefix(folder).ok()?.iter().next()?)));
        download.map_or_else(|| repository.clone(), |download| Repository::new(&download))
    }

    /// Where a remote base is, if it has been downloaded.
    pub fn base(&self, url: &str) -> Option<PathBuf> {
        let base = PinnedBase::parse(url)?;
        Some(self.get(&base.key())?.join(base.path))
    }
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut folders = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder)
}

/// A remote base whose address holds a version or a commit, so that it is not expected to change.
#[derive(Debug, PartialEq, Eq)]
pub struct PinnedBase {
    pub url: String,
    /// `None` for a single file that is served over HTTP.
    pub git_ref: Option<String>,
    /// Within the download.
    pub path: PathBuf,
}

impl PinnedBase {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix("git::").unwrap_or(text);
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let git_ref = query.split('&').find_map(|pair| pair.strip_prefix("ref=").or(pair.strip_prefix("version=")));
        let (scheme, rest) = match address.split_once("://") {
            Some((scheme @ ("https" | "http" | "ssh"), rest)) => (format!("{scheme}://"), rest),
            None if address.starts_with("github.com/") => ("https://".into(), address),
            None if address.starts_with("git@") => (String::new(), address),
            _ => return None,
        };
        let Some(git_ref) = git_ref else {
            let is_file = scheme.starts_with("http") && (rest.ends_with(".yaml") || rest.ends_with(".yml"));
            let is_pinned = is_file && rest.split('/').skip(1).any(is_version);
            return is_pinned.then(|| Self { url: text.into(), git_ref: None, path: "download.yaml".into() });
        };
        // The repository ends at `//`, after `.git`, or else after its owner and name.
        let slashes = if scheme.is_empty() { 1 } else { 2 };
        let end = rest.find("//").or(rest.find(".git/").map(|at| at + ".git".len()));
        let end = end.or(rest.match_indices('/').nth(slashes).map(|(at, _)| at)).unwrap_or(rest.len());
        let path = normalize(Path::new(rest[end..].trim_start_matches('/')));
        let is_sound = git_ref.rsplit('/').next().is_some_and(is_version) && !path.starts_with("..");
        is_sound.then(|| Self { url: format!("{scheme}{}", &rest[..end]), git_ref: Some(git_ref.into()), path })
    }

    pub fn key(&self) -> [&str; 3] {
        ["base", &self.url, self.git_ref.as_deref().unwrap_or_default()]
    }
}

fn is_version(text: &str) -> bool {
    let is_commit = text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_commit || semver::Version::parse(text.trim_start_matches('v')).is_ok()
}

#[cfg(test)]
mod tests {
    use super::PinnedBase;

    #[test]
    fn only_pinned_addresses_are_kept() {
        let cases = [
            ("github.com/o/r/config/default?ref=v1.2.3", Some("https://github.com/o/r config/default")),
            ("https://host/group/sub/r//a?timeout=9&ref=1.2.3", Some("https://host/group/sub/r a")),
            ("git::https://host/r.git/a?ref=app/v1.2.3", Some("https://host/r.git a")),
            ("git@host:o/r/a?ref=v1.2.3", Some("git@host:o/r a")),
            ("https://host/download/v1.2.3/all.yaml", Some("https://host/download/v1.2.3/all.yaml download.yaml")),
            ("https://host/latest/all.yaml", None),
            ("https://host/o/r//a?ref=main", None),
            ("https://host/o/r//a", None),
            ("https://host/o/r//../..?ref=v1.2.3", None),
            ("ext://command?ref=v1.2.3", None),
        ];
        for (text, expected) in cases {
            let found = PinnedBase::parse(text).map(|base| format!("{} {}", base.url, base.path.display()));
            assert_eq!(found.map(|found| found.replace('\\', "/")).as_deref(), expected, "{text}");
        }
    }
}
