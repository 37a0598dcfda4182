//! URLs as Go's `net/url` reads them. It keeps what a browser's parser would normalise away, such
//! as a default port, and takes relative references.

/// The parts as they are written, still escaped. An absent part is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Url<'a> {
    /// Go lowers its case; this does not.
    pub scheme: &'a str,
    pub user: Option<&'a str>,
    /// With the port.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

#[derive(PartialEq)]
enum Form {
    /// As in a link, which may be relative.
    Reference,
    /// As in the first line of an HTTP request.
    Request,
}

impl<'a> Url<'a> {
    /// `url.Parse`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        is_well_escaped(fragment).then_some(Self { fragment, ..Self::read(rest, Form::Reference)? })
    }

    /// `url.ParseRequestURI`: an absolute URL or an absolute path, in which `#` is not special.
    pub fn parse_request(text: &'a str) -> Option<Self> {
        Self::read(text, Form::Request)
    }

    fn read(text: &'a str, form: Form) -> Option<Self> {
        if text.starts_with(':') || text.bytes().any(|byte| byte.is_ascii_control()) {
            return None;
        }
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self { scheme, path: rest, query, ..Self::default() };
        if !rest.starts_with('/') && text != "*" {
            if !scheme.is_empty() {
                return Some(Self { path: "", ..url });
            }
            if form == Form::Request || rest.split('/').next().is_some_and(|segment| segment.contains(':')) {
                return None;
            }
        }
        let may_have_host = !scheme.is_empty() || (form == Form::Reference && !rest.starts_with("///"));
        if may_have_host && let Some(rest) = rest.strip_prefix("//") {
            let authority;
            (authority, url.path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            (url.user, url.host) =
                authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        }
        (url.user.is_none_or(is_user) && is_host(url.host) && is_well_escaped(url.path)).then_some(url)
    }

    /// The host without its port and without the brackets of an IPv6 address.
    pub fn hostname(&self) -> &'a str {
        let name = split_port(self.host).0;
        name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name)
    }

    pub fn port(&self) -> &'a str {
        split_port(self.host).1
    }
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit())).unwrap_or((host, ""))
}

fn made_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|character| character.is_ascii_alphanumeric() || punctuation.contains(character))
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic()) && made_of(text, "+-.")
}

fn is_user(text: &str) -> bool {
    made_of(text, "-._:~!$&'()*+,;=%@") && is_well_escaped(text)
}

fn is_host(host: &str) -> bool {
    let name = split_port(host).0;
    let is_port_sound =
        if host.starts_with('[') { name.ends_with(']') } else { name.len() < host.len() || !host.contains(':') };
    // Only what is not ASCII may be escaped, and the percent sign of an IPv6 zone.
    let escapes_are_sound = escapes(host).all(|byte| byte.is_some_and(|byte| byte == b'%' || !byte.is_ascii()));
    let mut ascii_runs = host.split(|character: char| !character.is_ascii());
    is_port_sound && escapes_are_sound && ascii_runs.all(|run| made_of(run, "-_.~!$&'()*+,;=:[]<>\"%"))
}

/// The byte that the two digits after a percent sign stand for.
fn escaped_byte(digits: &str) -> Option<u8> {
    u8::from_str_radix(digits.get(..2).filter(|digits| !digits.starts_with('+'))?, 16).ok()
}

fn escapes(text: &str) -> impl Iterator<Item = Option<u8>> {
    text.split('%').skip(1).map(escaped_byte)
}

fn is_well_escaped(text: &str) -> bool {
    escapes(text).all(|byte| byte.is_some())
}

/// The text with `%XX` for each byte that is neither a letter, a digit nor one of `kept`.
pub fn escape(text: &str, kept: &[u8]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || kept.contains(&byte) {
            escaped.push(byte.into());
        } else {
            escaped += &format!("%{byte:02X}");
        }
    }
    escaped
}

/// The text with its `%XX` escapes undone; `None` if one is malformed.
pub fn unescape(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        bytes.push(escaped_byte(piece)?);
        bytes.extend(&piece.as_bytes()[2..]);
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_stay_as_written() {
        let url = Url::parse("http://me@[::1]:80/a%20b?x=1#top").unwrap();
        let parts = (url.scheme, url.user, url.hostname(), url.port(), url.path, url.query, url.fragment);
        assert_eq!(parts, ("http", Some("me"), "::1", "80", "/a%20b", "x=1", "top"));
        assert_eq!(unescape(url.path).as_deref(), Some("/a b"));
    }

    #[test]
    fn a_request_must_be_absolute() {
        // The text, and whether Parse and ParseRequestURI take it.
        let cases = [
            ("", true, false),
            ("example.com/x", true, false),
            ("/x y", true, true),
            ("mailto:me@example.com", true, true),
            ("https://example.com#top", true, false),
            ("https://exa mple.com", false, false),
            ("https://example.com:http", false, false),
            ("https://example.com/%zz", false, false),
            ("https://[::1", false, false),
            ("10.0.0.1:80", false, false),
            ("https://example.com/\n", false, false),
        ];
        for (text, parses, is_request) in cases {
            assert_eq!(
                (Url::parse(text).is_some(), Url::parse_request(text).is_some()),
                (parses, is_request),
                "{text}"
            );
        }
    }
}
