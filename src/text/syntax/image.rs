//! Image references, `[registry/]path[:tag][@digest]`, as the kubelet parses them.

const MAX_NAME: usize = 255;
const MAX_TAG: usize = 128;

const DOCKER_HUB: &str = "docker.io";

/// What the kubelet pulls for a reference.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    /// With its registry: `docker.io/library/nginx`.
    pub repository: String,
    /// The digest if there is one, and else the tag.
    pub version: String,
}

impl Reference {
    pub fn parse(text: &str) -> Option<Self> {
        check(text).ok()?;
        let [name, tag, digest] = split(text);
        let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost" || first != first.to_lowercase();
        let (host, path) = name.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or((DOCKER_HUB, name));
        let host = if host == "index.docker.io" { DOCKER_HUB } else { host };
        let owner = if host == DOCKER_HUB && !path.contains('/') { "library/" } else { "" };
        let version = digest.get(1..).or(tag.get(1..)).unwrap_or("latest");
        Some(Self { repository: format!("{host}/{owner}{path}"), version: version.into() })
    }

    pub fn registry(&self) -> &str {
        self.repository.split('/').next().unwrap_or_default()
    }

    pub fn path(&self) -> &str {
        self.repository.split_once('/').unwrap_or_default().1
    }

    /// One of Docker Hub's own, such as `nginx`.
    pub fn is_official(&self) -> bool {
        self.registry() == DOCKER_HUB && self.path().starts_with("library/")
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}{}{}", self.repository, if self.version.contains(':') { '@' } else { ':' }, self.version)
    }
}

/// The name, the tag with its colon and the digest with its `@`. What is absent is empty.
pub fn split(image: &str) -> [&str; 3] {
    let (rest, digest) = image.split_at(image.find('@').unwrap_or(image.len()));
    // A colon before a slash starts a registry's port.
    let colon = rest.rfind(':').filter(|&colon| !rest[colon..].contains('/'));
    let (name, tag) = rest.split_at(colon.unwrap_or(rest.len()));
    [name, tag, digest]
}

/// Says what keeps the text from being an image reference.
pub fn check(text: &str) -> Result<(), &'static str> {
    if text.contains(char::is_whitespace) {
        return Err("it holds white space");
    }
    if text.contains("://") {
        return Err("it starts with a URL scheme");
    }
    if text.len() == 64 && is_lower_hex(text) {
        return Err("it is a bare image ID");
    }
    let [name, tag, digest] = split(text);
    check_name(name)?;
    tag.strip_prefix(':').map_or(Ok(()), check_tag)?;
    digest.strip_prefix('@').map_or(Ok(()), check_digest)
}

fn check_name(name: &str) -> Result<(), &'static str> {
    // A first part that is no host name may still pass as a part of the path.
    let path = name.split_once('/').filter(|(first, _)| is_registry(first)).map_or(name, |(_, path)| path);
    if path.len() > MAX_NAME {
        return Err("its name is longer than 255 characters");
    }
    match path.split('/').find(|part| !is_path_part(part)) {
        None => Ok(()),
        Some("") => Err("its name, or a part of it, is empty"),
        Some(part) if part.contains(':') => Err("it has a second tag, or a port that is no number"),
        Some(part) if is_path_part(&part.to_ascii_lowercase()) => Err("its name has capital letters"),
        Some(_) => Err("its name is not lower-case letters and digits with `.`, `_` or `-` between them"),
    }
}

fn is_registry(text: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    let host = text.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(text, |(host, _)| host);
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => !address.is_empty() && address.bytes().all(|byte| byte == b':' || byte.is_ascii_hexdigit()),
        None => host.split('.').all(|label| {
            let is_bounded = !label.is_empty() && !label.starts_with('-') && !label.ends_with('-');
            is_bounded && label.bytes().all(|byte| byte == b'-' || byte.is_ascii_alphanumeric())
        }),
    }
}

fn is_path_part(part: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    part.starts_with(is_plain) && part.ends_with(is_plain) && part.split(is_plain).all(is_separator)
}

fn check_tag(tag: &str) -> Result<(), &'static str> {
    if tag.is_empty() {
        Err("its tag is empty")
    } else if tag.len() > MAX_TAG {
        Err("its tag is longer than 128 characters")
    } else if tag.starts_with(['.', '-']) {
        Err("its tag starts with `.` or `-`")
    } else if !tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)) {
        Err("its tag holds more than letters, digits, `_`, `.` and `-`")
    } else {
        Ok(())
    }
}

fn check_digest(digest: &str) -> Result<(), &'static str> {
    match digest.split_once(':').map(|(algorithm, hex)| (algorithm, hex.len(), is_lower_hex(hex))) {
        Some(("sha256", 64, true) | ("sha384", 96, true) | ("sha512", 128, true)) => Ok(()),
        _ => Err("its digest is not `sha256:` and 64 lower-case hexadecimal digits"),
    }
}

fn is_lower_hex(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use super::{Reference, check};

    #[test]
    fn a_short_name_is_on_docker_hub() {
        let digest = format!("sha256:{}", "0f".repeat(32));
        for (text, expected) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("index.docker.io/nginx:1", "docker.io/library/nginx:1"),
            ("team/web:1", "docker.io/team/web:1"),
            ("localhost/web", "localhost/web:latest"),
            (&format!("host:5000/web:1@{digest}"), &format!("host:5000/web@{digest}")),
        ] {
            assert_eq!(Reference::parse(text).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn references_that_the_kubelet_parses() {
        let pinned = format!("example.com/a:1@sha256:{}", "0f".repeat(32));
        let plain =
            ["nginx", "a/b/c:V1.0_x-y", "localhost:5000/a", "Example.COM/a", "[::1]:5000/a", "a--b__c.d", "a_b/c"];
        for text in plain.into_iter().chain([pinned.as_str()]) {
            assert_eq!(check(text), Ok(()), "{text}");
        }
    }

    #[test]
    fn each_flaw_is_named() {
        let flawed = [
            ("nginx:", "tag is empty"),
            (":1.0", "empty"),
            ("/nginx", "empty"),
            ("example.com//a", "empty"),
            ("example.com/Shop/a", "capital"),
            ("a:1:2", "second tag"),
            ("host:port/a", "port"),
            ("a:1.0+build", "tag holds"),
            ("a:-1", "starts with"),
            ("a_-b", "between them"),
            ("a@sha256:abc", "digest"),
            ("a@", "digest"),
            ("https://example.com/a", "scheme"),
            ("a :1", "white space"),
        ];
        for (text, flaw) in flawed {
            assert!(check(text).is_err_and(|found| found.contains(flaw)), "{text}: {:?}", check(text));
        }
    }
}
