//! Remote bases, which are downloaded once if their address is pinned.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::downloads::Fetched;
use crate::repository::normalize;
use crate::tool::{Program, Toolbox, stage};

/// Where a remote base is, if it has been downloaded.
pub fn cached(toolbox: &Toolbox, url: &str) -> Option<PathBuf> {
    let base = PinnedBase::parse(url)?;
    Some(toolbox.downloads.cached(&base.key())?.join(base.path))
}

/// `None` if it may not be fetched, or is not pinned: kustomize fetches that anew in each build.
pub fn fetch(toolbox: &Toolbox, url: &str) -> Option<Fetched> {
    let base = PinnedBase::parse(url)?;
    toolbox.downloads.folder(&base.key(), |folder| {
        let kept = folder.join("kept");
        match &base.git_ref {
            Some(git_ref) => check_out(toolbox, &base.url, git_ref, folder, &kept)?,
            None => {
                // kustomize is the HTTP client, and a build of one file is that file.
                let kustomize = toolbox.kustomize().map_err(|missing| missing.0)?;
                let kustomization = json!({"resources": [base.url], "sortOptions": {"order": "fifo"}});
                stage::write(&folder.join("kustomization.yaml"), kustomization.to_string())
                    .map_err(|error| error.to_string())?;
                let manifests = toolbox.fetch_with("kustomize", &kustomize.command().arg(folder))?;
                stage::write(&kept.join(&base.path), manifests).map_err(|error| error.to_string())?;
            }
        }
        Ok(kept)
    })
}

fn check_out(toolbox: &Toolbox, url: &str, git_ref: &str, folder: &Path, tree: &Path) -> Result<(), String> {
    let git = Program::find("git", &[], &toolbox.settings).ok_or("git is not on PATH")?.command();
    std::fs::create_dir(tree).map_err(|error| error.to_string())?;
    // A hook of git sets these to the user's own repository.
    let git =
        git.env("GIT_DIR", folder.join("git")).env("GIT_WORK_TREE", tree).env("GIT_INDEX_FILE", folder.join("index"));
    let steps: [&[&str]; 3] =
        [&["init", "-q"], &["fetch", "-q", "--depth=1", "--", url, git_ref], &["reset", "-q", "--hard", "FETCH_HEAD"]];
    steps.iter().try_for_each(|step| toolbox.fetch_with("git", &git.clone().folder(tree).args(*step)).map(drop))
}

/// A remote base whose address holds a version or a commit, so that it is not expected to change.
#[derive(Debug, PartialEq, Eq)]
struct PinnedBase {
    url: String,
    /// `None` for a single file that is served over HTTP.
    git_ref: Option<String>,
    /// Within the download.
    path: PathBuf,
}

impl PinnedBase {
    fn parse(text: &str) -> Option<Self> {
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

    fn key(&self) -> [&str; 3] {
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
