//! What a kustomization names by URL. kubevet downloads it, so that kustomize reads only local files.

use std::path::{Path, PathBuf};

use super::file::{PathEntry, Role};
use crate::common::downloads::{Content, DownloadError, Downloads, Remote};
use crate::common::files::normalize;
use crate::text::yaml;

/// Where in the cache an entry leads.
pub fn get(downloads: &Downloads, entry: &PathEntry) -> Result<PathBuf, DownloadError> {
    let readings = readings(entry);
    let mut failure = DownloadError::Failed("kubevet cannot read its address".into());
    for (position, (remote, path)) in readings.iter().enumerate() {
        let may_be_page = readings.len() > 1 && matches!(remote, Remote::File { .. });
        match downloads.get(remote) {
            Ok(folder) if may_be_page && !is_manifest(&folder, path, downloads) => {}
            Ok(folder) => {
                readings[..position].iter().for_each(|(tried, _)| downloads.forget(tried));
                return Ok(folder.join(path).components().collect());
            }
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// The address of a repository also gives a page, which older releases kept in the cache.
fn is_manifest(folder: &Path, file: &Path, downloads: &Downloads) -> bool {
    let Some(Ok(source)) = downloads.holding(folder).map(|download| download.read(&folder.join(file))) else {
        return false;
    };
    yaml::documents(&source).flatten().any(|document| document.root().get("kind").is_some())
}

/// What an entry may stand for, in the order that kustomize tries, each with the path within the download.
fn readings(entry: &PathEntry) -> Vec<(Remote, PathBuf)> {
    let text = entry.text.as_str();
    let content = if entry.role == Role::Resource { Content::Manifests } else { Content::Any };
    let file =
        text.starts_with("http").then(|| (Remote::File { url: text.into(), content }, Remote::file_name(text).into()));
    let (address, query) = text.split_once('?').unwrap_or((text, ""));
    let has_extension = [".yaml", ".yml", ".json"].iter().any(|extension| address.ends_with(extension));
    let is_repository = address.matches("//").count() > 1 || address.contains(".git/") || address.ends_with(".git");
    match &entry.role {
        Role::Chart(chart) => chart.iter().map(|chart| (chart.clone(), PathBuf::new())).collect(),
        Role::Resource if has_extension && file.is_some() && !is_repository => Vec::from_iter(file),
        Role::Component | Role::Plugin if !has_extension => Vec::from_iter(base(text)),
        Role::Resource if is_repository || revision(query).is_some() => Vec::from_iter(base(text)),
        Role::Resource => file.into_iter().chain(base(text)).collect(),
        _ => Vec::from_iter(file),
    }
}

fn revision(query: &str) -> Option<&str> {
    query.split('&').find_map(|pair| pair.strip_prefix("ref=").or(pair.strip_prefix("version=")))
}

/// A folder of a git repository.
fn base(text: &str) -> Option<(Remote, PathBuf)> {
    let text = text.strip_prefix("git::").unwrap_or(text);
    let (address, query) = text.split_once('?').unwrap_or((text, ""));
    let (scheme, rest) = match address.split_once("://") {
        Some((scheme @ ("https" | "http" | "ssh"), rest)) => (format!("{scheme}://"), rest),
        None if address.starts_with("github.com/") => ("https://".into(), address),
        None if address.contains('@') => (String::new(), address),
        _ => return None,
    };
    // The repository ends at `//`, after `.git`, after Azure's `_git/NAME`, or else after its owner and name.
    let slashes = match rest.split_once("/_git/") {
        Some((before, _)) => before.matches('/').count() + 2,
        None if scheme.is_empty() && rest.contains(':') => 1,
        None => 2,
    };
    let end = rest.find("//").or(rest.find(".git/").map(|at| at + ".git".len()));
    let end = end.or(rest.match_indices('/').nth(slashes).map(|(at, _)| at)).unwrap_or(rest.len());
    let path = normalize(Path::new(rest[end..].trim_start_matches('/')));
    let remote = Remote::git(&format!("{scheme}{}", &rest[..end]), revision(query).unwrap_or_default());
    (!path.starts_with("..")).then_some((remote, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_kustomize_reads_them() {
        let cases: [(&str, &[&str]); 10] = [
            ("github.com/o/r/config/default?ref=v1.2.3", &["github.com/o/r@v1.2.3 config/default"]),
            ("https://host/group/sub/r//a?timeout=9&ref=1.2.3", &["host/group/sub/r@1.2.3 a"]),
            ("git::https://host/r.git/a?ref=app/v1.2.3", &["host/r@app/v1.2.3 a"]),
            ("git@host:o/r/a?ref=main", &["host/o/r@main a"]),
            ("https://host/o/p/_git/r/a?version=main", &["host/o/p/_git/r@main a"]),
            ("https://host/latest/all.yaml", &["host/latest/all.yaml all.yaml"]),
            ("https://host/o/r//a", &["host/o/r a"]),
            ("https://host/o/r/a", &["host/o/r/a a", "host/o/r a"]),
            ("https://host/o/r//../..?ref=v1.2.3", &[]),
            ("ext://command?ref=v1.2.3", &[]),
        ];
        for (text, expected) in cases {
            let entry = PathEntry { role: Role::Resource, text: text.into(), written: None, is_in_plugin: false };
            let show = |(remote, path): &(Remote, PathBuf)| format!("{} {}", remote.shown(), path.display());
            let found: Vec<_> = readings(&entry).iter().map(|it| show(it).replace('\\', "/")).collect();
            assert_eq!(found, expected, "{text}");
        }
    }
}
