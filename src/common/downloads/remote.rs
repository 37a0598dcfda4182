//! The things that can be downloaded, and how long a copy of each holds.

use crate::common::config::sources;
use crate::text::syntax::versions;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Remote {
    File {
        url: String,
    },
    /// An empty `revision` is the default branch.
    Git {
        url: String,
        revision: String,
        is_range: bool,
    },
    /// Of an HTTP or an `oci://` repository. `version` may also be a range, a digest, or empty for the newest.
    Chart {
        repository: String,
        name: String,
        version: String,
    },
    /// Files in an OCI registry: the first layer, or the first of a media type.
    Artifact {
        url: String,
        version: String,
        media_type: String,
    },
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
        // A registry's tags have `_` in place of a version's `+`.
        let version =
            Some(version.trim().replace('_', "+")).filter(|it| versions::is_exact(it)).unwrap_or(version.trim().into());
        Self::Chart { repository: repository.trim_end_matches('/').into(), name: name.into(), version }
    }

    /// As Argo CD and kustomize take a revision: what has the signs of a range is one.
    pub fn git(url: &str, revision: &str) -> Self {
        let is_range = revision.contains(['*', '<', '>', '^', '~']) || revision.ends_with(".x");
        let revision = if revision == "HEAD" { "" } else { revision };
        Self::Git { url: url.into(), revision: revision.into(), is_range }
    }

    /// Its name in the cache. Released versions have stored charts and git repositories under these.
    pub(super) fn key(&self) -> Vec<&str> {
        match self {
            Self::File { url } => vec!["file", url],
            Self::Git { url, revision, is_range } => vec![if *is_range { "tags" } else { "base" }, url, revision],
            Self::Chart { repository, name, version } => vec!["chart", repository, name, version],
            Self::Artifact { url, version, media_type } => vec!["artifact", url, version, media_type],
        }
    }

    pub(super) fn renewal(&self) -> Renewal {
        match self {
            Self::File { url } if url.split('/').skip(3).any(is_commit) => Renewal::Never,
            Self::File { url } if url.split('/').skip(3).any(versions::is_exact) => Renewal::OnRequest,
            Self::Git { revision, .. } if is_commit(revision) => Renewal::Never,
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
        matches!(self.renewal(), Renewal::Never | Renewal::OnRequest)
    }

    pub fn url_and_version(&self) -> (String, &str) {
        match self {
            Self::File { url } => (url.clone(), ""),
            Self::Git { url, revision: version, .. } | Self::Artifact { url, version, .. } => (url.clone(), &**version),
            Self::Chart { repository, name, version } => (format!("{repository}/{name}"), &**version),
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

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn is_digest(text: &str) -> bool {
    text.starts_with("sha256:")
}
