//! Host names in free text that may be those of a Service: `http://stock`, `stock:8080`, `stock.shop.svc`.

use std::sync::LazyLock;

use memchr::memmem::Finder;

/// DNS takes no longer name.
const MAX_NAME_BYTES: usize = 253;

/// A smaller number after a name is more often a version, as in `postgres:16`.
const LEAST_PORT: u16 = 80;

/// The schemes whose URLs have a host. Others have a bucket or a path there.
const SCHEMES: &[&str] = &[
    "http",
    "https",
    "h2c",
    "grpc",
    "grpcs",
    "ws",
    "wss",
    "tcp",
    "udp",
    "redis",
    "rediss",
    "postgres",
    "postgresql",
    "mysql",
    "mariadb",
    "mongodb",
    "amqp",
    "amqps",
    "nats",
    "kafka",
    "mqtt",
    "ldap",
    "ldaps",
    "bolt",
    "clickhouse",
    "smtp",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Host<'a> {
    /// Where the host name starts in the text.
    pub start: usize,
    /// The whole host name, without the port.
    pub written: &'a str,
    pub service: &'a str,
    pub namespace: Option<&'a str>,
    /// It has `.svc`, so it cannot be a name outside the cluster.
    pub is_qualified: bool,
    pub port: Option<u16>,
    /// The port is not written, and is that of `http` or `https`.
    pub is_default_port: bool,
}

pub fn hosts(text: &str) -> Vec<Host<'_>> {
    static SVC: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(".svc"));
    let bytes = text.as_bytes();
    let mut starts = Vec::new();
    for colon in memchr::memchr_iter(b':', bytes) {
        match (&bytes[..colon], &bytes[colon + 1..]) {
            (_, [b'/', b'/', ..]) => starts.push((after_user(text, colon + 3), scheme_before(text, colon))),
            ([.., b'a'..=b'z' | b'0'..=b'9'], [b'1'..=b'9', ..]) => {
                starts.extend(start_of_name(text, colon).map(|start| (start, None)))
            }
            _ => {}
        }
    }
    if bytes.len() > ".svc".len() {
        starts.extend(SVC.find_iter(bytes).filter_map(|dot| Some((start_of_name(text, dot)?, None))));
    }
    starts.sort_unstable_by_key(|&(start, scheme)| (start, scheme.is_none()));
    starts.dedup_by_key(|(start, _)| *start);
    let (mut hosts, mut line, mut searched) = (Vec::new(), 0, 0);
    for (start, scheme) in starts {
        if let Some(host) = host_at(text, start, scheme) {
            line = memchr::memrchr(b'\n', &bytes[searched..start]).map_or(line, |end| searched + end + 1);
            searched = start;
            let before = text[line..start].trim_start();
            if !before.starts_with('#') && !before.starts_with("//") {
                hosts.push(host);
            }
        }
    }
    hosts
}

/// A text that is known to be a host name and nothing else.
pub fn whole_host(text: &str) -> Option<Host<'_>> {
    if text.contains(is_outside_name) { None } else { named(text, 0) }
}

fn is_outside_name(letter: char) -> bool {
    !letter.is_ascii_alphanumeric() && !"-._".contains(letter)
}

fn start_of_name(text: &str, end: usize) -> Option<usize> {
    let name = text.as_bytes()[..end].iter().rev().take_while(|&&byte| !is_outside_name(byte.into()));
    Some(name.take(MAX_NAME_BYTES + 1).count()).filter(|length| *length <= MAX_NAME_BYTES).map(|length| end - length)
}

fn scheme_before(text: &str, colon: usize) -> Option<&str> {
    // `postgresql+asyncpg` and `jdbc:mysql` also count.
    let start = text[..colon].trim_end_matches(|it: char| it.is_ascii_alphanumeric() || it == '+').len();
    text[start..colon].split('+').find(|scheme| SCHEMES.contains(scheme))
}

fn after_user(text: &str, start: usize) -> usize {
    let authority = text[start..].split(['/', '"', '\'', '\n', ',']).next().unwrap_or_default();
    // A template in the password may hold spaces, but other text ends at one.
    let authority = if authority.contains("{{") { authority } else { authority.split(' ').next().unwrap_or_default() };
    start + authority.rfind('@').map_or(0, |at| at + 1)
}

fn host_at<'a>(text: &'a str, start: usize, scheme: Option<&str>) -> Option<Host<'a>> {
    let (before, rest) = text.split_at(start);
    let (written, after) = rest.split_at(rest.find(is_outside_name).unwrap_or(rest.len()));
    let host = named(written, start)?;
    let is_part_of_more = before.ends_with(['$', '}', ')', '%', '*', '\\', '>'])
        || (before.ends_with('/') && !before.ends_with("://"))
        || after.starts_with(['$', '{', '%', '*', '(', '<', '@']);
    if is_part_of_more {
        return None;
    }
    let port = after.strip_prefix(':').and_then(port_at);
    if scheme.is_none() && !host.is_qualified && (before.ends_with("://") || port.is_none_or(|it| it < LEAST_PORT)) {
        return None;
    }
    // The name of one pod leads past the Service and its ports.
    if !written.starts_with(host.service) || written.split('.').position(|label| label == "svc") == Some(3) {
        return Some(host);
    }
    Some(match scheme {
        Some("http") if !after.starts_with(':') => Host { port: Some(80), is_default_port: true, ..host },
        Some("https") if !after.starts_with(':') => Host { port: Some(443), is_default_port: true, ..host },
        _ => Host { port, ..host },
    })
}

fn port_at(text: &str) -> Option<u16> {
    let (digits, rest) = text.split_at(text.find(is_outside_name).unwrap_or(text.len()));
    if rest.starts_with(['@', '$', '{', ':']) { None } else { digits.parse().ok() }
}

fn named(written: &str, start: usize) -> Option<Host<'_>> {
    let is_label = |label: &str| {
        label.starts_with(|it: char| it.is_ascii_lowercase())
            && !label.ends_with('-')
            && label.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
    };
    let mut labels = written.split('.');
    let (service, namespace, is_qualified) = match [(); 7].map(|()| labels.next().unwrap_or_default()) {
        ["localhost", ..] => return None,
        [service, "", ..] => (service, None, false),
        [service, namespace, "", ..] => (service, Some(namespace), false),
        [service, namespace, "svc", "", ..]
        | [service, namespace, "svc", "cluster", "local", "", ..]
        | [_, service, namespace, "svc", "", ..]
        | [_, service, namespace, "svc", "cluster", "local", ""] => (service, Some(namespace), true),
        _ => return None,
    };
    let host = Host { start, written, service, namespace, is_qualified, port: None, is_default_port: false };
    (is_label(service) && namespace.is_none_or(is_label)).then_some(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> String {
        let shown = |host: &Host<'_>| {
            assert!(text[host.start..].starts_with(host.written));
            format!("{}/{}:{}", host.namespace.unwrap_or_default(), host.service, host.port.unwrap_or_default())
        };
        hosts(text).iter().map(shown).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn hosts_are_found_by_scheme_port_or_domain() {
        for (text, expected) in [
            ("http://stock/v1", "/stock:80"),
            ("jdbc:postgresql://user:5432@db.shop:5433/orders", "shop/db:5433"),
            ("--peers=a:9092,b.shop.svc.cluster.local:9093", "/a:9092 shop/b:9093"),
            ("db-0.db.shop.svc:5984", "shop/db:0"),
            ("https://stock:${PORT}", "/stock:0"),
            ("é stock.shop.svc", "shop/stock:0"),
        ] {
            assert_eq!(found(text), expected, "{text}");
        }
    }

    #[test]
    fn images_buckets_comments_and_variables_are_no_hosts() {
        for text in [
            "postgres:16",
            "example.com/web:2024",
            "s3://backups",
            "  # http://stock:80",
            "http://${NAME}-stock:80",
            "stock.$(NAMESPACE).svc:80",
            "*.shop.svc",
            "http://localhost:80 http://10.0.0.1:80 https://www.example.com",
            "://",
        ] {
            assert_eq!(found(text), "", "{text}");
        }
    }
}
