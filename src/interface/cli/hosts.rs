//! The hosts that a repository downloads from, for the workflow that `kubevet init` writes.

use std::collections::BTreeSet;

use crate::common::config::network::Address;
use crate::common::downloads::Downloads;

/// The catalogues of schemas are there, and chart repositories on any domain keep their archives in GitHub's releases.
const ALWAYS: [&str; 2] = ["github.com", "*.githubusercontent.com"];

/// A registry, and the hosts that it sends a client to for a token or a blob.
const COMPANIONS: [(&str, &[&str]); 3] = [
    ("docker.io", &["*.docker.io", "*.docker.com"]),
    ("quay.io", &["*.quay.io"]),
    ("charts.bitnami.com", &["repo.broadcom.com", "*.docker.io", "*.docker.com"]),
];

/// Those of all that a run has asked for.
pub fn of(downloads: Option<&Downloads>) -> BTreeSet<String> {
    let mut hosts = BTreeSet::from(ALWAYS.map(String::from));
    for (remote, _) in downloads.map(Downloads::outcomes).unwrap_or_default() {
        let (url, _) = remote.url_and_version();
        let Some(Address { host, .. }) = Address::of(&url.replacen("oci://", "https://", 1)) else { continue };
        let companions = COMPANIONS.iter().filter(|(registry, _)| host.ends_with(registry)).flat_map(|(_, all)| *all);
        hosts.extend(companions.map(ToString::to_string));
        hosts.insert(host);
    }
    let domains: Vec<_> = hosts.iter().filter_map(|host| host.strip_prefix('*')).map(String::from).collect();
    hosts.retain(|host| host.starts_with('*') || !domains.iter().any(|domain| host.ends_with(domain)));
    hosts
}
