//! Host names with wildcards.

use crate::checks::facts::{Hash, hash};

/// What a host is filed under. One that is not filled in goes with `*`.
pub fn key(host: &str) -> Hash {
    hash(if is_unfilled(host) { "*".into() } else { host.to_ascii_lowercase() })
}

/// The keys of all hosts that include this one. `None` if it may itself include others.
pub fn wider_keys(host: &str) -> Option<Vec<Hash>> {
    let ends = host.char_indices().map(|(at, _)| &host[at..]).chain([""]);
    let keys = ends.map(|end| key(&format!("*{end}"))).chain([key(host)]);
    (!is_unfilled(host) && !host.starts_with('*')).then(|| keys.collect())
}

/// Whether a later step still fills in a part of the text.
pub fn is_unfilled(text: &str) -> bool {
    text.contains(['$', '{']) || text.starts_with("ENC[")
}

/// Whether some request may match both. A `*` stands for any number of labels.
pub fn overlap(one: &str, other: &str) -> bool {
    let (one, other) = (one.to_ascii_lowercase(), other.to_ascii_lowercase());
    let includes = |wide: &str, narrow: &str| wide.strip_prefix('*').is_some_and(|end| narrow.ends_with(end));
    one == other || includes(&one, &other) || includes(&other, &one) || is_unfilled(&one) || is_unfilled(&other)
}

/// Whether a name in a certificate is valid for a host. There, a `*` stands for one label.
pub fn covers(name: &str, host: &str) -> bool {
    let is_below = |domain: &str| host.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain));
    name.eq_ignore_ascii_case(host)
        || name.strip_prefix("*.").is_some_and(is_below)
        || is_unfilled(name)
        || is_unfilled(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_goes_deeper_in_a_route_than_in_a_certificate() {
        assert!(overlap("*.example.com", "a.b.example.com") && !covers("*.example.com", "a.b.example.com"));
        assert!(overlap("*.b.example.com", "*.example.com") && covers("*.example.com", "A.example.com"));
        assert!(!overlap("*.example.com", "example.com") && !covers("*.example.com", "example.com"));
        assert!(overlap("*", "example.com") && overlap("a.${DOMAIN}", "example.com"));
    }
}
