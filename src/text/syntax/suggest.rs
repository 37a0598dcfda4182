//! "Did you mean".

use std::cell::LazyCell;

/// The candidate that `written` is most likely a slip for: the same but for case, or a few edits away.
pub fn nearest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = match written.len() {
        0..=2 => 0,
        3..=7 => 1,
        8..=256 => 2,
        _ => return None,
    };
    let lower = LazyCell::new(|| written.to_lowercase());
    candidates
        .into_iter()
        .filter(|candidate| *candidate != written && candidate.len().abs_diff(written.len()) <= allowed)
        .filter(|candidate| may_be_within(allowed, written, candidate))
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// An edit adds at most one letter and removes at most one. Counting letters is far quicker than the distance.
pub fn may_be_within(edits: usize, one: &str, other: &str) -> bool {
    let mut surplus = [0i16; 32];
    one.bytes().for_each(|byte| surplus[usize::from(byte % 32)] += 1);
    other.bytes().for_each(|byte| surplus[usize::from(byte % 32)] -= 1);
    let unmatched: u16 = surplus.iter().map(|count| count.unsigned_abs()).sum();
    usize::from(unmatched) <= 2 * edits || !one.is_ascii() || !other.is_ascii()
}

/// Whether `written` can only be a typo for `meant`. Two edits, or another digit, often make another word: `insecure`, `ipv6`.
pub fn is_plain_typo<'a>(written: &str, meant: &str, candidates: impl IntoIterator<Item = &'a str>) -> bool {
    let letters = |word: &str| word.replace(['-', '_'], "").to_lowercase();
    let digits = |word: &str| String::from_iter(word.chars().filter(char::is_ascii_digit));
    let (own, other) = (letters(written), letters(meant));
    let distance = strsim::osa_distance(&own, &other);
    // In a short word, so does one other letter: `GET`, `SET`.
    let is_other_word = own.len() <= 4 && strsim::hamming(&own, &other) == Ok(1);
    let is_as_near = |rival: &str| rival != meant && strsim::osa_distance(&own, &letters(rival)) <= distance;
    distance <= 1 && !is_other_word && digits(written) == digits(meant) && !candidates.into_iter().any(is_as_near)
}

/// The candidates that are fewest edits away, however many that is. Of equals, the one that starts most alike is first.
pub fn most_alike<'a>(written: &str, candidates: impl Iterator<Item = &'a str>, count: usize) -> Vec<String> {
    let rank = |candidate: &'a str| {
        let shared = written.bytes().zip(candidate.bytes()).take_while(|(one, other)| one == other).count();
        (strsim::osa_distance(written, candidate), std::cmp::Reverse((shared, candidate)))
    };
    let mut ranked: Vec<_> = candidates.filter(|candidate| candidate.len() <= 128).map(rank).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(count).map(|(_, rest)| rest.0.1.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::{is_plain_typo, nearest};

    #[test]
    fn a_typo_is_plain_if_no_other_word_can_be_meant() {
        for (written, meant) in [("replcias", "replicas"), ("tcp", "TCP"), ("host_port", "hostPort"), ("prot", "port")]
        {
            assert!(is_plain_typo(written, meant, [meant, "name"]), "{written}");
        }
        for (written, meant) in [("insecure", "secure"), ("ipv6Only", "ipv4Only"), ("SET", "GET")] {
            assert!(!is_plain_typo(written, meant, [meant]), "{written}");
        }
        assert!(!is_plain_typo("hostPIC", "hostIPC", ["hostIPC", "hostPID"]));
    }

    #[test]
    fn only_slips_get_a_suggestion() {
        let fields = ["replicas", "selector", "data"];
        assert_eq!(nearest("replcias", fields), Some("replicas"));
        assert_eq!(nearest("DATA", fields), Some("data"));
        assert_eq!(nearest("colour", fields), None);
        assert_eq!(nearest("data", fields), None);
    }
}
