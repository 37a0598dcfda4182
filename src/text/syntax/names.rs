//! The names and addresses that Kubernetes validates.

use std::fmt;
use std::net::IpAddr;

use crate::text::scan;

/// Why a text is not a name of some kind. It reads as a clause about "it".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Empty,
    TooLong { length: usize, limit: usize },
    Character(char),
    Shape(&'static str),
}

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => out.write_str("it is empty"),
            Self::TooLong { length, limit } => {
                write!(out, "it has {length} characters and the limit is {limit}")
            }
            Self::Character(character) => write!(out, "it contains {character:?}"),
            Self::Shape(reason) => out.write_str(reason),
        }
    }
}

pub type Checked = Result<(), Flaw>;

/// Fails with `reason` unless `holds`.
pub fn shape(holds: bool, reason: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(Flaw::Shape(reason)) }
}

/// A non-empty text of at most `limit` bytes, all of them `allowed`.
pub fn made_of(text: &str, limit: usize, allowed: impl Fn(u8) -> bool) -> Checked {
    if text.is_empty() {
        return Err(Flaw::Empty);
    }
    if !text.bytes().all(&allowed) {
        let stray = text.chars().find(|&c| !c.is_ascii() || !allowed(c as u8));
        return Err(Flaw::Character(stray.unwrap_or_default()));
    }
    at_most(text, limit)
}

pub fn at_most(text: &str, limit: usize) -> Checked {
    if text.len() > limit { Err(Flaw::TooLong { length: text.len(), limit }) } else { Ok(()) }
}

fn is_dns_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

fn has_alphanumeric_ends(text: &str) -> bool {
    let is_alphanumeric = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    is_alphanumeric(text.as_bytes().first()) && is_alphanumeric(text.as_bytes().last())
}

fn alphanumeric_ends(text: &str) -> Checked {
    shape(has_alphanumeric_ends(text), "it must start and end with a letter or digit")
}

/// An RFC 1123 label: `my-name`, `123-abc`.
pub fn dns_label(text: &str) -> Checked {
    made_of(text, 63, is_dns_byte)?;
    alphanumeric_ends(text)
}

/// An RFC 1035 label, which starts with a letter.
pub fn dns_1035_label(text: &str) -> Checked {
    dns_label(text)?;
    shape(text.as_bytes()[0].is_ascii_lowercase(), "it must start with a letter")
}

/// An RFC 1123 subdomain: `example.com`. Kubernetes does not limit the length of its parts.
pub fn dns_subdomain(text: &str) -> Checked {
    made_of(text, 253, |byte| is_dns_byte(byte) || byte == b'.')?;
    alphanumeric_ends(text)?;
    // The text has only letters, digits, hyphens and dots by now, so this finds `..`, `.-` and `-.`, many bytes at a time.
    let is_stray = |&[a, b]: &[u8; 2]| (a <= b'.') & (b <= b'.') & ((a == b'.') | (b == b'.'));
    let has_stray_dot = text.as_bytes().array_windows().fold(false, |any, pair| any | is_stray(pair));
    shape(!has_stray_dot, "each dot must be between letters or digits")
}

/// A label or annotation key: a name, with an optional subdomain and slash before it.
pub fn qualified_name(text: &str) -> Checked {
    let name = match scan::split_once(text, b'/') {
        Some((prefix, name)) => {
            shape(!prefix.is_empty() && !name.is_empty(), "it needs text on both sides of the '/'")?;
            shape(scan::split_once(name, b'/').is_none(), "it has more than one '/'")?;
            dns_subdomain(prefix)?;
            shape(name.len() <= 63, "the part after the '/' has more than 63 characters")?;
            name
        }
        None => text,
    };
    made_of(name, 63, is_name_byte)?;
    alphanumeric_ends(name)
}

pub fn label_value(text: &str) -> Checked {
    if text.is_empty() {
        return Ok(());
    }
    made_of(text, 63, is_name_byte)?;
    alphanumeric_ends(text)
}

/// An IANA service name, as containers name their ports.
pub fn port_name(text: &str) -> Checked {
    made_of(text, 15, is_dns_byte)?;
    alphanumeric_ends(text)?;
    shape(text.bytes().any(|byte| byte.is_ascii_lowercase()), "it has no letter")?;
    shape(!text.contains("--"), "it has two hyphens in a row")
}

/// A key of a ConfigMap or Secret, which may become a file name.
pub fn config_key(text: &str) -> Checked {
    made_of(text, 253, is_name_byte)?;
    shape(text != "." && !text.starts_with(".."), "it may not be '.' or start with '..'")
}

/// The loosest rule for an object's name: whatever fits in one step of a URL path.
pub fn path_segment(text: &str) -> Checked {
    match text.chars().find(|c| matches!(c, '/' | '%')) {
        Some(stray) => Err(Flaw::Character(stray)),
        None => shape(!matches!(text, "." | ".."), "it may not be '.' or '..'"),
    }
}

/// An address as the API's older fields read it: leading zeros are allowed, and an
/// IPv4-mapped IPv6 address counts as IPv4.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    let address = text.parse().or_else(|_| without_leading_zeros(text).parse::<IpAddr>());
    address.ok().map(|address| address.to_canonical())
}

pub fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

pub fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

fn without_leading_zeros(address: &str) -> String {
    let mut plain = String::new();
    for mut part in address.split_inclusive([':', '.']) {
        while let [b'0', next, ..] = part.as_bytes()
            && next.is_ascii_hexdigit()
        {
            part = &part[1..];
        }
        plain += part;
    }
    plain
}

/// An address and a prefix length, read as leniently as [`parse_ip`]. Host bits may be set.
pub fn parse_cidr(text: &str) -> Option<(IpAddr, u8)> {
    let (address, length) = text.split_once('/').filter(|(_, length)| !length.starts_with('+'))?;
    let (parsed, length) = (parse_ip(address)?, length.parse::<u8>().ok()?);
    match (address.contains(':'), parsed) {
        (false, _) => (length <= 32).then_some((parsed, length)),
        (true, _) if length > 128 => None,
        (true, IpAddr::V4(mapped)) if length < 96 => Some((mapped.to_ipv6_mapped().into(), length)),
        (true, IpAddr::V4(_)) => Some((parsed, length - 96)),
        (true, IpAddr::V6(_)) => Some((parsed, length)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn sorts(check: fn(&str) -> Checked, good: &[&str], bad: &[&str]) {
        for text in good {
            assert_eq!(check(text), Ok(()), "{text:?}");
        }
        for text in bad {
            assert!(check(text).is_err(), "{text:?}");
        }
    }

    #[test]
    fn dns_names() {
        let (longest, too_long) = ("a".repeat(63), "a".repeat(64));
        sorts(dns_label, &["a", "1-b", &longest], &["", "A", "a.b", "-a", "a-", "é", &too_long]);
        sorts(dns_1035_label, &["a1"], &["1a", ""]);
        sorts(dns_subdomain, &["a.b-c.1", &too_long], &["a..b", "a-.b", ".a", "a.", "a_b", "a\n"]);
    }

    #[test]
    fn labels_and_keys() {
        sorts(qualified_name, &["A_b.c", "example.com/X"], &["", "/a", "a/", "a/b/c", "A/b", "_a"]);
        sorts(label_value, &["", "v1.2_3"], &["v1alpha3,v1alpha4", "1.2+x", "a b", "a-"]);
        sorts(port_name, &["http", "9-a"], &["80", "a--b", "Http", "sixteen-letters-"]);
        sorts(config_key, &[".env", "A_b.txt"], &["", ".", "..data", "a/b"]);
        sorts(path_segment, &["system:auth-delegator", "A b"], &["..", "a/b", "50%"]);
    }

    #[test]
    fn flaws_name_the_cause() {
        assert_eq!(dns_label("dé"), Err(Flaw::Character('é')));
        let flaw = port_name("a-very-long-port").unwrap_err();
        assert_eq!(flaw.to_string(), "it has 16 characters and the limit is 15");
    }

    #[test]
    fn addresses() {
        for (text, canonical) in [
            ("010.1.2.003", "10.1.2.3"),
            ("::", "::"),
            ("FD00:0::00001", "fd00::1"),
            ("1:2:3:4:5:6:7::", "1:2:3:4:5:6:7:0"),
            ("1:2:3:4:5:6:1.2.3.4", "1:2:3:4:5:6:102:304"),
            ("::ffff:1.2.3.4", "1.2.3.4"),
        ] {
            assert_eq!(parse_ip(text), canonical.parse().ok(), "{text}");
        }
        for text in ["", "1.2.3", "1.2.3.256", "+1.2.3.4", ":::", "1::2::3", "1:2:3:4::5:6:7:8", "fe80::1%eth0"] {
            assert_eq!(parse_ip(text), None, "{text}");
        }
    }

    #[test]
    fn ranges() {
        assert_eq!(parse_cidr("10.1.2.3/016"), Some(([10, 1, 2, 3].into(), 16)));
        assert_eq!(parse_cidr("::ffff:10.0.0.0/104"), Some(([10, 0, 0, 0].into(), 8)));
        for text in ["10.0.0.0", "10.0.0.0/33", "fd00::/129", "10.0.0.0/"] {
            assert_eq!(parse_cidr(text), None, "{text}");
        }
    }
}
