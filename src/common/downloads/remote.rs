//! The things that can be downloaded, and how long a copy of each holds.

use super::content::Content;
use crate::common::config::sources;
use crate::text::syntax::versions;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Remote {
    File {
        url: String,
        content: Content,
    },
    /// An empty `revision` is the default branch.
    Git {
        url: String,
        revision: String,
        lookup: GitLookup,
    },
    /// Of an HTTP or an `oci://` repository. `version` may also be a range, a digest, or empty for the newest.
    Chart {
        repository: String,
        name: String,
        version: String,
        lookup: TagLookup,
    },
    /// Files in an OCI registry: the first layer, or the first of a media type.
    Artifact {
        url: String,
        version: String,
        media_type: String,
        lookup: TagLookup,
    },
}

/// How a tool finds a git revision.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GitLookup {
    /// What `git fetch` takes: a branch, a tag or a whole commit id.
    Name,
    /// The same, or the start of a commit id.
    NameOrShortCommit,
    Branch,
    Tag,
    /// The newest tag in a range.
    Range,
    /// The newest tag that is `prefix` and then a version in the range. Without one, the branch of that name.
    RangeOrName {
        prefix: String,
    },
}

/// How a tool finds a version in an OCI registry. A digest is always taken as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum TagLookup {
    /// The tag of that name. Without one, the newest in the range, unless it is a whole version.
    #[default]
    NameOrRange,
    Name,
    /// The newest in the range, of the tags that match a regular expression.
    Range {
        filter: String,
    },
}

/// What a download has turned out to be. It is recorded beside the copy; older releases recorded nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Found {
    Branch,
    Commit,
    Chart,
    Other,
}

impl Found {
    pub const ALL: [Self; 4] = [Self::Branch, Self::Commit, Self::Chart, Self::Other];

    pub fn name(self) -> &'static str {
        match self {
            Self::Branch => "branch",
            Self::Commit => "commit",
            Self::Chart => "chart",
            Self::Other => "other",
        }
    }
}

/// When a copy is fetched again, where the network is allowed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Renewal {
    /// A commit or a digest names its content.
    Never,
    /// A version is not meant to move.
    OnRequest,
    Daily,
    /// A branch.
    EachRun,
}

impl Remote {
    pub fn chart(repository: &str, name: &str, version: &str) -> Self {
        Self::chart_by(TagLookup::default(), repository, name, version)
    }

    pub fn chart_by(lookup: TagLookup, repository: &str, name: &str, version: &str) -> Self {
        // A registry's tags have `_` in place of a version's `+`.
        let version =
            Some(version.trim().replace('_', "+")).filter(|it| versions::is_exact(it)).unwrap_or(version.trim().into());
        Self::Chart { repository: repository.trim_end_matches('/').into(), name: name.into(), version, lookup }
    }

    /// As kustomize takes a revision. It knows no ranges.
    pub fn git(url: &str, revision: &str) -> Self {
        Self::git_by(GitLookup::Name, url, revision)
    }

    pub fn git_by(lookup: GitLookup, url: &str, revision: &str) -> Self {
        let revision = if revision == "HEAD" { "" } else { revision };
        Self::Git { url: url.into(), revision: revision.into(), lookup }
    }

    /// As Argo CD takes a revision. Its `tagPrefix` counts only before a version or a range.
    pub fn git_of_argo(url: &str, revision: &str, prefix: &str) -> Self {
        if versions::parse(revision).is_some() {
            Self::git_by(GitLookup::NameOrShortCommit, url, &format!("{prefix}{revision}"))
        } else if !revision.is_empty() && versions::admits(revision, &semver::Version::new(0, 0, 0)).is_some() {
            Self::git_by(GitLookup::RangeOrName { prefix: prefix.into() }, url, revision)
        } else {
            Self::git_by(GitLookup::NameOrShortCommit, url, revision)
        }
    }

    /// Its name in the cache. Released versions have stored downloads under these, so a part is only ever added.
    pub(super) fn key(&self) -> Vec<&str> {
        let (mut key, added): (Vec<&str>, &str) = match self {
            Self::File { url, .. } => (vec!["file", url], ""),
            Self::Git { url, revision, lookup: GitLookup::Range } => (vec!["tags", url, revision], ""),
            Self::Git { url, revision, lookup: GitLookup::RangeOrName { prefix } } => {
                (vec!["tags", url, revision], prefix)
            }
            Self::Git { url, revision, .. } => (vec!["base", url, revision], ""),
            Self::Chart { repository, name, version, lookup } => {
                (vec!["chart", repository, name, version], lookup.filter())
            }
            Self::Artifact { url, version, media_type, lookup } => {
                (vec!["artifact", url, version, media_type], lookup.filter())
            }
        };
        if !added.is_empty() {
            key.push(added);
        }
        key
    }

    /// A branch may be named like a version, so what the last download `found` comes first.
    pub(super) fn renewal(&self, found: Option<Found>) -> Renewal {
        match self {
            Self::File { url, .. } if url.split('/').skip(3).any(is_commit) => Renewal::Never,
            Self::File { url, .. } if url.split('/').skip(3).any(versions::is_exact) => Renewal::OnRequest,
            Self::Git { lookup, .. } if *lookup == GitLookup::Branch || found == Some(Found::Branch) => {
                Renewal::EachRun
            }
            Self::Git { revision, .. } if is_commit(revision) || found == Some(Found::Commit) => Renewal::Never,
            Self::Git { revision, .. } if revision.split('/').any(versions::is_exact) => Renewal::OnRequest,
            Self::Git { .. } => Renewal::EachRun,
            Self::Chart { version, .. } | Self::Artifact { version, .. } if is_digest(version) => Renewal::Never,
            Self::Chart { version, .. } | Self::Artifact { version, .. } if versions::is_exact(version) => {
                Renewal::OnRequest
            }
            _ => Renewal::Daily,
        }
    }

    pub fn is_pinned(&self) -> bool {
        matches!(self.renewal(None), Renewal::Never | Renewal::OnRequest)
    }

    pub fn url_and_version(&self) -> (String, &str) {
        match self {
            Self::File { url, .. } => (url.clone(), ""),
            Self::Git { url, revision: version, .. } | Self::Artifact { url, version, .. } => (url.clone(), &**version),
            Self::Chart { repository, name, version, .. } => {
                (format!("{}/{name}", repository.split('?').next().unwrap_or_default()), &**version)
            }
        }
    }

    /// `chart`, as in "the chart web".
    pub fn noun(&self) -> &'static str {
        match self {
            Self::File { .. } => "file",
            Self::Git { .. } => "repository",
            Self::Chart { .. } => "chart",
            Self::Artifact { .. } => "artifact",
        }
    }

    /// Without credentials: `example.com/charts/web@1.0.0`.
    pub fn shown(&self) -> String {
        let (url, version) = self.url_and_version();
        let name = sources::segments(&url).join("/");
        if version.is_empty() { name } else { format!("{name}@{version}") }
    }

    /// The name of a single file in its download. A generator of kustomize makes a key of it.
    pub fn file_name(url: &str) -> &str {
        let is_plain = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        let last = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
        last.filter(is_plain).filter(|name| name.starts_with(char::is_alphanumeric)).unwrap_or("download")
    }
}

impl TagLookup {
    pub(super) fn filter(&self) -> &str {
        if let Self::Range { filter } = self { filter } else { "" }
    }
}

pub(super) fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn is_digest(text: &str) -> bool {
    text.starts_with("sha256:")
}

#[test]
fn the_names_in_the_cache_are_those_of_released_versions() {
    let exact = Remote::chart_by(TagLookup::Name, "oci://host/charts/", "web", "1.0.0_b");
    assert_eq!(exact.key(), ["chart", "oci://host/charts", "web", "1.0.0+b"]);
    assert_eq!(Remote::git_of_argo("url", "1.*", "").key(), ["tags", "url", "1.*"]);
    assert_eq!(Remote::git_of_argo("url", "HEAD", "").key(), ["base", "url", ""]);
    assert_eq!(Remote::git_by(GitLookup::Branch, "url", "main").key(), ["base", "url", "main"]);
    assert_eq!(Remote::File { url: "url".into(), content: Content::Schema }.key(), ["file", "url"]);
}
