//! Remote sources that `kubevet.yaml` maps to local folders.

use std::path::PathBuf;

#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SourceMapping {
    /// The URL of a git repository, a chart repository or a chart.
    pub url: String,
    /// The folder to use in place of the download, relative to this file.
    pub path: PathBuf,
}

/// The host and the path of a URL, without what differs between the ways of writing one address:
/// scheme, user, port, query and `.git`.
pub fn segments(url: &str) -> Vec<&str> {
    let after_login = crate::text::syntax::login::after_password(url.trim());
    let url = after_login.unwrap_or(url.trim()).split(['?', '#']).next().unwrap_or_default();
    let (authority, path) = match url.split_once("://") {
        _ if after_login.is_some() => url.split_once('/'),
        Some((_, rest)) => rest.split_once('/'),
        // As scp writes it, `git@host:path`, or with a slash, which Argo CD takes too.
        None => url.split_once(if url.contains('@') { &[':', '/'][..] } else { &['/'] }),
    }
    .unwrap_or((url.rsplit('/').next().unwrap_or_default(), ""));
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next());
    let steps = path.split('/').map(|step| step.strip_suffix(".git").unwrap_or(step));
    host.into_iter().chain(steps).filter(|step| !step.is_empty()).collect()
}

/// What follows `base` in `url`, if `url` is `base` or lies below it.
pub fn below<'a>(url: &'a str, base: &str) -> Option<Vec<&'a str>> {
    let (mut steps, base) = (segments(url), segments(base));
    let is_below = (1..=steps.len()).contains(&base.len())
        && base.iter().zip(&steps).all(|(expected, step)| expected.eq_ignore_ascii_case(step));
    is_below.then(|| steps.split_off(base.len()))
}

/// The local path that stands in for a URL, by the longest mapping that it starts with.
pub fn mapped(sources: &[SourceMapping], url: &str) -> Option<PathBuf> {
    let matches = sources.iter().filter_map(|source| Some((source, below(url, &source.url)?)));
    let (source, rest) = matches.min_by_key(|(_, rest)| rest.len())?;
    (!rest.contains(&"..")).then(|| rest.iter().fold(source.path.clone(), |path, step| path.join(step)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_has_many_spellings() {
        for url in [
            "https://example.com/team/fleet",
            "https://token@example.com/team/fleet.git/",
            "ssh://git@example.com:22/team/fleet",
            "git@example.com:team/fleet.git",
            "git@example.com/team/fleet",
            "example.com/team/fleet?ref=v1",
        ] {
            assert_eq!(segments(url), ["example.com", "team", "fleet"], "{url}");
        }
        assert_eq!(segments("http://example.com:8080"), ["example.com"]);
    }

    #[test]
    fn the_longest_mapping_wins_and_none_climbs() {
        let sources = [("https://example.com/Team", "/all"), ("git@example.com:team/fleet", "/fleet")]
            .map(|(url, path)| SourceMapping { url: url.into(), path: path.into() });
        assert_eq!(mapped(&sources, "https://example.com/team/fleet.git//base?ref=v1"), Some("/fleet/base".into()));
        assert_eq!(mapped(&sources, "oci://example.com/team/web"), Some("/all/web".into()));
        assert_eq!(mapped(&sources, "https://example.com/teams"), None);
        assert_eq!(mapped(&sources, "https://example.com/team/../other"), None);
    }
}
